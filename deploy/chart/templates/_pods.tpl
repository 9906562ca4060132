{{- define "nodeward.image" -}}
{{- $repository := required "no image is published: build deploy/Containerfile, push it, and pass --set image.repository=REGISTRY/nodeward" .Values.image.repository -}}
{{- if .Values.image.digest -}}
image: {{ printf "%s@%s" $repository .Values.image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* The fields that every pod has. Takes the root and a component's values. */}}
{{- define "nodeward.pod" -}}
{{- $values := last . -}}
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with $values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.affinity }}
affinity: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The operator and the uninstall Job run in the same places, at Pod Security level restricted. */}}
{{- define "nodeward.restrictedPod" -}}
{{ include "nodeward.pod" (list . .Values.operator) }}
# It must not evict itself, nor be locked out when every worker is tainted.
tolerations:
  - {key: nodeward.io/unready, operator: Exists}
  - {key: nodeward.io/drift, operator: Exists}
  - {key: status-taint.cluster-autoscaler.kubernetes.io/nodeward-unready, operator: Exists}
  - {key: status-taint.cluster-autoscaler.kubernetes.io/nodeward-drift, operator: Exists}
  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  - {key: CriticalAddonsOnly, operator: Exists}
  {{- with .Values.operator.tolerations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
securityContext:
  runAsNonRoot: true
  {{- if not .Values.openshift }}
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "nodeward.restrictedContainer" -}}
{{ include "nodeward.image" . }}
{{- with .Values.operator.resources }}
resources: {{- toYaml . | nindent 2 }}
{{- end }}
securityContext: {{- include "nodeward.noPrivileges" . | nindent 2 }}
{{- end }}

{{- define "nodeward.noPrivileges" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "nodeward.healthProbes" -}}
startupProbe: # ten minutes, for a node that is busy starting all its pods
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}
