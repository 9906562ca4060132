# A node speaks only for itself. These come before the RBAC, so the agent is never unguarded.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodeward-own-report
  {{- include "nodeward.commonLabels" $ }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nodeward.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [nodereports, nodereports/status]
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:nodeward-system:nodeward-agent'
  validations:
    - expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'][0].orValue('')
        == object.metadata.name
      message: an agent may write only the report of the node that its pod runs on
      reason: Forbidden
    - expression: "!has(object.metadata.finalizers)"
      message: an agent may not put a finalizer on its report
      reason: Forbidden
    # A CRD cannot bound the keys of a map.
    - expression: object.?status.?facts.orValue({}).all(name, size(name) <= 63)
      message: a fact's name is too long
      reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodeward-own-report
  {{- include "nodeward.commonLabels" $ }}
spec:
  policyName: nodeward-own-report
  validationActions: [Deny]
---
# The operator may set one annotation on a report, and nothing else.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodeward-repair-request
  {{- include "nodeward.commonLabels" $ }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nodeward.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [nodereports]
  matchConditions:
    - name: from-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:nodeward-system:nodeward-operator'
  variables:
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        [variables.before, variables.after].all(annotations, annotations.all(key,
          key == 'nodeward.io/repair-request' || variables.before[?key] == variables.after[?key]))
      message: the operator may change only a report's annotation nodeward.io/repair-request
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodeward-repair-request
  {{- include "nodeward.commonLabels" $ }}
spec:
  policyName: nodeward-repair-request
  validationActions: [Deny]
---
# The operator may set one condition on a pod. A write to the status can also change labels, and so
# which Services and network policies select the pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodeward-disruption-target
  {{- include "nodeward.commonLabels" $ }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods/status]
  matchConditions:
    - name: from-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:nodeward-system:nodeward-operator'
  # As maps, so that a field which a later Kubernetes adds is covered too.
  variables:
    - name: after
      expression: dyn(object)
    - name: before
      expression: dyn(oldObject)
  validations:
    - expression: >-
        [variables.before, variables.after].all(pod,
          pod.metadata.all(key, key == 'managedFields' ||
            variables.before.metadata[?key] == variables.after.metadata[?key]) &&
          pod.status.all(key, key == 'conditions' ||
            variables.before.status[?key] == variables.after.status[?key])) &&
        oldObject.status.?conditions.orValue([]).filter(c, c.type != 'DisruptionTarget') ==
          object.status.?conditions.orValue([]).filter(c, c.type != 'DisruptionTarget')
      message: the operator may change only a pod's condition DisruptionTarget
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodeward-disruption-target
  {{- include "nodeward.commonLabels" $ }}
spec:
  policyName: nodeward-disruption-target
  validationActions: [Deny]
---
# NodeRestriction lets a kubelet write any annotation on its own Node, also through the status.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodeward-annotations
  {{- include "nodeward.commonLabels" $ }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: from-a-kubelet
      expression: "'system:nodes' in request.userInfo.groups"
  variables:
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
  validations:
    - expression: >-
        [variables.before, variables.after].all(annotations, annotations.all(key,
          !key.matches('^([^/]*[.])?nodeward[.]io/') ||
          variables.before[?key] == variables.after[?key]))
      message: a kubelet may not change nodeward's annotations
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodeward-annotations
  {{- include "nodeward.commonLabels" $ }}
spec:
  policyName: nodeward-annotations
  validationActions: [Deny]
