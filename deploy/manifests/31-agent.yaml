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
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: nodeward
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
        kubectl.kubernetes.io/default-container: agent
    spec:
      serviceAccountName: nodeward-agent
      enableServiceLinks: false
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      # It has to run on the very nodes that are tainted or broken, so it also asks for no GPU.
      tolerations:
        - operator: Exists
      # Only a folder that exists can be hidden, and the kubelet makes only those that are mounted.
      initContainers:
        - name: mount-points
          image: "localhost/nodeward:0.3.0"
          imagePullPolicy: IfNotPresent
          command: ["true"]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: hidden-0, mountPath: /mnt/0, readOnly: true, mountPropagation: HostToContainer}
            - {name: hidden-1, mountPath: /mnt/1, readOnly: true, mountPropagation: HostToContainer}
            - {name: hidden-2, mountPath: /mnt/2, readOnly: true, mountPropagation: HostToContainer}
      containers:
        - name: agent
          image: "localhost/nodeward:0.3.0"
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
          # /healthz fails only on a stuck probe loop, never on a hung driver or an API outage.
          startupProbe: # ten minutes, for a node that is busy starting all its pods
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            # The runtime's socket and the DMI table are root's.
            runAsUser: 0
            # To open /dev/nvidia* and /dev/kmsg. No capability grants a device, and a device
            # plugin offers none while the driver is broken.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            # The runtime's config and the driver's libraries can lie anywhere. HostToContainer
            # shows a driver that is mounted later, and lets the host unmount it and pods' volumes.
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            # readOnly covers one file system, and propagation rules out recursiveReadOnly.
            - {name: run, mountPath: /host/run, readOnly: true, mountPropagation: HostToContainer}
            - {name: var, mountPath: /host/var, readOnly: true, mountPropagation: HostToContainer}
            - {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: proc, mountPath: /host/proc, readOnly: true, recursiveReadOnly: IfPossible}
            # An empty folder covers the other pods' volumes and root file systems.
            - {name: empty, mountPath: "/host/var/lib/kubelet/pods", readOnly: true}
            - {name: empty, mountPath: "/host/var/lib/kubelet/plugins/kubernetes.io", readOnly: true}
            - {name: empty, mountPath: "/host/run/containerd/io.containerd.runtime.v2.task", readOnly: true}
            # For device nodes that appear later. Writable, because NVML creates missing ones.
            - {name: dev, mountPath: /dev}
            # A GPU reset writes here. containerd before 2.0.3 gives a privileged pod a read-only one.
            - {name: sys, mountPath: /sys}
            # This boot's fatal XIDs and passed CUDA trials must outlive the pod, but not the boot.
            - {name: state, mountPath: /run/nodeward}
            - {name: config, mountPath: /etc/nodeward, readOnly: true}
          terminationMessagePath: /run/termination-log # the default is in the host's /dev
      volumes:
        - {name: host, hostPath: {path: /, type: Directory}}
        - {name: run, hostPath: {path: /run, type: Directory}}
        - {name: var, hostPath: {path: /var, type: Directory}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: empty, emptyDir: {}}
        - {name: hidden-0, hostPath: {path: "/var/lib/kubelet/pods", type: DirectoryOrCreate}}
        - {name: hidden-1, hostPath: {path: "/var/lib/kubelet/plugins/kubernetes.io", type: DirectoryOrCreate}}
        - {name: hidden-2, hostPath: {path: "/run/containerd/io.containerd.runtime.v2.task", type: DirectoryOrCreate}}
        - {name: dev, hostPath: {path: /dev, type: Directory}}
        - {name: state, hostPath: {path: /run/nodeward, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: nodeward-agent}}
