"""Says why a node that is Ready in its pools still should not be counted on."""

from nodeward_api.status import Phase, Reason
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_operator.policy import Decision


def caveat(snapshot: Snapshot, name: str, decision: Decision | None) -> str:
    """The first thing that is amiss with the node, apart from its checks. Empty if nothing is.

    Without a `decision`, it goes by what is stored on the Node.
    """
    node = snapshot.nodes[name]
    record = decision.record if decision else node.known_record
    statuses = decision.pools.values() if decision else ()
    if record.phase in (Phase.RETIRED, Phase.REPLACING):
        return record.phase.lower()
    if any(status.repairing for status in statuses):
        return "repairing"
    if node.held_until > snapshot.now:
        return "held"
    if node.not_ready:
        return "NotReady"
    if node.cordoned_by_others:
        return "cordoned"
    for status in statuses:
        if status.overdue:
            return "report overdue"
        if status.reason == Reason.LEFTOVER_TAINT:
            return "leftover taint"
        if status.reason == Reason.STARTUP_TAINT:
            return "startup taint"
    admitted = any(each.state.admitted for each in record.pools.values())
    if admitted and record.phase is not Phase.IN_SERVICE:
        return record.phase.lower()
    if decision and snapshot.operator_running and decision.patch.labels != node.labels:
        return "not patched yet"
    return ""
