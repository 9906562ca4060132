"""Puts what happens next to a node into sentences."""

from collections.abc import Iterator, Sequence

from nodeward_api.status import State
from nodeward_api.units import format_time
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_operator.policy import STALE_AFTER, Decision, Evidence, Node


def next_steps(
    snapshot: Snapshot,
    evidence: Evidence,
    decision: Decision,
    outlook: Sequence[str],
    hold_reason: str,
) -> Iterator[str]:
    node = evidence.node
    for pool in sorted(snapshot.world.deleted & evidence.record.pools.keys()):
        yield f"pool {pool} is deleted, so the node is released after a short grace"
    if not snapshot.unread and (change := decision.patch.describe(node)):
        yield f"the operator's next patch: {change}"
    yield from outlook
    for waiver in evidence.waivers:
        yield f"at {format_time(waiver.until)}, {waiver.subject} counts again"
    yield from _in_pools(decision)
    yield from _hold_and_cordon(node, snapshot.now, hold_reason)
    if evidence.report and snapshot.now - evidence.written > STALE_AFTER / 2:
        stale = format_time(evidence.written + STALE_AFTER)
        yield f"its agent is overdue; without a new report, its state freezes at {stale}"


def _in_pools(decision: Decision) -> Iterator[str]:
    for pool, status in decision.pools.items():
        if status.change:
            yield f"pool {pool} is in Preview; Enforce would do this: {status.change}"
        elif status.state in (State.PENDING, State.REFUSED) and not (status.wait or status.retired):
            yield f"pool {pool}: it is admitted as soon as a report shows that it passes"


def _hold_and_cordon(node: Node, now: float, reason: str) -> Iterator[str]:
    if node.held_until > now and reason:
        yield f"the reason for its hold: {reason}"
    if node.cordoned_by_others:
        yield f'it is cordoned until "kubectl uncordon {node.name}"'
    elif node.cordoned:
        yield "nodeward has cordoned it, and lifts that cordon when the node reopens"
