# Nodes set aside for jobs that run for days. These need no onDrift: a job that a fault does not
# harm finishes first.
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
