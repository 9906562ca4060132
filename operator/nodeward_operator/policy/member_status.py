"""Builds a node's entry in each pool's status, from its phase and that pool's checks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from nodeward_api.checks import BURN_IN, Check, Harm, Status, gravity
from nodeward_api.pool import Pool
from nodeward_api.record import Entry
from nodeward_api.status import Phase, Reason, State
from nodeward_api.units import format_time
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy.attention import attended_by
from nodeward_operator.policy.burn_in import is_untested
from nodeward_operator.policy.checks import waiver_of
from nodeward_operator.policy.evidence import STALE_AFTER, Evidence
from nodeward_operator.policy.installers import Advice, dedicated_taints
from nodeward_operator.policy.lifecycle.state import Lifecycle
from nodeward_operator.policy.marks import Settlement
from nodeward_operator.policy.membership import Membership
from nodeward_operator.policy.messages import wait_message, what_is_closed
from nodeward_operator.policy.proof import is_proven
from nodeward_operator.policy.retest import is_overdue, trouble
from nodeward_operator.policy.world import World

_BLOCKS_REPAIR = (
    WaitReason.HAND_OFF_BLOCKED,
    WaitReason.REPLACE_BLOCKED,
    WaitReason.REPLACE_OVERDUE,
    WaitReason.REPLACEMENT_LIMIT,
    WaitReason.TEST_BLOCKED,
    WaitReason.ROLLOUT_STOPPED,
)
_WORKED_ON = (Phase.REPAIRING, Phase.REPLACING, Phase.RETIRED)


@dataclass(frozen=True, slots=True)
class MemberStatus:
    """One node's result in one pool. With no state, the node is outside the pool for `reason`."""

    state: State | None
    reason: str = ""
    message: str = ""
    wait: Wait | None = None  # the node's own
    next_step: str = ""  # that wait in words
    member: bool = False
    gpus: int = 0
    open_gpus: int = 0  # those that stay in service beside a closed one
    conflict: str = ""
    lockout: Advice | None = None  # an installer cannot reach the node
    unguarded: bool = False  # so the pool's dedicated taint is withheld
    leftover: Advice | None = None  # another pool's taint; the fix has NODE for its name
    change: str = ""  # in Preview: what Enforce would do
    available: bool = False  # Ready, and able to take a pod
    held: bool = False
    overdue: bool = False  # its report should have come by now
    broken: bool = False  # it fails now, in a way that a remediation tool may act on
    repairing: bool = False
    retired: bool = False
    test_overdue: bool = False
    rollout: int = 0  # the last that covers it
    remedy: str = ""  # that this rollout has yet to finish on it
    attended: bool = False  # whatever keeps it out of service needs nobody now

    @property
    def explanation(self) -> str:
        return "; ".join(part for part in (self.message, self.next_step) if part)

    @property
    def repair_blocked(self) -> str:
        if self.wait and self.wait.reason in _BLOCKS_REPAIR:
            return self.next_step
        return str(self.lockout or "")

    @property
    def gpus_in_service(self) -> int:
        return self.open_gpus or (self.gpus if self.state is State.READY else 0)

    @property
    def troubled(self) -> bool:
        return self.state is not None and self.state.troubled

    def waits_for(self, reason: WaitReason) -> str:
        """Its wait in words, if it has this reason."""
        return self.next_step if self.wait and self.wait.reason is reason else ""


def next_entry(member: Membership, life: Lifecycle) -> Entry:
    """The member's state, which is read off the node's phase and this pool's checks."""
    record, spec = life.record, member.spec
    old = record.pools.get(member.pool.name)
    faults = [fault for key, fault in record.faults.items() if key in member.results]
    worked_on = old and old.state.troubled and record.phase in _WORKED_ON
    if not member.admitted:
        state = State.REFUSED if member.failures else State.PENDING
    elif not (faults or member.failures or member.down or worked_on or life.awaits_checks(member)):
        state = State.READY
    elif life.closed and old and old.state is State.DRIFTED:
        state = State.DRIFTED
    else:
        lasted = any(fault.lasted and fault.harm is not Harm.RISK for fault in faults)
        state = State.DRIFTED if lasted and life.closed else State.SUSPECT
    return _entry(
        state,
        old.since if old and old.state is state else int(life.now),
        spec.on_delete == "Retain",
        spec.on_drift.exclusive,
        member.joined if state.troubled else 0,
    )


