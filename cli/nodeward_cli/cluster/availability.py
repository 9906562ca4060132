"""Says why a node that is Ready in its pools still should not be counted on."""

from nodeward_api.status import Reason
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_operator.policy import Decision


def caveat(snapshot: Snapshot, name: str, decision: Decision) -> str:
    """The first thing that is amiss with the node, apart from its checks. Empty if nothing is."""
    node = snapshot.nodes[name]
    if any(status.retired for status in decision.pools.values()):
        return "retired"
    if any(status.repairing for status in decision.pools.values()):
        return "repairing"
    if node.held_until > snapshot.now:
        return "held"
    if node.not_ready:
        return "NotReady"
    if node.cordoned:
        return "cordoned"
    for status in decision.pools.values():
        if status.overdue:
            return "report overdue"
        if status.reason == Reason.LEFTOVER_TAINT:
            return "leftover taint"
        if status.reason == Reason.STARTUP_TAINT:
            return "startup taint"
    if snapshot.operator_running and decision.patch.labels != node.labels:
        return "not patched yet"
    return ""
