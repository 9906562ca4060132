# Made by `scripts/generate`. Edit deploy/chart, not this file.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nodeward-operator
  namespace: nodeward-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: nodeward
      app.kubernetes.io/component: operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodeward-operator
  namespace: nodeward-system
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: nodeward
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: nodeward
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodeward
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: nodeward-operator
      enableServiceLinks: false
      priorityClassName: "system-cluster-critical"
      nodeSelector:
        kubernetes.io/os: linux
      # It must not evict itself, nor be locked out when every worker is tainted.
      tolerations:
        - {key: nodeward.io/unready, operator: Exists}
        - {key: nodeward.io/drift, operator: Exists}
        - {key: status-taint.cluster-autoscaler.kubernetes.io/nodeward-unready, operator: Exists}
        - {key: status-taint.cluster-autoscaler.kubernetes.io/nodeward-drift, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: CriticalAddonsOnly, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: nodeward
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: "localhost/nodeward:0.3.0"
          imagePullPolicy: IfNotPresent
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - operator
            - --listen=:8080
            - --log-format=json
            - --max-writes=8
            - --webhook-listen=:9443
          ports:
            - {name: http, containerPort: 8080}
            - {name: webhook, containerPort: 9443}
          startupProbe: # ten minutes, for a node that is busy starting all its pods
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            # Failing writes must not stall a rolling update, which may be the fix.
            httpGet: {path: "/readyz?exclude=writes", port: http}
            timeoutSeconds: 5
          env:
            # Python loads a TLS key only from a file. This folder is writable and in memory, and
            # unlike an emptyDir it does not make "kubectl drain" refuse.
            - {name: TMPDIR, value: /dev/shm}
