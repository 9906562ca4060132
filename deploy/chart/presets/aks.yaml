# AKS. The webhook opts out of its Admissions Enforcer with or without this preset.
limits:
  autoscalerTaints: true # so that the autoscaler replaces a node that nodeward has closed
agent:
  # A virtual node has no host, and a pod that stays Pending there would stall every upgrade.
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: type, operator: NotIn, values: [virtual-kubelet]}
