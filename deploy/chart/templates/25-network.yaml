{{- if (.Values.networkPolicy).enabled }}
{{- $values := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodeward
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nodeward}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: http}]
      {{- with $values.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        {{- range $values.apiServerPorts }}
        - port: {{ . }}
        {{- end }}
      {{- with $values.apiServerTo }}
      to: {{- toYaml . | nindent 8 }}
      {{- end }}
    # Some platforms give pods the API server by name. OpenShift's DNS pods listen on 5353.
    - ports:
        {{- range list 53 5353 }}
        - {port: {{ . }}, protocol: UDP}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
{{- if .Values.webhook.enabled }}
---
# From anywhere, since a managed control plane's calls have no address that a policy can name.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodeward-webhook
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
spec:
  podSelector:
    matchLabels: {{- include "nodeward.labels" "operator" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: webhook}]
{{- end }}
{{- end }}
