{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
{{- range list "operator" "agent" }}
---
apiVersion: v1
kind: Service
metadata:
  name: nodeward-{{ . }}
  namespace: nodeward-system
  labels: {{- include "nodeward.withCommon" (list $ (include "nodeward.labels" .)) | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "nodeward.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 80, targetPort: http}
{{- end }}
---
# Each Service's name becomes the `job` label, which the alerts and the dashboard use.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: nodeward
  namespace: nodeward-system
  labels: {{- include "nodeward.withCommon" (list $ (toYaml .labels)) | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nodeward}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      relabelings:
        # Only for agents: in the operator's series, `node` is the node that they describe.
        - action: replace
          sourceLabels: [__meta_kubernetes_service_name, __meta_kubernetes_pod_node_name]
          regex: nodeward-agent;(.+)
          targetLabel: node
{{- end }}
{{- end }}
{{- if .Values.monitoring.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nodeward
  namespace: nodeward-system
  labels: {{- include "nodeward.withCommon" (list $ (toYaml .Values.monitoring.prometheusRule.labels)) | nindent 4 }}
{{- $values := .Values.monitoring.prometheusRule }}
{{- $spec := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- range $rule := (first $spec.groups).rules }}
{{- $_ := merge $rule.labels ($values.alertLabels | default dict) }}
{{- with $values.runbookUrl }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
{{- end }}
{{- end }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodeward-dashboard
  namespace: nodeward-system
  labels: {{- include "nodeward.withCommon" (list $ (toYaml .Values.monitoring.dashboard.labels)) | nindent 4 }}
data:
  nodeward.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
