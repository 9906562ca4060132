# Made by `scripts/generate`. Edit deploy/chart, not this file.
# The agent reads this when it starts.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodeward-agent
  namespace: nodeward-system
data:
  agent.yaml: |
    {}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeward-agent
  namespace: nodeward-system
  labels:
    app.kubernetes.io/name: nodeward
    app.kubernetes.io/component: agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodeward
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodeward
        app.kubernetes.io/component: agent
      annotations:
        checksum/config: "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    spec:
      serviceAccountName: nodeward-agent
      enableServiceLinks: false
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      # It has to run on the very nodes that are tainted or broken, so it also asks for no GPU.
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: "localhost/nodeward:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --host-root=/host
            - --config=/etc/nodeward/agent.yaml
            - --state-dir=/run/nodeward
            - --interval=10
            - --listen=:8081
            - --log-format=json
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # Where nvidia is the default runtime, this keeps a broken driver from stopping the pod.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          ports:
            - {name: http, containerPort: 8081}
          # It fails only on a stuck probe loop, never on a hung driver or an API outage.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            # To open /dev/nvidia* and /dev/kmsg. No capability grants a device, and a device
            # plugin offers none while the driver is broken.
            privileged: true
            # The runtime's socket and the DMI table are root's.
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            # For sysfs, procfs, the runtime's config and socket, and the driver's libraries.
            # HostToContainer shows a driver that is mounted after the agent has started.
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            # For device nodes that appear later. Writable, because NVML creates missing ones.
            - {name: dev, mountPath: /dev}
            # This boot's fatal XIDs and passed CUDA trials must outlive the pod, but not the boot.
            - {name: state, mountPath: /run/nodeward}
            - {name: config, mountPath: /etc/nodeward, readOnly: true}
          terminationMessagePath: /run/termination-log # the default is in the host's /dev
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        - name: dev
          hostPath: {path: /dev, type: Directory}
        - name: state
          hostPath: {path: /run/nodeward, type: DirectoryOrCreate}
        - name: config
          configMap: {name: nodeward-agent}
