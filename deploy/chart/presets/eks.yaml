# EKS. With cluster-autoscaler, also set limits.autoscalerTaints; Karpenter needs no setting.
# The nodes' security group must let the control plane reach webhook.port, 9443. Do not use 10250
# in its place where the operator can run on Fargate: there, that port is the kubelet's.
agent:
  # Fargate runs no DaemonSet, and a pod that stays Pending there would stall every upgrade.
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
