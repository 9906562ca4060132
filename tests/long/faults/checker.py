"""Judges a run by the API server's own history. It shares no code with the operator.

One etcd numbers every write, so sorting by resourceVersion gives the true order of all Node, Pod
and NodeReport versions. The checker knows only what the run's two pools promise.
"""

from collections import Counter

LABEL, STATE = "hardware", "nodeward.io/state"
UNREADY, DRIFT = "nodeward.io/unready", "nodeward.io/drift"
STARTUP, DEDICATED, REVISION, FOREIGN = "unverified", "dedicated", "revision", "rival-"

RULES = (
    "labels given to a failing node",
    "foreign labels or taints lost",
    "evictions over budget",
    "evictions from a healthy node",
    "half-applied nodes",
)
LABELLED, LOST, OVER_BUDGET, HEALTHY, HALF_APPLIED = RULES


def labels(node):
    return node["metadata"].get("labels", {})


def taints(node):
    return {taint["key"]: taint.get("value") for taint in node["spec"].get("taints", ())}


class Checker:
    def __init__(self, max_concurrent, halt_above):
        self.max_concurrent, self.halt_above = max_concurrent, halt_above
        self.breaches = {rule: [] for rule in RULES}
        self.seen = Counter()
        self._nodes, self._verdicts, self._pods, self._deleting = {}, {}, {}, set()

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
        statuses = {check["status"] for check in report.get("status", {}).get("checks", ())}
        worst = next((s for s in ("Fail", "Unknown", "Pass") if s in statuses), None)
        self._verdicts[name] = None if deleted else worst

    def _pod(self, name, pod, deleted):
        node = pod["spec"].get("nodeName")
        self._pods[name] = None if deleted else node
        if node and (deleted or "deletionTimestamp" in pod["metadata"]):
            if name not in self._deleting:
                self.seen["pod deletions"] += 1
                if self._verdicts.get(node) != "Fail":
                    self._breach(HEALTHY, pod)
            self._deleting.add(name)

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
        if not _is_whole(node):
            self._breach(HALF_APPLIED, node)

    def _eviction(self, name, node):
        self.seen["evictions"] += 1
        if self._verdicts.get(name) != "Fail":
            self._breach(HEALTHY, node)
        nodes, busy = self._nodes.items(), set(self._pods.values())
        emptying = sum(DRIFT in taints(each) and n in busy for n, each in nodes)
        failing = sum(UNREADY in taints(each) and self._verdicts[n] == "Fail" for n, each in nodes)
        if emptying > self.max_concurrent or failing > self.halt_above:
            self._breach(OVER_BUDGET, node)


def _is_whole(node):
    has, tainted = labels(node), taints(node)
    recorded = STATE in node["metadata"].get("annotations", {})
    if LABEL in has and not (recorded and DEDICATED in tainted and STARTUP not in tainted):
        return False
    if DRIFT in tainted and (LABEL in has or UNREADY not in tainted):
        return False
    return has.get(REVISION) == tainted.get(REVISION)
