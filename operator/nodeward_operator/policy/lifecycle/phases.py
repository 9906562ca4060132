"""Chooses the node's next phase and its wait."""

from dataclasses import replace

from nodeward_api.checks import BURN_IN, Harm
from nodeward_api.pool import Action, Pool
from nodeward_api.record import Record
from nodeward_api.repair import RETIRE, BurnInState, Slot
from nodeward_api.status import Phase
from nodeward_api.stored import NEVER
from nodeward_api.wait import Wait, WaitFor, WaitReason
from nodeward_operator.policy import (
    burn_in,
    events,
    faults,
    remedy,
    waits,
)
from nodeward_operator.policy.lifecycle.closing import (
    close_for_risk,
    close_only_gpus,
    must_be_closed,
)
from nodeward_operator.policy.lifecycle.draining import drain, stop_draining
from nodeward_operator.policy.lifecycle.gate import gate, wait_for_a_neighbour
from nodeward_operator.policy.lifecycle.repairing import (
    await_the_answer,
    await_the_new_node,
    choose_step,
    end_the_repair_if_it_helped,
    phase_of,
    request_remedy,
    retire,
)
from nodeward_operator.policy.lifecycle.state import UNDECIDED, Lifecycle
from nodeward_operator.policy.membership import admit
from nodeward_operator.policy.messages import LEAVE_THE_GPUS
from nodeward_operator.policy.repair import NextStep, Retire, Work
from nodeward_operator.policy.retest import Retester
from nodeward_operator.policy.settings import Merger
from nodeward_operator.policy.world import TaskState

_OF_THE_TEST = (WaitReason.TEST_BLOCKED, WaitReason.TEST_FAILED, WaitReason.TEST_UNPROVEN)


def run(life: Lifecycle) -> None:
    evidence, pools, now = life.evidence, life.pools, life.now
    if life.record.task is None or (life.task and life.task.name != life.record.task.name):
        life.task = None
    since = life.world.watching_since
    record, ended = remedy.follow(life.record, evidence, pools, life.task, since, now)
    retester = Retester(life.world, evidence, pools, life.budget, now)
    record = retester.follow(record, life.task)
    record, new_cards = burn_in.for_new_cards(record, evidence, pools, now)
    tested = burn_in.run(record, evidence, pools, life.budget, life.task, now)
    admit(pools, evidence, now)
    life.tracked = faults.track(tested.record, evidence, pools, now)
    life.record = record = faults.after_a_halt(life.tracked.record, now)
    life.news += (*ended, *new_cards, *tested.events, *life.tracked.events)
    life.needs_budget = tested.needs_others
    life.wake(min(tested.wake_at, life.tracked.wake_at))
    if record.faults or record.repair or record.retired or burn_in.is_untested(record.burn_in):
        life.settings = Merger(record, evidence, pools, since, now, life.can_taint).merge()
        for wait in life.settings.timers:
            life.ask_for_a_report(wait.until)
    _enter(life, *_next(life))
    if record is not life.tracked.record and life.record.wait == life.evidence.record.wait:
        life.record = replace(life.record, faults=life.tracked.record.faults)  # still halted
    life.record = retester.next(life.record)
    life.place = life.place or retester.place
    life.news += retester.events
    life.needs_budget |= retester.needs_others
    life.needs_demand |= retester.needs_demand
    life.wake(retester.wake_at)
    _forget_a_task_that_is_gone(life)


def _next(life: Lifecycle) -> tuple[Phase, Wait | None]:
    old, life.record = life.record, _with_no_closed_gpus(life.record)
    repair = life.record.repair
    if life.record.retired and not (repair and repair.request):
        return _while_retired(life)
    if repair and repair.request and repair.request.sent:
        return Phase.REPLACING, await_the_new_node(life, repair.request.sent, repair.since)

    end_the_repair_if_it_helped(life)
    whole = must_be_closed(life)
    life.closed = whole or any(f.harm is not Harm.RISK for f in life.record.faults.values())
    left_open = None if life.closed else close_for_risk(life)
    step = choose_step(life)
    work = step if isinstance(step, Work) else None
    close_only_gpus(life, old, work, whole=whole)
    if life.record.closed_gpus:
        return Phase.IN_SERVICE, _beside_closed_gpus(life, step)
    wait = drain(life, work)
    if (repair := life.record.repair) and repair.request:
        return phase_of(repair), await_the_answer(life, repair, repair.request, work, wait)
    if isinstance(step, Retire):
        if (wait := gate(life, life.repair_pools)) is None:
            return retire(life, step.why)
    elif work and work.remedy != BURN_IN and wait is None:
        wait = request_remedy(life, work)

    repair = life.record.repair
    if repair and wait is UNDECIDED:
        life.slot, life.pausing = life.slot or repair.slot, bool(repair.paused_since)
    life.closed |= life.slot is not None
    if repair and (repair.request or life.pausing):
        return phase_of(repair), wait
    wait = wait or _timer(life, step) or (step if isinstance(step, Wait) else None)
    if life.closed:
        wait = wait or _idle_wait(life)
        known = (life.evidence.record.wait or wait) if wait is UNDECIDED else wait
        return _closed_phase(life, work, known), wait
    if any(each.admitted for each in life.pools.members.values()) or not life.pools.members:
        return Phase.IN_SERVICE, wait or left_open
    return Phase.TESTING, Wait(WaitReason.ADMISSION)


