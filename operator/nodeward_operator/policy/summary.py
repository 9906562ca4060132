"""Sums up: a pool's status from its nodes, and a Node's condition from its pools."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from heapq import nsmallest
from typing import NamedTuple

from nodeward_api.pool import Pool, UnreadablePool
from nodeward_api.status import (
    MAX_PROBLEMS,
    Condition,
    ConditionType,
    PoolStatus,
    Problem,
    Reason,
    State,
)
from nodeward_api.wait import WaitReason
from nodeward_operator.policy.budget import Halt
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.messages import wait_to_json
from nodeward_operator.policy.rollout_status import rollout_of

PROGRESSING = "Progressing"

_WORST_FIRST = (State.DRIFTED, State.SUSPECT, State.REFUSED, State.READY, State.PENDING)
_STUCK = (Reason.PATCH_FAILED, Reason.LEFTOVER_TAINT, Reason.RETEST_BLOCKED, Reason.RETEST_FAILED)
_WHY_NOT = {
    Reason.CONTROL_PLANE: "control-plane",
    Reason.NOT_SELECTED: "not selected by nodeSelector",
    Reason.NO_MATCH: "with facts that do not match",
    Reason.NO_REPORT: "with no report",
    Reason.STALE_REPORT: "with a stale report",
    Reason.REBOOTED: "with a report from another boot",
    Reason.FACT_UNKNOWN: "that lack the fact",
}


def unreadable_status(pool: UnreadablePool) -> PoolStatus:
    message = f"{pool.problem}; its marks stay as they are until this is fixed"
    ready = Condition(ConditionType.READY, False, "InvalidSpec", message)
    conditions = (ready, _instead(ready, ConditionType.STALLED))
    return PoolStatus(pool.generation, ready.reason, conditions, headline=ready.reason)


def progressing(status: PoolStatus) -> PoolStatus:
    ready = Condition(ConditionType.READY, False, PROGRESSING, "the spec is being rolled out")
    others = (each for each in status.conditions[1:] if each.type is not ConditionType.STALLED)
    conditions = (ready, *others, _instead(ready, ConditionType.RECONCILING))
    return replace(status, summary=PROGRESSING, headline=PROGRESSING, conditions=conditions)


def _instead(ready: Condition, kind: ConditionType) -> Condition:
    return replace(ready, type=kind, holds=True)


def summarise(pool: Pool, statuses: Mapping[str, MemberStatus], halt: Halt | None) -> PoolStatus:
    # Most of a large pool has nothing to report, and is only counted: a fault waits meanwhile.
    quiet, quiet_gpus, inside = 0, 0, {}
    for node, each in statuses.items():
        if each.available and not (
            each.reason or each.conflict or each.repair_blocked or each.change or each.open_gpus
        ):
            quiet += 1
            quiet_gpus += each.gpus
        elif each.state:
            inside[node] = each
    states = Counter(status.state for status in inside.values())
    members = quiet + sum(status.member for status in inside.values())
    preview = pool.spec.mode == "Preview"
    ready = _ready(preview, members, statuses.values())
    stalled = _any(ConditionType.STALLED, inside, _unguarded, "TaintWithheld")
    if stalled.holds and not preview:
        ready = replace(stalled, type=ConditionType.READY, holds=False)
    alarms = (
        Condition(ConditionType.EVICTION_HALTED, bool(halt), *(halt or ("WithinBudget", ""))),
        _any(ConditionType.EVICTION_BLOCKED, inside, _eviction_blocked, "PodsRemain"),
        _any(ConditionType.REPAIR_BLOCKED, inside, lambda s: s.repair_blocked, "RepairLockedOut"),
        _any(ConditionType.CONFLICT, inside, lambda s: s.conflict, "MarkContested"),
        _any(ConditionType.RISK_LIMIT_REACHED, inside, _left_open, "FailingNodesOpen"),
    )
    changes = (
        sorted((node, s.change) for node, s in statuses.items() if s.change) if preview else []
    )
    degraded = _any(ConditionType.DEGRADED, inside, degradation, "NodesNeedAttention")
    summary = next((a.type.value for a in alarms if a.holds and not preview), ready.reason)
    summary = summary if ready.holds else ready.reason
    return PoolStatus(
        observed_generation=pool.generation,
        summary=summary,
        headline=_headline(summary, halt, degraded),
        conditions=(ready, *alarms, degraded, *(() if ready.holds else (stalled,))),
        available=quiet + sum(s.available and s.state is State.READY for s in inside.values()),
        repairing=sum(status.repairing for status in inside.values()),
        retired=sum(status.retired for status in inside.values()),
        held=sum(status.held for status in inside.values()),
        nodes=members,
        ready=quiet + states[State.READY],
        pending=states[State.PENDING],
        refused=states[State.REFUSED],
        suspect=states[State.SUSPECT],
        drifted=states[State.DRIFTED],
        gpus=quiet_gpus + sum(status.gpus_in_service for status in inside.values()),
        tests_overdue=sum(status.test_overdue for status in statuses.values()),
        problems=_problems(inside),
        rollout=None if preview else rollout_of(statuses),
        preview=tuple(changes) if preview else None,
    )


def _unguarded(status: MemberStatus) -> str:
    withheld = "the dedicated taint is withheld, so any pod can land there"
    return f"{withheld}: {status.lockout}" if status.unguarded else ""


def _eviction_blocked(status: MemberStatus) -> str:
    return status.waits_for(WaitReason.EVICTION_BLOCKED)


def _left_open(status: MemberStatus) -> str:
    return status.waits_for(WaitReason.RISK_LIMIT) and f"{status.reason}; {status.next_step}"


def degradation(status: MemberStatus) -> str:
    failing = (
        status.troubled or (status.retired and not status.attended) or status.state is State.REFUSED
    )
    stuck = status.overdue or status.reason in _STUCK
    return f"{status.state} ({status.reason})" if failing or stuck else ""


def _headline(summary: str, halt: Halt | None, degraded: Condition) -> str:
    if summary == ConditionType.EVICTION_HALTED and halt and halt.reason == "Paused":
        return "Paused"
    return degraded.type.value if summary == "Ready" and degraded.holds else summary


def _ready(preview: bool, members: int, statuses: Iterable[MemberStatus]) -> Condition:
    if members:
        reason, message = "Ready", "the spec is in force"
    else:
        reasons = Counter(status.reason for status in statuses)
        counts = [f"{reasons[why]} {words}" for why, words in _WHY_NOT.items() if reasons[why]]
        reason = "NoMembers"
        message = f"no node is a member: {', '.join(counts) or 'the cluster has no nodes'}"
    if preview:
        reason, message = "Preview", "nothing is changed in Preview" if members else message
    return Condition(ConditionType.READY, True, reason, message)


def _any(
    kind: ConditionType,
    statuses: Mapping[str, MemberStatus],
    trouble: Callable[[MemberStatus], str],
    reason: str,
) -> Condition:
    nodes = [node for node, status in statuses.items() if trouble(status)]
    if not nodes:
        return Condition(kind, False, "None")
    first = min(nodes)
    where = first if len(nodes) == 1 else f"{first} and {len(nodes) - 1} more"
    return Condition(kind, True, reason, f"on {where}: {trouble(statuses[first])}")


def _problems(statuses: Mapping[str, MemberStatus]) -> tuple[Problem, ...]:
    troubled = (
        (_WORST_FIRST.index(status.state), node)
        for node, status in statuses.items()
        if status.conflict or (status.reason and not _only_waits_its_turn(status))
    )
    return tuple(
        _problem(node, _WORST_FIRST[rank], statuses[node])
        for rank, node in nsmallest(MAX_PROBLEMS, troubled)
    )


def _only_waits_its_turn(status: MemberStatus) -> bool:
    """A rollout's healthy nodes would crowd out the others, and `rollout` counts them."""
    in_line = status.wait is not None and status.wait.reason is WaitReason.REPAIR_SLOT
    return in_line and status.available and bool(status.remedy)


def _problem(node: str, state: State, status: MemberStatus) -> Problem:
    if not status.reason:
        return Problem(node, state, ConditionType.CONFLICT.value, status.conflict)
    wait = wait_to_json(status.wait, node) | {"message": status.next_step} if status.wait else None
    return Problem(node, state, str(status.reason), status.explanation, wait)


class Readiness(NamedTuple):
    """The optional Node condition, for remediation tools."""

    status: str  # empty for a node that is in no pool
    reason: str = ""
    message: str = ""


def readiness(memberships: Mapping[str, MemberStatus]) -> Readiness:
    """False only for a node that is broken now, because a tool may reboot it for that."""
    troubled = [(p, s) for p, s in sorted(memberships.items()) if s.state is not State.READY]
    if not troubled:
        return Readiness("True", "Verified", "it is Ready") if memberships else Readiness("")
    pool, status = next(((p, s) for p, s in troubled if s.broken), troubled[0])
    return Readiness(
        "False" if status.broken else "Unknown", status.reason, f"pool {pool}: {status.message}"
    )
