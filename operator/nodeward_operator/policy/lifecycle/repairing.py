"""Draining to Repairing, and on to Testing, Replacing or Retired."""

from dataclasses import replace

from nodeward_api.checks import BURN_IN, Remedy
from nodeward_api.record import Repair, Request
from nodeward_api.repair import HAND_OFF, REPLACE, Provider, Slot
from nodeward_api.status import Phase
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy import (
    burn_in,
    events,
    remedy,
    replacement,
)
from nodeward_operator.policy.drain import naming
from nodeward_operator.policy.lifecycle.draining import stop_draining
from nodeward_operator.policy.lifecycle.gate import fresh_report, gate
from nodeward_operator.policy.lifecycle.state import UNDECIDED, Lifecycle
from nodeward_operator.policy.messages import Retirement, retirement
from nodeward_operator.policy.operands import operand_pods
from nodeward_operator.policy.repair import NextStep, Retire, Work, next_step, with_step

PAUSE_TIMEOUT = 300  # for GPU Operator's pods to go; the agent then says whether one is in the way
ANSWER_TIMEOUT = 300  # a request that the agent has not taken up by then is withdrawn


def choose_step(life: Lifecycle) -> NextStep:
    record, settings, repair = life.record, life.settings.repair, life.record.repair
    if record.retired:
        return None  # its request is being withdrawn
    if settings is None or not (life.closed or (repair and repair.manual)):
        if repair and (repair.request or (repair.pool in life.pools.frozen and life.closed)):
            return Wait(WaitReason.NOT_IN_FORCE, pool=repair.pool)
        life.record = replace(record, repair=None) if repair else record
        return None
    member = life.pools.members[settings.pool.name]
    if repair and repair.tried and member.unknown and member.unknown.name != BURN_IN:
        due = remedy.back_by(repair.since, member.spec, life.world.watching_since)
        life.wake(due)
        if life.now >= due and not member.failures:
            return Retire(retirement(Retirement.NOT_BACK, repair.tried))
    sound = burn_in.is_sound(record.burn_in, life.budget)
    step = next_step(record, settings, life.evidence.report, life.now, tested=sound)
    if isinstance(step, Work) and step.remedy == REPLACE:
        life.needs_budget = True
        arguments = (life.evidence.node, record, life.world, life.budget, life.locked, life.now)
        if obstacle := replacement.obstacle(settings.pool, *arguments):
            step = replace(obstacle, then=REPLACE)
    repair = with_step(repair, step, settings.pool.name, life.evidence.node.boot_id, life.now)
    life.record = replace(record, repair=repair)
    return step


def request_remedy(life: Lifecycle, work: Work) -> Wait:
    repair = life.record.repair
    assert repair  # or there would be no work
    life.slot, life.pausing = work.slot, bool(repair.paused_since)
    if life.record.task or not life.evidence.node.closed:
        return UNDECIDED
    if wait := fresh_report(life, work):
        life.slot = work.slot if life.pausing or work.slot is Slot.PLANNED else None
        return wait
    if work.remedy == Remedy.RESET_GPU:
        repair = replace(repair, paused_since=repair.paused_since or int(life.now))
        life.record, life.pausing = replace(life.record, repair=repair), True
        operands, ends = operand_pods(life.pods or ()), repair.paused_since + PAUSE_TIMEOUT
        if operands and life.now < ends:
            return naming(Wait(WaitReason.OPERANDS, ends, then=work.remedy), operands)
    life.record, request = remedy.request(life.record, repair, work, life.evidence, life.now)
    life.news.append(events.RemedyRequested(work.remedy, request))
    assert life.record.repair
    return await_the_answer(life, life.record.repair, request, work, None)


def await_the_answer(
    life: Lifecycle, repair: Repair, request: Request, work: Work | None, obstacle: Wait | None
) -> Wait:
    """Withdraws a request that would no longer be made. The node stays closed either way."""
    due = remedy.answer_by(request, repair, life.pools, life.world.watching_since)
    answer = life.evidence.report.repair if life.evidence.report else None
    running = answer is not None and answer.id == request.id
    if repair.remedy == REPLACE:
        return _ask_the_provider(life, repair, request, work, obstacle)
    if repair.remedy == HAND_OFF:
        # The remediator marks, cordons and reboots the node: none is a cause to withdraw.
        pools, reason = life.repair_pools, WaitReason.HAND_OFF
        wanted, obstacle = bool(pools), gate(life, pools, cordon_stops=False, marks_stop=False)
    else:
        lapses, reason = request.since + ANSWER_TIMEOUT, WaitReason.REQUESTED
        same = work is not None and remedy.is_for(request, repair, work, life.evidence)
        wanted = same and (running or life.now < lapses)
        life.wake(lapses)
    if not (wanted and obstacle in (None, UNDECIDED)):
        request = replace(request, withdrawn=True)
        life.record = replace(life.record, repair=replace(repair, request=request))
    if running:  # the agent looks at the Node once more before it acts
        return Wait(WaitReason.RUNNING, due, then=repair.remedy)
    if repair.remedy != HAND_OFF and (request.withdrawn or obstacle is None):
        life.notice = request.notice
    return Wait(WaitReason.WITHDRAWING if request.withdrawn else reason, due, then=repair.remedy)


def _ask_the_provider(
    life: Lifecycle, repair: Repair, request: Request, work: Work | None, obstacle: Wait | None
) -> Wait:
    spec, task = work and work.settings.spec, life.record.task
    same = work is not None and remedy.is_for(request, repair, work, life.evidence)
    wanted = same and spec and task and spec.replace == task.template
    if request.withdrawn or not (task and wanted and obstacle in (None, UNDECIDED)):
        request = replace(request, withdrawn=True)
        life.record = replace(life.record, repair=replace(repair, request=request))
        return Wait(WaitReason.WITHDRAWING, then=REPLACE)
    provider, stale = Provider(task.template), fresh_report(life, work)
    life.may_replace = obstacle is None and stale is None
    if life.may_replace and replacement.is_counted(life.evidence.node, life.record, life.world):
        life.request_label = replacement.request_label(provider, request)
    if life.request_label:
        life.record = remedy.as_sent(life.record, repair, request, provider, life.now)
        return await_the_new_node(life, provider, int(life.now))
    return stale or Wait(WaitReason.REQUESTED, then=REPLACE)


def await_the_new_node(life: Lifecycle, provider: Provider, since: int) -> Wait:
    life.closed = True
    stop_draining(life, None)
    return replacement.wait_for_provider(provider, since, life.now)


def end_the_repair_if_it_helped(life: Lifecycle) -> None:
    """A node that is worse than before keeps its repair, and with it a rollout's slot."""
    record, members = life.record, life.pools.members.values()
    if (repair := record.repair) is None or repair.request or not repair.tried:
        return
    unanswered = life.evidence.missing or any(map(life.awaits_checks, members))
    worse = not record.faults.keys() <= set(repair.known) or remedy.went_wrong(repair)
    if not (unanswered or worse or burn_in.is_untested(record.burn_in)):
        life.record = replace(record, repair=None)


def retire(life: Lifecycle, why: str) -> tuple[Phase, Wait]:
    repair = life.record.repair
    planned = repair if repair and repair.slot is Slot.PLANNED else None  # it stops the rollout
    life.record = replace(life.record, retired=why, repair=planned)
    return Phase.RETIRED, Wait(WaitReason.RETIRED)


def phase_of(repair: Repair) -> Phase:
    return Phase.REPLACING if repair.remedy == REPLACE else Phase.REPAIRING