def _while_retired(life: Lifecycle) -> tuple[Phase, Wait]:
    """A node that a person has retired is emptied. One that repair gave up on only drifts."""
    life.closed, record, settings = True, life.record, life.settings.repair
    if not record.retired_by_hand:
        drain(life, None)
        return Phase.RETIRED, Wait(WaitReason.RETIRED)
    life.record, life.needs_pods = replace(record, repair=None), True
    if life.pods is None:
        return (Phase.CLOSED if record.in_service else record.phase), UNDECIDED
    if not any(pod.drainable for pod in life.pods):
        wait = stop_draining(life, None)
    elif settings is None:
        wait = stop_draining(
            life, Wait(WaitReason.NOT_IN_FORCE, pool=min(record.pools, default=""))
        )
    else:
        wait = drain(life, Work(RETIRE, settings, None))
    if wait is None:
        return Phase.RETIRED, Wait(WaitReason.EMPTIED)
    return (Phase.DRAINING if life.record.drain and life.record.drain.since else Phase.CLOSED), wait


def _beside_closed_gpus(life: Lifecycle, step: NextStep) -> Wait:
    life.needs_pods = True  # to see that the rules hold
    wait = drain(life, None) or _timer(life, step)
    if wait and wait.then in (Action.EVICT, Action.DRAIN):
        return replace(wait, then=LEAVE_THE_GPUS)
    if isinstance(step, Work):
        wait = wait or gate(life, life.repair_pools)
    if wait is None and not life.tracked.failures and life.tracked.recovers_at:
        return Wait(WaitReason.RECOVERY, int(life.tracked.recovers_at))
    return wait or Wait(WaitReason.GPUS_CLOSED)


def _timer(life: Lifecycle, step: NextStep) -> Wait | None:
    """The first timer that runs, unless the gate would stop what follows it anyway."""
    repair = step if isinstance(step, Wait) and step.reason.kind is not WaitFor.PERSON else None
    timers = [each for each in (life.settings.next_drift, repair) if each]
    if not timers:
        return None
    concerned = [life.world.pools.get(each.pool) for each in timers]
    shut = gate(life, (pool for pool in concerned if isinstance(pool, Pool)))
    if shut is UNDECIDED and (old := life.record.wait) and old.reason is WaitReason.HALTED:
        return old
    first = min(timers, key=lambda each: (each.then == Action.QUARANTINE, each.until))
    return first if shut is None or shut is UNDECIDED else shut


def _idle_wait(life: Lifecycle) -> Wait:
    if life.held:
        return waits.for_hold(life.evidence.node)
    if wait := wait_for_a_neighbour(life):
        return wait
    sound = burn_in.is_sound(life.record.burn_in, life.budget)
    arguments = (life.record, life.evidence, life.pools, life.tracked, life.settings.drift)
    return waits.while_idle(*arguments, test_is_sound=sound)


def _closed_phase(life: Lifecycle, work: Work | None, wait: Wait) -> Phase:
    record, drift = life.record, life.settings.drift
    emptying = drift and drift.evicts and wait.reason.kind is not WaitFor.PERSON
    if record.drain and record.drain.since and (work or emptying):
        return Phase.DRAINING
    checking = wait.reason.kind in (WaitFor.TIMER, WaitFor.REPORT)
    if (repair := record.repair) and repair.tried and checking:
        if wait.reason is not WaitReason.RECOVERY:
            life.slot = repair.slot  # until it is known whether the remedy has helped
        return Phase.TESTING
    tested = wait.reason.kind is WaitFor.TEST or wait.reason in _OF_THE_TEST
    return Phase.TESTING if tested else Phase.CLOSED


def _enter(life: Lifecycle, phase: Phase, wait: Wait | None) -> None:
    record, old = life.record, life.evidence.record
    if wait is UNDECIDED and old.wait:
        wait = old.wait
    elif wait:
        same_kind = old.wait is not None and old.wait.reason.kind is wait.reason.kind
        since = old.wait.since if old.wait and same_kind else int(life.now)
        wait = replace(wait, since=since, until=wait.until if wait.until < NEVER else 0)
        if old.wait is None or old.wait.reason is not wait.reason:
            life.news.append(events.Waiting(wait))
    if wait:
        life.wake(wait.until)
        life.needs_budget |= wait.reason.kind in (WaitFor.SLOT, WaitFor.HALT) and not life.place
    if (repair := record.repair) and not repair.request:
        stops_a_rollout = repair.slot is Slot.PLANNED and repair.tried and not life.held
        slot = Slot.PLANNED if stops_a_rollout else life.slot
        paused = repair.paused_since if life.pausing else 0
        record = replace(record, repair=replace(repair, slot=slot, paused_since=paused))
    if phase is Phase.IN_SERVICE and record.restarted:
        record = replace(record, restarted=False)
    if phase is Phase.IN_SERVICE and not record.closed_gpus and (record.drain or record.holders):
        record = replace(record, drain=None, holders={})
    same = phase is record.phase and bool(record.closed_gpus) == bool(old.closed_gpus)
    if not (same and record.since) or wait != record.wait:
        since = record.since if same and record.since else int(life.now)
        record = replace(record, phase=phase, since=since, wait=wait)
    life.record = record


def _forget_a_task_that_is_gone(life: Lifecycle) -> None:
    record, task = life.record, life.task
    gone = record.task and task and (task.name, task.state) == (record.task.name, TaskState.GONE)
    if gone and not wants_task(record):
        life.record = replace(record, task=None)


def wants_task(record: Record) -> bool:
    """True while the record's task is to exist."""
    if record.task and record.task.kind == burn_in.POD_TEMPLATE:
        return any(t and t.state is BurnInState.RUNNING for t in (record.burn_in, record.retest))
    request = record.repair.request if record.repair else None
    current = request is not None and record.task is not None and request.id == record.task.name
    return current and request is not None and not request.withdrawn


def _with_no_closed_gpus(record: Record) -> Record:
    """Each step decides anew what is closed."""
    decided = record.closed_gpus or record.whole_node
    return replace(record, closed_gpus={}, whole_node=None) if decided else record