_entry = lru_cache(maxsize=1024)(Entry)  # most nodes of a pool were admitted in the same seconds


def describe(
    member: Membership,
    state: State,
    life: Lifecycle,
    *,
    taint_problem: tuple[Reason, Advice] | None,
    conflict: str,
    lockout: Advice | None,
    unguarded: bool,
) -> MemberStatus:
    evidence, record = life.evidence, life.record
    node, wait = evidence.node, record.wait
    gpus = record.proof.gpus if evidence.gpus is None else evidence.gpus
    troubles = (wait, taint_problem, conflict, lockout, member.finding, evidence.waivers)
    test = member.spec.burn_in
    test_overdue = test is not None and member.admitted and is_overdue(record, test, life.now)
    if state is State.READY and not (
        any(troubles)
        or life.closed
        or node.cordoned
        or node.not_ready
        or (test and trouble(record))
    ):
        return _in_service(gpus, test_overdue, record.rollout)
    reason, message = _why(member, state, life)
    if state.troubled and (closed := what_is_closed(record)):
        message = f"{message}; {closed}"
    if state is State.READY and taint_problem and not reason:
        reason, message = (
            taint_problem[0],
            str(taint_problem[1]).replace(" NODE ", f" {node.name} "),
        )
    if not reason or (record.phase is Phase.IN_SERVICE and not member.admitted):
        wait = None
    next_step = wait_message(wait, node.name) if wait else ""
    repair = record.repair
    repairing = repair is not None and bool(repair.slot or repair.request or repair.tried)
    return MemberStatus(
        state,
        reason,
        message,
        wait,
        next_step,
        member=True,
        gpus=gpus,
        open_gpus=max(gpus - len(record.closed_gpus), 0) if record.closed_gpus else 0,
        conflict=conflict,
        lockout=lockout,
        unguarded=unguarded,
        leftover=taint_problem[1] if taint_problem and reason == Reason.LEFTOVER_TAINT else None,
        available=state is State.READY
        and not (life.closed or node.cordoned_by_others or node.not_ready or taint_problem),
        held=life.held,
        overdue=_is_overdue(member, evidence, life.now),
        broken=not (repairing or record.retired or record.closed_gpus) and _is_broken(member, life),
        repairing=repairing and not record.retired,
        retired=bool(record.retired),
        test_overdue=test_overdue,
        rollout=record.rollout,
        remedy=repair.remedy if repair and repair.manual else "",
        attended=attended_by(record, held=life.held) is not None,
    )


@lru_cache(maxsize=64)
def _in_service(gpus: int, overdue: bool, rollout: int) -> MemberStatus:
    """The status of a Ready node with nothing to report, which nearly all nodes share."""
    return MemberStatus(
        State.READY, member=True, gpus=gpus, available=True, test_overdue=overdue, rollout=rollout
    )


def undecided(member: Membership, why: Check, evidence: Evidence, now: float) -> MemberStatus:
    """The status of a node that is not known to be a member."""
    overdue = _is_overdue(member, evidence, now)
    return MemberStatus(State.PENDING, *_in_words(why), overdue=overdue)


def as_preview(status: MemberStatus, change: str) -> MemberStatus:
    return replace(status, change=change, wait=None, next_step="")


