# The agent reads this when it starts.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodeward-agent
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
data:
  agent.yaml: |
    {{- .Values.agent.config | default dict | toYaml | nindent 4 }}
---
{{ include "nodeward.agent" (dict "root" . "privileged" true) }}
{{- if .Values.agent.unprivilegedOn }}
---
{{ include "nodeward.agent" (dict "root" . "privileged" false) }}
{{- end }}
