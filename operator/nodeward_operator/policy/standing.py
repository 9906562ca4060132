"""Fills in the part of a standing that people and the budget read."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from nodeward_api.checks import Check
from nodeward_api.pool import Pool
from nodeward_api.status import Reason, State
from nodeward_operator.policy.budget import NOTHING, Tally
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.decision import Standing
from nodeward_operator.policy.drift import drifts_at, held_until
from nodeward_operator.policy.evidence import STALE_AFTER, Evidence
from nodeward_operator.policy.installers import dedicated_taints
from nodeward_operator.policy.marks import Settlement
from nodeward_operator.policy.states import harmful
from nodeward_operator.policy.world import World


def describe(
    case: Case,
    standing: Standing,
    evidence: Evidence,
    world: World,
    now: float,
    *,
    closed: bool,
    taint_problem: tuple[str, str] | None,
    conflict: str,
    repair_blocked: str,
) -> Standing:
    node = evidence.node
    held = now < node.held_until
    gpus = evidence.record.proof.gpus if evidence.gpus is None else evidence.gpus
    troubles = (closed, held, taint_problem, conflict, repair_blocked, case.finding, node.not_ready)
    if standing.state is State.READY and not any(troubles):
        return _in_service(standing.since, standing.flaps, gpus, counted=bool(case.results))
    reason, message = _why(case, standing, evidence, held=held)
    ready = standing.state is State.READY
    if ready and taint_problem and not reason:
        reason, message = taint_problem
    return replace(
        standing,
        reason=reason,
        message=message,
        member=True,
        gpus=gpus,
        tally=tally(standing, held=held) if case.results else NOTHING,
        conflict=conflict,
        repair_blocked=repair_blocked,
        available=ready and not (closed or held or node.not_ready or taint_problem),
        held=held,
        overdue=_is_overdue(case, evidence, now),
        broken=bool(case.failures) and _is_broken(case, standing, evidence, world, now),
    )


@lru_cache(maxsize=1024)
def _in_service(since: int, flaps: int, gpus: int, *, counted: bool) -> Standing:
    """The standing of a Ready node with nothing to report, which nearly all nodes share."""
    admitted = Tally(admitted=1) if counted else NOTHING
    return Standing(
        State.READY,
        member=True,
        gpus=gpus,
        tally=admitted,
        available=True,
        since=since,
        flaps=flaps,
    )


def undecided(case: Case, why: Check, evidence: Evidence, now: float) -> Standing:
    """The standing of a node that is not known to be a member."""
    reason, message = in_words(why)
    return Standing(State.PENDING, reason, message, overdue=_is_overdue(case, evidence, now))


def tally(standing: Standing, *, held: bool) -> Tally:
    """What the node counts for. One whose agent dies still fails, or that would lift the halt."""
    failing = standing.failure is not None and not standing.failure.harmless and not held
    slot = standing.eviction is not None and standing.eviction.slot
    return Tally(int(standing.closed or standing.state is State.READY), int(failing), int(slot))


def taint_problems(
    world: World, evidence: Evidence, taints: Settlement, startup_keys: set[str]
) -> Iterator[tuple[str, str]]:
    """Taints that keep pods off a Ready node, though none of its pools wants them."""
    node = evidence.node
    for taint in node.taints:
        if taint.id in taints.marks or taint.id not in taints.values:
            continue
        if taint.key in startup_keys:
            yield (
                Reason.STARTUP_TAINT,
                f"it keeps the startup taint {taint.key} until every pool that lists it admits it",
            )
        elif taint.effect == "NoSchedule":
            for name, pool in world.pools.items():
                if isinstance(pool, Pool) and taint in dedicated_taints(pool.spec):
                    yield (
                        Reason.LEFTOVER_TAINT,
                        f"it has the taint {taint} of pool {name}, which it is no member of, and "
                        "nodeward removes only taints that it set; if that is left over, run "
                        f'"kubectl taint node {node.name} {taint}-"',
                    )


def in_words(check: Check) -> tuple[str, str]:
    """A result as a reason and a message."""
    message = check.message or f"{check.name} is {check.status}"
    return check.reason or f"Check{check.status}", "; ".join(filter(None, (message, check.hint)))


def _why(case: Case, standing: Standing, evidence: Evidence, *, held: bool) -> tuple[str, str]:
    if case.failures and (failures := harmful(case, standing, evidence).values()):
        evicting = (check for check in failures if case.spec.on_drift.evicts_for(check.name))
        return in_words(next(evicting, next(iter(failures))))
    if finding := case.finding:
        return in_words(finding)
    if standing.state is not State.READY:
        return Reason.RECOVERING, "the node passes again"
    if held:
        return Reason.HELD, held_until(evidence).replace("it is", "the node is", 1)
    return "", ""


def _is_overdue(case: Case, evidence: Evidence, now: float) -> bool:
    if evidence.missing is None or not case.spec.needs_report:
        return False
    stale = evidence.missing.reason == Reason.STALE_REPORT
    return stale or now >= evidence.node.created + STALE_AFTER


def _is_broken(
    case: Case, standing: Standing, evidence: Evidence, world: World, now: float
) -> bool:
    """False for a pool edit, a harmless fault, and the wait that follows a reboot or an upgrade."""
    if standing.state is State.REFUSED:
        return not all(check.close_only for check in case.failures.values())
    if standing.restarted and now < drifts_at(case.spec, standing, world):
        return False
    return bool(harmful(case, standing, evidence))
