"""Moves a member between the five states. Only the move into Drifted is elsewhere, in `drift`."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil

from nodeward_api.checks import Check, Status
from nodeward_api.repair import RepairPhase, RepairResult
from nodeward_api.status import State
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.decision import Failure, Standing
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.proof import can_evict
from nodeward_operator.policy.templates import render
from nodeward_operator.policy.vendors import upgrade_announced

FLAP_WINDOW = 3600  # a node that fails again this soon after recovering is flapping
MAX_DOUBLINGS = 6
LONE_UNKNOWN = 120  # one Unknown report leaves the drift timer running for this long
UPGRADE_TAIL = 300  # a failure this soon after an announced driver upgrade belongs to it


def advance(case: Case, old: Standing | None, evidence: Evidence, now: float) -> Standing:
    """The member's next state and timers."""
    if old is None or old.state in (State.PENDING, State.REFUSED):
        old = _newcomer(case, old, evidence, now)
        if old.state is not State.SUSPECT:
            return old
    boot, last_boot = evidence.node.boot_id, evidence.record.proof.boot
    if case.results and boot and last_boot and boot != last_boot:
        # No timer runs across a reboot, even one whose stale report was never seen.
        old = replace(_suspect(freeze(old), now), restarted=True)
    if case.failures:
        return _failing(case, _suspect(old, now), evidence, now)
    if case.unknown or (case.unread_fact and old.joined):
        return _nothing_to_evict_for(case, old, evidence, now)
    return _passing(case, old, evidence, now)


def take_over(
    case: Case, left: Standing | None, failing: Mapping[str, str], evidence: Evidence, now: float
) -> Standing | None:
    """The standing with which a pool carries on a failure that no other pool handles any more.

    This is what makes a rename harmless. `left` is the node's standing in the pool that has gone.
    A pool that refuses the node for a reason of its own takes nothing over.
    """
    if failing.keys().isdisjoint(case.results) or not case.failures.keys() <= failing.keys():
        return None
    if left:
        return freeze(left)
    if any(key in evidence.record.proof.passed for key in case.failures):
        return Standing(State.SUSPECT, since=int(now), joined=int(now))
    return None


def freeze(standing: Standing) -> Standing:
    """Keeps the state, resets both timers and stops an eviction."""
    if standing.failure is None and standing.eviction is None:
        return standing
    failure = standing.failure and replace(
        standing.failure, since=None, unknown_since=None, passing_since=None
    )
    return replace(stop_eviction(standing), failure=failure)


def stop_eviction(standing: Standing) -> Standing:
    """Stops the action. Its slot stays taken until the pods that it deleted have left."""
    eviction = standing.eviction
    if eviction is None:
        return standing
    return replace(standing, eviction=replace(eviction, action=None) if eviction.slot else None)


def harmful(case: Case, standing: Standing, evidence: Evidence) -> dict[str, Check]:
    """The failures for which the node can drift."""
    return {
        key: check
        for key, check in case.failures.items()
        if not check.close_only and can_evict(key, case, evidence, standing.joined)
    }


def recovers_at(case: Case, standing: Standing, passing_since: int) -> float:
    doublings = min(max(standing.flaps - 1, 0), MAX_DOUBLINGS)
    return passing_since + case.spec.on_drift.recover_after * (1 << doublings)


def _newcomer(case: Case, old: Standing | None, evidence: Evidence, now: float) -> Standing:
    if case.failures and labelled_by_hand(case, evidence):
        return Standing(State.SUSPECT, since=int(now), joined=int(now))
    state = State.READY
    if case.finding:
        state = State.REFUSED if case.failures else State.PENDING
    return old if old and old.state is state else Standing(state, since=int(now))


def labelled_by_hand(case: Case, evidence: Evidence) -> bool:
    """True if the node has a label of the pool already, so that refusing it would stop no pod."""
    return any(
        key in evidence.labels and evidence.labels[key] == render(template, evidence.facts)
        for key, template in case.spec.labels.items()
    )


def _suspect(standing: Standing, now: float) -> Standing:
    if standing.state is not State.READY:
        return standing
    flaps = standing.flaps if now - standing.since < FLAP_WINDOW else 0
    return Standing(State.SUSPECT, since=int(now), flaps=flaps)


def _failing(case: Case, standing: Standing, evidence: Evidence, now: float) -> Standing:
    record, old = evidence.record, standing.failure
    if not any(can_evict(key, case, evidence, standing.joined) for key in case.failures):
        return _nothing_to_evict_for(case, standing, evidence, now)
    restarted = (
        standing.restarted
        or record.upgrading
        or now < record.upgraded_at + UPGRADE_TAIL
        or upgrade_announced(evidence.node.labels)
    )
    flaps = standing.flaps
    if not restarted and (old is None or old.passing_since is not None):
        flaps = min(flaps + 1, MAX_DOUBLINGS + 1)
    standing = replace(standing, restarted=restarted, flaps=flaps, failure=old or Failure())

    if not (failures := harmful(case, standing, evidence)):
        return _nothing_to_evict_for(case, standing, evidence, now)
    severe = any(case.spec.on_drift.evicts_for(check.name) for check in failures.values())
    if old and old.since is not None and (old.severe or not severe) and not _gap_is_over(old, now):
        return replace(standing, failure=Failure(old.since, severe))
    # Later than this report by either clock, so that drift always takes a second report.
    since = ceil(max(now, evidence.written + 1))
    if old and old.unknown_since:
        standing = stop_eviction(standing)
    return replace(standing, failure=Failure(since, severe))


def _gap_is_over(failure: Failure, now: float) -> bool:
    return failure.unknown_since is not None and now >= failure.unknown_since + LONE_UNKNOWN


def _nothing_to_evict_for(
    case: Case, standing: Standing, evidence: Evidence, now: float
) -> Standing:
    """The node does not pass, but no failure that can evict is in sight."""
    failure = standing.failure
    if failure is None or evidence.missing:
        return freeze(standing)
    unseen = any(
        result.status is Status.UNKNOWN and key in evidence.record.failing
        for key, result in case.results.items()
    )
    if not unseen:
        return replace(stop_eviction(standing), failure=Failure(harmless=True))
    paused = replace(failure, unknown_since=failure.unknown_since or int(evidence.written))
    lone = paused.unknown_since == int(evidence.written) and not _gap_is_over(paused, now)
    return replace(standing, failure=paused) if lone and failure.since else freeze(standing)


def _remedy_is_running(evidence: Evidence) -> bool:
    repair = evidence.record.repair
    answer = evidence.report.repair if evidence.report else None
    if repair is None or answer is None or repair.phase is not RepairPhase.REQUESTED:
        return False
    return answer.id == repair.id and answer.result is RepairResult.RUNNING


def _passing(case: Case, standing: Standing, evidence: Evidence, now: float) -> Standing:
    if standing.state is State.READY:
        return standing
    if _remedy_is_running(evidence):
        return freeze(standing)  # a reset clears a fault that may be back before it ends
    if evidence.record.retired:
        return replace(stop_eviction(standing), failure=standing.failure and Failure(harmless=True))
    if (failure := standing.failure) and evidence.node.release != "now":
        since = int(now) if failure.passing_since is None else failure.passing_since
        if now < recovers_at(case, standing, since):
            recovering = Failure(harmless=True, passing_since=since)
            return replace(stop_eviction(standing), failure=recovering)
    return Standing(State.READY, since=int(now), flaps=standing.flaps)
