"""One log line for each decision that reached a Node."""

import logging

from nodeward_api.record import NO_RECORD, Record
from nodeward_operator.metrics.counters import NODE_EVICTIONS
from nodeward_operator.policy.decision import Decision
from nodeward_operator.policy.world import Node

log = logging.getLogger(__name__)


def note_decision(node: Node, decision: Decision) -> None:
    """`node` is as it was before the patch."""
    before = node.record.pools if isinstance(node.record, Record) else {}
    after = (decision.marking.record or NO_RECORD).pools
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