def taint_problems(
    world: World,
    evidence: Evidence,
    candidates: Collection[Membership],
    taints: Settlement,
    startup_keys: set[str],
) -> Iterator[tuple[Reason, Advice]]:
    """Taints that keep pods off a Ready node, though none of its pools wants them."""
    node = evidence.node
    for taint in node.taints:
        if taint.id in taints.marks or taint.id not in taints.values:
            continue
        if taint.key in startup_keys:
            keeps = f"it keeps the startup taint {taint.key}"
            yield Reason.STARTUP_TAINT, Advice(keeps, "every pool that lists it has to admit it")
        elif taint.effect == "NoSchedule":
            if any(each.member and taint in dedicated_taints(each.spec) for each in candidates):
                continue  # that pool is in Preview, and will adopt it
            for name, pool in world.pools.items():
                if not isinstance(pool, Pool) or name in world.previews:
                    continue
                if taint in dedicated_taints(pool.spec):
                    problem = (
                        f"it has the taint {taint} of pool {name}, which it is no member of, and "
                        "nodeward removes only taints that it set"
                    )
                    fix = f'if that is left over, run "kubectl taint node NODE {taint}-"'
                    yield Reason.LEFTOVER_TAINT, Advice(problem, fix)


def _in_words(check: Check) -> tuple[str, str]:
    """A result as a reason and a message."""
    message = check.message or f"{check.name} is {check.status}"
    return check.reason or f"Check{check.status}", "; ".join(filter(None, (message, check.hint)))


def _why(member: Membership, state: State, life: Lifecycle) -> tuple[str, str]:
    record, repair, failures = life.record, life.record.repair, member.failures
    finding = member.finding
    if len(failures) > 1:
        finding = failures[
            max(failures, key=lambda k: (gravity(failures[k]), is_proven(k, member, life.evidence)))
        ]
    reason, message = _in_words(finding) if finding else ("", "")
    if record.retired:
        return Reason.RETIRED, "; ".join(
            filter(None, (f"it is retired: {record.retired}", message))
        )
    if finding:
        return reason, message
    if state is not State.READY:
        return Reason.RECOVERING, "the node passes again"
    if life.held:
        return Reason.HELD, "the node is closed to new pods"
    if is_untested(record.burn_in):
        return Reason.BURN_IN_PENDING, "another pool asks for a burn-in"
    if repair and repair.manual:
        why = repair.reason and f" ({repair.reason})"
        return Reason.REPAIRING, f"{repair.remedy} was asked for by hand{why}"
    if repair and (repair.slot or repair.tried):
        checks = ", ".join(sorted({key.partition(":")[0] for key in record.faults}))
        cause = f"{checks} fails" if checks else "a check failed"
        return Reason.REPAIRING, f"it is being repaired, as {cause} in pool {repair.pool}"
    if life.closed and life.keeps_its_cordon:
        return Reason.NEIGHBOUR, "the node passes again, and keeps its cordon"
    if member.spec.burn_in and (of_the_retest := trouble(record)):
        return of_the_retest
    waived = "; ".join(_waivers(member, life.evidence))
    return (Reason.WAIVED, waived) if waived else ("", "")


def _waivers(member: Membership, evidence: Evidence) -> Iterator[str]:
    for result in member.results.values():
        for each in result.findings if result.reason == Reason.WAIVED else ():
            if each.status is Status.FAIL and (waiver := waiver_of(each, evidence)):
                why = f" ({waiver.why})" if waiver.why else ""
                until = format_time(waiver.until)
                yield f"{each.reason} is waived until {until}{why}: {each.message}"


def _is_overdue(member: Membership, evidence: Evidence, now: float) -> bool:
    if evidence.missing is None or not member.spec.needs_report:
        return False
    stale = evidence.missing.reason == Reason.STALE_REPORT
    return stale or now >= evidence.node.created + STALE_AFTER


def _is_broken(member: Membership, life: Lifecycle) -> bool:
    """False for a pool edit, a Risk, and the wait that follows a reboot or an upgrade."""
    harmful = [k for k, c in member.failures.items() if k != BURN_IN and c.harm is not Harm.RISK]
    if not member.admitted:
        return bool(harmful)
    wait = member.spec.on_drift.after_restart if life.record.restarted else 0
    faults = (life.record.faults[key] for key in harmful if is_proven(key, member, life.evidence))
    return any(not wait or life.now >= (each.since or life.now) + wait for each in faults)
