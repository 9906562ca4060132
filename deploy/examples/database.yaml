# Nodes set aside for databases. A kubelet cannot give itself a node-restriction label, so no
# node can talk its way in, or pass for a member.
apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata:
  name: database
spec:
  nodeSelector:
    matchLabels: {node-restriction.kubernetes.io/owner: database}
  require:
    - {fact: disk.type, operator: In, values: [ssd]}
  labels:
    node-restriction.kubernetes.io/workload: database
  taints:
    - {key: dedicated, value: database, effect: NoSchedule}
  onDrift:
    action: Quarantine # a doubt about a disk is no reason to stop a database
    exclusive: true # nor may another pool evict from these nodes
  onDelete: Retain
