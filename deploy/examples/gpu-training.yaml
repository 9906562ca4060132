# For jobs that run for days: evict only for broken hardware. A driver mismatch or a runtime
# fault stops new containers and leaves running ones alive, so it only quarantines the node.
apiVersion: nodeward.io/v1alpha1
kind: NodePool
metadata:
  name: gpu-training
spec:
  nodeSelector:
    matchLabels: {example.com/use: training}
  match:
    - {fact: gpu.count, operator: Gt, values: ["0"]}
  labels:
    example.com/training: ready
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
  onDrift:
    action: Drain
    drainPods: Dependent
    evictFor: [gpu.devices, gpu.health]
    after: 5m
    maxConcurrent: 1
    exclusive: true # on these nodes, the pool in gpu.yaml goes no further than this
