"""One log line, and the counters, for each decision that reached a Node."""

import logging

from nodeward_api.text import printable
from nodeward_operator.metrics.counters import FAULTS, NODE_EVICTIONS, REPAIRS, RETESTS
from nodeward_operator.policy import Decision, Node, events, wait_message

log = logging.getLogger(__name__)


def note_decision(node: Node, decision: Decision) -> None:
    """Logs and counts a decision. `node` is as it was before the patch."""
    old_record = node.known_record
    before, after = old_record.pools, decision.record.pools
    for event in decision.events:
        _count(event)
    pools = {}
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if old == new:
            continue
        status = decision.pools.get(name)
        pools[name] = {
            "from": old and old.state,
            "to": new and new.state,
            "reason": status.reason if status else "NotInForce",
            "message": status.explanation if status else "",
        }
    change = decision.patch.describe(node)
    moves = (f"{move['to'] or 'released'} in pool {name}" for name, move in pools.items())
    fields = {"node": node.name, "phase": decision.phase, "change": change, "pools": pools}
    words = ", ".join(filter(None, (*moves, change)))
    if not words:
        wait = decision.wait
        words = wait_message(wait, node.name) if wait else "its record is brought up to date"
    log.info("node %s: %s", node.name, words, extra={"fields": fields})


def _count(event: events.Event) -> None:
    match event:
        case events.Failed(check, first=True):
            FAULTS.labels(check.name, printable(check.reason)).inc()
        case events.Drifted(pools, action):
            for pool in pools:
                NODE_EVICTIONS.labels(pool, action).inc()
        case events.Retested(result):
            RETESTS.labels(result.state).inc()
        case events.RemedyEnded(_, attempt):
            REPAIRS.labels(attempt.remedy, attempt.result).inc()
