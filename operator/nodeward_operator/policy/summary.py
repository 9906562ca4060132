"""Sums standings up: a pool's status from its nodes, and a Node's condition from its pools."""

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
from nodeward_operator.policy.budget import Halt
from nodeward_operator.policy.decision import Standing

PROGRESSING = "Progressing"

_WORST_FIRST = (State.DRIFTED, State.SUSPECT, State.REFUSED, State.READY, State.PENDING)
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
    conditions = (ready, *status.conditions[1:], _instead(ready, ConditionType.RECONCILING))
    return replace(status, summary=PROGRESSING, headline=PROGRESSING, conditions=conditions)


def _instead(ready: Condition, kind: ConditionType) -> Condition:
    return replace(ready, type=kind, holds=True)


def summarise(pool: Pool, standings: Mapping[str, Standing], halt: Halt | None) -> PoolStatus:
    # Most of a large pool has nothing to report, and is only counted: a fault waits meanwhile.
    quiet, quiet_gpus, inside = 0, 0, {}
    for node, each in standings.items():
        if each.available and not (
            each.reason or each.conflict or each.repair_blocked or each.change
        ):
            quiet += 1
            quiet_gpus += each.gpus
        elif each.state:
            inside[node] = each
    states = Counter(standing.state for standing in inside.values())
    members = quiet + sum(standing.member for standing in inside.values())
    preview = pool.spec.mode == "Preview"
    ready = _ready(preview, members, standings.values())
    alarms = (
        Condition(ConditionType.EVICTION_HALTED, bool(halt), *(halt or ("WithinBudget", ""))),
        _any(ConditionType.EVICTION_BLOCKED, inside, lambda s: s.eviction_blocked, "PodsRemain"),
        _any(ConditionType.REPAIR_BLOCKED, inside, lambda s: s.repair_blocked, "RepairLockedOut"),
        _any(ConditionType.CONFLICT, inside, lambda s: s.conflict, "MarkContested"),
    )
    changes = (
        sorted((node, s.change) for node, s in standings.items() if s.change) if preview else []
    )
    degraded = _any(ConditionType.DEGRADED, inside, _degradation, "NodesNeedAttention")
    summary = next((a.type.value for a in alarms if a.holds and not preview), ready.reason)
    return PoolStatus(
        observed_generation=pool.generation,
        summary=summary,
        headline=_headline(summary, halt, degraded),
        conditions=(ready, *alarms, degraded),
        available=quiet + sum(s.available and s.state is State.READY for s in inside.values()),
        repairing=sum(standing.repairing for standing in inside.values()),
        retired=sum(standing.retired for standing in inside.values()),
        held=sum(standing.held for standing in inside.values()),
        nodes=members,
        ready=quiet + states[State.READY],
        pending=states[State.PENDING],
        refused=states[State.REFUSED],
        suspect=states[State.SUSPECT],
        drifted=states[State.DRIFTED],
        gpus=quiet_gpus + sum(s.gpus for s in inside.values() if s.state is State.READY),
        problems=_problems(inside),
        preview=tuple(changes) if preview else None,
    )


def _degradation(standing: Standing) -> str:
    failing = standing.closed or standing.retired or standing.state is State.REFUSED
    stuck = standing.overdue or standing.reason in (Reason.PATCH_FAILED, Reason.LEFTOVER_TAINT)
    return f"{standing.state} ({standing.reason})" if failing or stuck else ""


def _headline(summary: str, halt: Halt | None, degraded: Condition) -> str:
    if summary == ConditionType.EVICTION_HALTED and halt and halt.reason == "Paused":
        return "Paused"
    return degraded.type.value if summary == "Ready" and degraded.holds else summary


def _ready(preview: bool, members: int, standings: Iterable[Standing]) -> Condition:
    if members:
        reason, message = "Ready", "the spec is in force"
    else:
        reasons = Counter(standing.reason for standing in standings)
        counts = [f"{reasons[why]} {words}" for why, words in _WHY_NOT.items() if reasons[why]]
        reason = "NoMembers"
        message = f"no node is a member: {', '.join(counts) or 'the cluster has no nodes'}"
    if preview:
        reason, message = "Preview", "nothing is changed in Preview" if members else message
    return Condition(ConditionType.READY, True, reason, message)


def _any(
    kind: ConditionType,
    standings: Mapping[str, Standing],
    trouble: Callable[[Standing], str],
    reason: str,
) -> Condition:
    nodes = [node for node, standing in standings.items() if trouble(standing)]
    if not nodes:
        return Condition(kind, False, "None")
    first = min(nodes)
    where = first if len(nodes) == 1 else f"{first} and {len(nodes) - 1} more"
    return Condition(kind, True, reason, f"on {where}: {trouble(standings[first])}")


def _problems(standings: Mapping[str, Standing]) -> tuple[Problem, ...]:
    troubled = (
        (_WORST_FIRST.index(standing.state), node)
        for node, standing in standings.items()
        if standing.reason or standing.conflict
    )
    return tuple(
        _problem(node, _WORST_FIRST[rank], standings[node])
        for rank, node in nsmallest(MAX_PROBLEMS, troubled)
    )


def _problem(node: str, state: State, standing: Standing) -> Problem:
    if not standing.reason:
        return Problem(node, state, ConditionType.CONFLICT.value, standing.conflict)
    message = "; ".join(filter(None, (standing.explanation, standing.eviction_blocked)))
    return Problem(node, state, str(standing.reason), message)


class Readiness(NamedTuple):
    """The optional Node condition, for remediation tools."""

    status: str  # empty for a node that is in no pool
    reason: str = ""
    message: str = ""


def readiness(memberships: Mapping[str, Standing]) -> Readiness:
    """False only for a node that is broken now, because a tool may reboot it for that."""
    troubled = [(p, s) for p, s in sorted(memberships.items()) if s.state is not State.READY]
    if not troubled:
        return Readiness("True", "Verified", "it is Ready") if memberships else Readiness("")
    pool, standing = next(((p, s) for p, s in troubled if s.broken), troubled[0])
    status = "False" if standing.broken else "Unknown"
    return Readiness(status, standing.reason, f"pool {pool}: {standing.message}")
