{{- if .Values.webhook.enabled }}
# The operator may fill in its webhook configuration, and this keeps it from widening that right.
# The loopback URL is for an operator that runs beside the API server, as in the sandbox.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodeward-own-webhooks
  {{- include "nodeward.commonLabels" $ }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [mutatingwebhookconfigurations]
  matchConditions:
    - name: from-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:nodeward-system:nodeward-operator'
  variables:
    - name: webhooks
      expression: object.?webhooks.orValue([])
  validations:
    - expression: >-
        variables.webhooks.all(webhook, webhook.?rules.orValue([]).all(rule,
          rule.operations == ['CREATE'] && rule.apiGroups == [''] &&
          rule.apiVersions == ['v1'] && rule.resources == ['pods']))
      message: nodeward's webhooks may see only the creation of pods
      reason: Forbidden
    - expression: variables.webhooks.all(webhook, webhook.failurePolicy == 'Ignore')
      message: nodeward's webhooks must have failurePolicy Ignore
      reason: Forbidden
    - expression: >-
        variables.webhooks.all(webhook, has(webhook.clientConfig.service)
          ? webhook.clientConfig.service.name == 'nodeward-webhook' &&
            webhook.clientConfig.service['namespace'] == 'nodeward-system'
          : webhook.clientConfig.url.matches('^https://127[.]0[.]0[.]1:[0-9]+(/|$)'))
      message: nodeward's webhooks may call only the Service nodeward-webhook
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodeward-own-webhooks
  {{- include "nodeward.commonLabels" $ }}
spec:
  policyName: nodeward-own-webhooks
  validationActions: [Deny]
---
# No `webhooks`: the operator writes one for each pool that opts in, and an upgrade leaves them.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: nodeward-tolerations
  {{- include "nodeward.commonLabels" $ }}
  annotations:
    # Or AKS and the operator would rewrite the webhooks in turn. They spare kube-system already.
    admissions.enforcer/disabled: "true"
---
# No `data`: the operator makes and rotates the certificate.
apiVersion: v1
kind: Secret
metadata:
  name: nodeward-webhook
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  name: nodeward-webhook
  namespace: nodeward-system
  {{- include "nodeward.commonLabels" $ }}
spec:
  selector: {{- include "nodeward.labels" "operator" | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook}
{{- end }}
