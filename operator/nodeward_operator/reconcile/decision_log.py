"""One log line, and the counters, for each decision that reached a Node."""

import logging

from nodeward_api.checks import Status
from nodeward_api.record import NO_RECORD, Record
from nodeward_api.repair import RepairPhase, RepairResult
from nodeward_api.text import printable
from nodeward_operator.metrics.counters import FAULTS, NODE_EVICTIONS, REPAIRS
from nodeward_operator.policy.decision import Decision
from nodeward_operator.policy.world import FiledReport, Node

log = logging.getLogger(__name__)


def note_decision(node: Node, filed: FiledReport | None, decision: Decision) -> None:
    """Logs and counts a decision. `node` is as it was before the patch."""
    old_record = node.record if isinstance(node.record, Record) else NO_RECORD
    new_record = decision.marking.record or NO_RECORD
    before, after = old_record.pools, new_record.pools
    for key in new_record.failing.keys() - old_record.failing.keys():
        FAULTS.labels(key.partition(":")[0], printable(_reason(key, filed, decision))).inc()
    _count_repair(old_record, new_record)
    pools = {}
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if old == new:
            continue
        standing = decision.standings.get(name)
        pools[name] = {
            "from": old and old.state,
            "to": new and new.state,
            "reason": standing.reason if standing else "NotInForce",
            "message": standing.explanation if standing else "",
        }
        if new and new.action and new.action is not (old and old.action):
            NODE_EVICTIONS.labels(name, new.action).inc()
    change = decision.marking.describe(node)
    moves = (f"{move['to'] or 'released'} in pool {name}" for name, move in pools.items())
    fields = {"node": node.name, "change": change, "pools": pools}
    words = ", ".join(filter(None, (*moves, change))) or "its record is brought up to date"
    log.info("node %s: %s", node.name, words, extra={"fields": fields})


def _reason(check: str, filed: FiledReport | None, decision: Decision) -> str:
    """The agent's reason for this check, or the operator's for a check that it judges itself."""
    result = filed.report.check(check) if filed else None
    if result and result.status is Status.FAIL:
        return result.reason
    return next((each.reason for each in decision.standings.values() if each.closed), "")


def _count_repair(old: Record, new: Record) -> None:
    """Counts an attempt in the patch that takes it out of the phase Requested."""
    before, after = old.repair, new.repair
    if before is None or before.phase is not RepairPhase.REQUESTED:
        return
    if after is None or (after.phase, after.id) != (before.phase, before.id):
        REPAIRS.labels(before.remedy, (after and after.result) or RepairResult.WITHDRAWN).inc()
