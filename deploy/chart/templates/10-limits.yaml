# Settings for the whole cluster. Every upgrade puts back the keys that it applies, so it applies
# none unasked: an on-call engineer's `paused: "true"` stays.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodeward-limits
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: merge # or Flux would remove keys that kubectl added
    kubernetes.io/description: |
      Keys for `data`, with their defaults. A mistake here pauses all evictions.
      paused: "false"            "true" stops every eviction, also those under way
      maxConcurrent: "100%"      nodes being emptied at once, over all pools
      haltAbove: "100%"          no further node is emptied while more than these are failing
      autoscalerTaints: "false"  "true" uses taint keys that cluster-autoscaler understands
      repairDaemonSets           name patterns of driver installers; default: the known ones
{{- with .Values.limits }}
data:
  {{- range $key, $value := . }}
  {{ $key }}: {{ ternary (join " " $value) (toString $value) (kindIs "slice" $value) | quote }}
  {{- end }}
{{- end }}
