"""Reading and changing a cluster: what several commands share.

snapshot          the cluster as the operator sees it
decisions         what the operator decides from that
workloads         pods and DaemonSets, for both the policy and the scheduler's model
availability      why a Ready node may still take no pod
overlaps          pools whose action overrides a gentler one's
fact_values       the values that nodes have, for a match that none meets
pool_states       the pools, for the scheduler's model
pod_history       what a pod's status says has happened to it
history           sums over incidents
leader            the operator's Lease
forbidden         going on without a right
lookup            one node or pool by name
namespaces        the labels of namespaces
node_annotations  sets annotations on the nodes that a command selects
waivers           what can be waived
manifests         the shipped manifests
installation      applying them
waiting           waiting for a condition
"""
