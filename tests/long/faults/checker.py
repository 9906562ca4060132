"""Judges a run by the API server's own history. It shares no code with the operator.

One etcd numbers every write, so sorting by resourceVersion gives the true order of all Node, Pod
and NodeReport versions. The checker knows only what the run's two pools promise.
"""

from collections import Counter

from tests.long.faults import repair_checker

LABEL, STATE = "hardware", "nodeward.io/state"
UNREADY, DRIFT = "nodeward.io/unready", "nodeward.io/drift"
STARTUP, DEDICATED, REVISION, FOREIGN = "unverified", "dedicated", "revision", "rival-"
INSTALLER = "has-installer"  # on such a node, no taint may be set that the installer cannot bear
IN_NO_POOL = "gpu.compute"  # it is Unknown after a repair, until the GPUs are idle

RULES = (
    "labels given to a failing node",
    "foreign labels or taints lost",
    "evictions over budget",
    "evictions from a healthy node",
    "half-applied nodes",
    "pods evicted from an open node",
    "failing nodes reopened",
    "labels withdrawn under a spared pod",
    *repair_checker.RULES,
)
LABELLED, LOST, OVER_BUDGET, HEALTHY, HALF_APPLIED, OPEN, REOPENED, UNDER_A_POD = RULES[:8]


def labels(node):
    return node["metadata"].get("labels", {})


def taints(node):
    return {taint["key"]: taint.get("value") for taint in node["spec"].get("taints", ())}


def is_closed(node):
    return UNREADY in taints(node) or node["spec"].get("unschedulable", False)


class Checker:
    def __init__(self, max_concurrent, halt_above):
        self.max_concurrent, self.halt_above = max_concurrent, halt_above
        self.breaches = {rule: [] for rule in RULES}
        self.seen = Counter()
        self._nodes, self._verdicts, self._pods, self._deleting = {}, {}, {}, set()
        self._repairs = repair_checker.RepairChecker(max_concurrent, self._breach, self.seen)
        self._failing = set()  # the nodes that have not passed since they last failed

    def judge(self, events):
        """Each event is a kind, a watch event's type, and the object."""
        handlers = {"nodes": self._node, "pods": self._pod, "nodereports": self._report}
        for kind, change, body in sorted(
            events, key=lambda event: int(event[2]["metadata"]["resourceVersion"])
        ):
            handlers[kind](body["metadata"]["name"], body, change == "DELETED")
        return self

    def _breach(self, rule, body):
        metadata = body["metadata"]
        self.breaches[rule].append(f"{metadata['name']} at {metadata['resourceVersion']}")

    def _report(self, name, report, deleted):
        checks = report.get("status", {}).get("checks", ())
        statuses = {check["status"] for check in checks if check.get("name") != IN_NO_POOL}
        worst = next((s for s in ("Fail", "Unknown", "Pass") if s in statuses), None)
        self._verdicts[name] = None if deleted else worst
        if self._verdicts[name] == "Fail":
            self._failing.add(name)
        elif self._verdicts[name] == "Pass":
            self._failing.discard(name)

    def _pod(self, name, pod, deleted):
        node = pod["spec"].get("nodeName")
        if not node:
            return
        self._pods[name] = pod
        if (deleted or "deletionTimestamp" in pod["metadata"]) and name not in self._deleting:
            self._deleting.add(name)
            self._deletion(pod, node)
        if deleted:
            del self._pods[name]

    def _deletion(self, pod, node):
        self.seen["pod deletions"] += 1
        if self._verdicts.get(node) != "Fail":
            self._breach(HEALTHY, pod)
        if not is_closed(self._nodes[node]):
            self._breach(OPEN, pod)
        if DRIFT not in taints(self._nodes[node]):  # NoExecute is judged when it is set
            self.seen["drained pods"] += 1
            if self._emptying() > self.max_concurrent:
                self._breach(OVER_BUDGET, pod)

    def _node(self, name, node, _deleted):
        old = self._nodes.get(name, {"metadata": {}, "spec": {}})
        self._nodes[name] = node
        self.seen["Node versions"] += 1
        if LABEL in labels(node) and LABEL not in labels(old):
            self.seen["labels given"] += 1
            if self._verdicts.get(name) != "Pass":
                self._breach(LABELLED, node)
        lost = {
            *labels(old).keys() - labels(node).keys(),
            *taints(old).keys() - taints(node).keys(),
        }
        if any(key.startswith(FOREIGN) for key in lost):
            self._breach(LOST, node)
        if DRIFT in taints(node) and DRIFT not in taints(old):
            self._eviction(name, node)
        if is_closed(old) and not is_closed(node):
            self.seen["reopenings"] += 1
            if name in self._failing:
                self._breach(REOPENED, node)
        if LABEL in labels(old) and LABEL not in labels(node):
            self.seen["labels withdrawn"] += 1
            if any(self._is_spared(pod, node) for pod in self._pods.values()):
                self._breach(UNDER_A_POD, node)
        pods = [pod for pod in self._pods.values() if pod["spec"]["nodeName"] == name]
        failing, closed = name in self._failing, is_closed(node)
        self._repairs.node(name, old, node, failing=failing, closed=closed, pods=pods)
        if not _is_whole(node):
            self._breach(HALF_APPLIED, node)

    def _eviction(self, name, node):
        self.seen["evictions"] += 1
        if self._verdicts.get(name) != "Fail":
            self._breach(HEALTHY, node)
        nodes = self._nodes.items()
        failing = sum(is_closed(each) and self._verdicts.get(n) == "Fail" for n, each in nodes)
        if self._emptying() > self.max_concurrent or failing > self.halt_above:
            self._breach(OVER_BUDGET, node)

    def _emptying(self):
        """How many nodes have a pod that is being deleted, or that NoExecute is about to delete."""
        placed = ((name, pod["spec"]["nodeName"]) for name, pod in self._pods.items())
        return len(
            {
                node
                for name, node in placed
                if name in self._deleting or DRIFT in taints(self._nodes[node])
            }
        )

    def _is_spared(self, pod, node):
        """True for a pod that stays on this node and selects on the label."""
        spec = pod["spec"]
        bears_it = any(each.get("key") == DRIFT for each in spec.get("tolerations", ()))
        return (
            spec["nodeName"] == node["metadata"]["name"]
            and LABEL in spec.get("nodeSelector", {})
            and pod["metadata"]["name"] not in self._deleting
            and (DRIFT not in taints(node) or bears_it)
        )


def _is_whole(node):
    has, tainted = labels(node), taints(node)
    recorded = STATE in node["metadata"].get("annotations", {})
    if INSTALLER in has and not tainted.keys().isdisjoint((DEDICATED, UNREADY, DRIFT)):
        return False
    dedicated = DEDICATED in tainted or INSTALLER in has
    if LABEL in has and not (recorded and dedicated and STARTUP not in tainted):
        return False
    if DRIFT in tainted and (LABEL in has or UNREADY not in tainted):
        return False
    return has.get(REVISION) == tainted.get(REVISION)
