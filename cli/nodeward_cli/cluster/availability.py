"""Says why a node that is Ready in its pools still should not be counted on."""

from nodeward_api.status import Reason
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_operator.policy import Decision


def caveat(snapshot: Snapshot, name: str, decision: Decision) -> str:
    """The first thing that is amiss with the node, apart from its checks. Empty if nothing is."""
    node = snapshot.nodes[name]
    if any(standing.retired for standing in decision.standings.values()):
        return "retired"
    if any(standing.repairing for standing in decision.standings.values()):
        return "repairing"
    if node.held_until > snapshot.now:
        return "held"
    if node.not_ready:
        return "NotReady"
    if node.cordoned:
        return "cordoned"
    for standing in decision.standings.values():
        if standing.overdue:
            return "report overdue"
        if standing.reason == Reason.LEFTOVER_TAINT:
            return "leftover taint"
        if standing.reason == Reason.STARTUP_TAINT:
            return "startup taint"
    if snapshot.operator_running and decision.marking.labels != node.labels:
        return "not patched yet"
    return ""
