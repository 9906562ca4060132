"""The one check before anything that cannot be undone: evicting, repairing, retiring."""

from collections.abc import Iterable

from nodeward_api.checks import NODE_READY
from nodeward_api.pool import Pool
from nodeward_api.repair import RETIRE
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy import (
    neighbours,
    waits,
)
from nodeward_operator.policy.lifecycle.state import UNDECIDED, Lifecycle
from nodeward_operator.policy.repair import Work

FRESH_FOR = 120  # nothing is evicted or requested on an older report; the agent is asked for one


def gate(
    life: Lifecycle,
    pools: Iterable[Pool],
    *,
    failing: bool = True,
    cordon_stops: bool = True,
    marks_stop: bool = True,
) -> Wait | None:
    """Why nothing may be evicted, repaired, replaced or retired now."""
    if life.held:
        return waits.for_hold(life.evidence.node)
    if life.world.limits.paused:
        return Wait(WaitReason.PAUSED)
    if marks_stop and (wait := wait_for_a_neighbour(life)):
        return wait
    if cordon_stops and life.evidence.node.cordoned_by_others:
        return Wait(WaitReason.CORDONED)
    if not life.can_close:
        return Wait(WaitReason.CANNOT_CLOSE)
    if not life.budget.complete:
        life.needs_budget = True
        return UNDECIDED
    return life.budget.halt(pools, life.world.limits, failing=failing)


def wait_for_a_neighbour(life: Lifecycle) -> Wait | None:
    neighbour, old = life.evidence.neighbour, life.evidence.record.wait
    return neighbours.wait_for(neighbour, old, life.now) if neighbour else None


def fresh_report(life: Lifecycle, work: Work | None) -> Wait | None:
    """None if the agent has spoken just now, so the fault stands and a remedy can start."""
    drift = life.settings.drift
    if NODE_READY in (work.failures if work else drift.failures if drift else ()):
        return None  # the evidence is the Node, which is read afresh before anything is done
    if has_spoken(life, work) or (work and work.remedy == RETIRE and not drift):
        return None
    life.ask_for_a_report(_reports_count_from(life, work))
    return Wait(WaitReason.FRESH_REPORT, then=work.remedy if work else "")


def has_spoken(life: Lifecycle, work: Work | None) -> bool:
    return life.evidence.written >= max(_reports_count_from(life, work), life.now - FRESH_FOR)


def _reports_count_from(life: Lifecycle, work: Work | None) -> float:
    repair = life.record.repair
    asked = repair.since if work and repair and repair.manual and not repair.tried else 0
    return max(life.world.watching_since, asked)
