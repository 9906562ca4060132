# RKE2. Its CIS profile enforces Pod Security, so the namespace needs its `privileged` label.
agent:
  config:
    # Change this if RKE2 runs with --data-dir.
    runtimeConfig: /var/lib/rancher/rke2/agent/etc/containerd/config.toml
  hiddenFolders:
    - /var/lib/kubelet/pods
    - /var/lib/kubelet/plugins/kubernetes.io
    - /run/k3s/containerd/io.containerd.runtime.v2.task
operator:
  tolerations:
    # Rancher puts this on servers beside the control-plane taint.
    - {key: node-role.kubernetes.io/etcd, operator: Exists}
