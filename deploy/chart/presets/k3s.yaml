# k3s. Its servers are control-plane nodes, so a pool needs includeControlPlane to use them.
agent:
  config:
    # Change this if k3s runs with --data-dir.
    runtimeConfig: /var/lib/rancher/k3s/agent/etc/containerd/config.toml
  hiddenFolders:
    - /var/lib/kubelet/pods
    - /var/lib/kubelet/plugins/kubernetes.io
    - /run/k3s/containerd/io.containerd.runtime.v2.task
