# OpenShift. With a cluster-wide default node selector, also annotate the namespace with
# openshift.io/node-selector="", so that the agent reaches every node.
openshift: true
operator:
  tolerations:
    - {key: node-role.kubernetes.io/master, operator: Exists} # its name for the control plane
agent:
  podAnnotations: {openshift.io/required-scc: privileged}
  hiddenFolders:
    - /var/lib/kubelet/pods
    - /var/lib/kubelet/plugins/kubernetes.io
    - /var/lib/containers/storage # CRI-O's root file systems
