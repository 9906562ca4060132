apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodeward-operator
  namespace: nodeward-system
  labels: {{- include "nodeward.withCommon" (list $ (include "nodeward.labels" "operator")) | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {{- include "nodeward.labels" "operator" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "nodeward.labels" "operator" | nindent 8 }}
        {{- with merge dict (.Values.operator.podLabels | default dict) (.Values.commonLabels | default dict) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: nodeward-operator
      {{- include "nodeward.restrictedPod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "nodeward.labels" "operator" | nindent 14 }}
      containers:
        - name: operator
          {{- include "nodeward.restrictedContainer" . | nindent 10 }}
          args:
            - operator
            - --listen=:8080
            - --log-format={{ .Values.logFormat }}
            - --max-writes={{ .Values.operator.maxWrites }}
            {{- if .Values.webhook.enabled }}
            - --webhook-listen=:{{ .Values.webhook.port }}
            {{- end }}
            {{- if .Values.nodeCondition }}
            - --node-condition
            {{- end }}
            {{- with (.Values.incidents).keep }}
            - --keep-incidents={{ . }}
            {{- end }}
            {{- with (.Values.incidents).max }}
            - --max-incidents={{ int . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            {{- if .Values.webhook.enabled }}
            - {name: webhook, containerPort: {{ .Values.webhook.port -}} }
            {{- end }}
          {{- include "nodeward.healthProbes" . | nindent 10 }}
          readinessProbe:
            # Failing writes must not stall a rolling update, which may be the fix.
            httpGet: {path: "/readyz?exclude=writes", port: http}
            timeoutSeconds: 5
          {{- if .Values.webhook.enabled }}
          env:
            # Python loads a TLS key only from a file. This folder is writable and in memory, and
            # unlike an emptyDir it does not make "kubectl drain" refuse.
            - {name: TMPDIR, value: /dev/shm}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nodeward-operator
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "nodeward.labels" "operator" | nindent 6 }}
