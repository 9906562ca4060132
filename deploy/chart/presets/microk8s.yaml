# MicroK8s. Its API server must run with --allow-privileged=true.
agent:
  config:
    runtimeConfig: /var/snap/microk8s/current/args/containerd.toml
  hiddenFolders:
    - /var/snap/microk8s/common/var/lib/kubelet/pods
    - /var/snap/microk8s/common/var/lib/kubelet/plugins/kubernetes.io
    - /var/snap/microk8s/common/run/containerd/io.containerd.runtime.v2.task
