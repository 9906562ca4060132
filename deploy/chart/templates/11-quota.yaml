{{- if or .Values.criticalPodsQuota (contains "-gke." .Capabilities.KubeVersion.Version) }}
# It has to exist, not to limit: the agent runs once on every node.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodeward-critical-pods
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-node-critical, system-cluster-critical]
{{- end }}
