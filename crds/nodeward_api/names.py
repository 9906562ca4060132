"""The names that nodeward owns in a cluster. Users' programs depend on each of them."""

GROUP = "nodeward.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
NAMESPACE = "nodeward-system"
BURN_IN_NAMESPACE = "nodeward-burn-in"

POOLS_PATH = f"/apis/{API_VERSION}/nodepools"
REPORTS_PATH = f"/apis/{API_VERSION}/nodereports"
NODES_PATH = "/api/v1/nodes"
CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
DAEMON_SETS_PATH = "/apis/apps/v1/daemonsets"
MODULES_PATH = "/apis/kmm.sigs.x-k8s.io/v1beta1/modules"
NAMESPACES_PATH = "/api/v1/namespaces"
PODS_PATH = "/api/v1/pods"
CONFIG_MAPS_PATH = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
LEASES_PATH = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
SECRETS_PATH = f"/api/v1/namespaces/{NAMESPACE}/secrets"
WEBHOOKS_PATH = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
# Events about objects that have no namespace go to `default`.
EVENTS_PATH = "/api/v1/namespaces/default/events"
POOL_CRD = f"nodepools.{GROUP}"
REPORT_CRD = f"nodereports.{GROUP}"

STATE_ANNOTATION = f"{GROUP}/state"
ACCEPT_ANNOTATION = f"{GROUP}/accept"
ACCEPT_LINKS_ANNOTATION = f"{GROUP}/accept-links"  # the operator removes it once it has acted
TEST_ANNOTATION = f"{GROUP}/test"  # asks for a retest; the operator takes it into the record
REPAIR_ANNOTATION = f"{GROUP}/repair"  # a `RepairOrder`; the operator takes it into the record
RETIRE_ANNOTATION = f"{GROUP}/retire"  # the reason; likewise
RELEASE_ANNOTATION = f"{GROUP}/release"  # "true", or "now"; likewise
REQUEST_ANNOTATION = f"{GROUP}/repair-request"  # on a report: the agent is to report and look
CORDON_ANNOTATION = f"{GROUP}/cordoned"  # present while the cordon is nodeward's own
HOLD_ANNOTATION = f"{GROUP}/hold"
HOLD_REASON_ANNOTATION = f"{GROUP}/hold-reason"
DO_NOT_EVICT_ANNOTATION = f"{GROUP}/do-not-evict"
DRAIN_ANNOTATION = f"{GROUP}/drain"  # on a pod: Finish or Move
WAIVER_PREFIX = f"waive.{GROUP}/"
FACT_ANNOTATION_PREFIX = f"facts.{GROUP}/"
POOL_LABEL = f"{GROUP}/pool"  # with which a pod names its pool; it may also be an annotation
INJECTED_ANNOTATION = f"{GROUP}/injected"
NODE_CONDITION = "NodewardReady"

UNREADY_TAINT = f"{GROUP}/unready"
DRIFT_TAINT = f"{GROUP}/drift"
AUTOSCALER_STARTUP_PREFIX = "startup-taint.cluster-autoscaler.kubernetes.io/"
AUTOSCALER_UNREADY_TAINT = "status-taint.cluster-autoscaler.kubernetes.io/nodeward-unready"
AUTOSCALER_DRIFT_TAINT = "status-taint.cluster-autoscaler.kubernetes.io/nodeward-drift"
UNREADY_TAINTS = (UNREADY_TAINT, AUTOSCALER_UNREADY_TAINT)
DRIFT_TAINTS = (DRIFT_TAINT, AUTOSCALER_DRIFT_TAINT)

LIMITS_CONFIG_MAP = "nodeward-limits"
REPLACEMENTS_CONFIG_MAP = "nodeward-replacements"
LEASE = "nodeward-operator"
TROUBLE_ANNOTATION = f"{GROUP}/trouble"  # on the Lease, while the leader is failing to act
CLOCK_SKEW_ANNOTATION = f"{GROUP}/clock-skew"  # on the Lease, in seconds
WEBHOOK_SERVICE = WEBHOOK_SECRET = "nodeward-webhook"
WEBHOOK_CONFIGURATION = "nodeward-tolerations"
EVENT_SOURCE = f"{GROUP}/operator"

RETEST_PRIORITY_CLASS = "nodeward-retest"
DEVICE_RULE_LABEL = f"{GROUP}/closes-gpu"  # on nodeward's DeviceTaintRules
DEVICE_TAINT = f"{GROUP}/unready"


def node_owner(name: str, uid: str) -> dict[str, str]:
    """The ownerReference that has an object go with its Node."""
    return {"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid}
