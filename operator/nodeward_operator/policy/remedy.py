"""One attempt at a remedy: the admin's wish for it, its request, and how it ended."""

from dataclasses import replace
from math import ceil

from nodeward_api.checks import Remedy
from nodeward_api.pool import Spec
from nodeward_api.record import Attempt, NodeTask, Record, Repair, Request
from nodeward_api.repair import HAND_OFF, REPLACE, Provider, RepairResult
from nodeward_api.status import Phase
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy.burn_in import due_again
from nodeward_operator.policy.events import Event, RemedyEnded
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.faults import stop_timer
from nodeward_operator.policy.membership import NodePools
from nodeward_operator.policy.repair import Work, gpus_to_reset
from nodeward_operator.policy.replacement import outcome
from nodeward_operator.policy.world import Node, TaskState, TaskStatus

RETURN_SLACK = 1800  # beyond afterRestart, for a node to come back; bare metal boots slowly
RETRY_AFTER = 60  # before a request that could not be made, or was turned down, is made again
_MAX_MESSAGE = 400
_NO_POOL = Spec()
_BLOCKED = {HAND_OFF: WaitReason.HAND_OFF_BLOCKED, REPLACE: WaitReason.REPLACE_BLOCKED}


def request(
    record: Record, repair: Repair, work: Work, evidence: Evidence, now: float
) -> tuple[Record, Request]:
    """The record with a new request, which names the faults that it is for."""
    faults = {key: check.reason for key, check in work.failures.items()}
    name, task = evidence.unique_name("repair", now), record.task
    made = Request(name, int(now), faults, gpus_to_reset(work, evidence.report))
    if work.remedy == HAND_OFF and work.settings.spec and (to := work.settings.spec.hand_off):
        task = NodeTask(name, to.api_version, to.kind, to.namespace, to.name)
    if work.remedy == REPLACE and work.settings.spec:
        task = NodeTask(name, "", REPLACE, "", str(work.settings.spec.replace))
    others = tuple(key for key in record.faults if key not in work.settings.asking)
    known = repair.known if repair.tried or repair.manual else others
    repair = replace(repair, slot=repair.slot or work.slot, request=made, known=known, retry=None)
    return replace(record, repair=repair, task=task), made


def is_for(made: Request, repair: Repair, work: Work, evidence: Evidence) -> bool:
    """True if this is the request that would be made now."""
    faults = {key: check.reason for key, check in work.failures.items()}
    devices = gpus_to_reset(work, evidence.report)
    return (repair.remedy, made.faults, made.devices) == (work.remedy, faults, devices)


def follow(
    record: Record,
    evidence: Evidence,
    pools: NodePools,
    task: TaskStatus | None,
    watching_since: float,
    now: float,
) -> tuple[Record, list[Event]]:
    """Ends the attempt, if it is over. The node is then tested, and has time to pass."""
    repair, boot = record.repair, evidence.node.boot_id
    if repair is None:
        return record, []
    made, attempt = repair.request, None
    if made and (provider := _who_was_asked(record, evidence.node, task)):
        return as_sent(record, repair, made, provider, now), []
    if made:
        due = max(answer_by(made, repair, pools, watching_since), evidence.node.held_until)
        ended = None
        if made.sent:
            ended = outcome(repair, made.sent, evidence.node)
        elif repair.remedy == REPLACE:
            ended = _not_made(made, record, task)
        elif repair.remedy == HAND_OFF:
            ended = _hand_off_result(made, record, evidence, task, overdue=now >= due)
        else:
            ended = _agents_result(made, repair, evidence)
            ended = ended or ((RepairResult.NO_ANSWER, "") if now >= due else None)
        if ended:
            attempt = Attempt(repair.remedy, ended[0], ended[1][:_MAX_MESSAGE])
    elif repair.boot != boot:
        if repair.manual and not repair.tried and repair.remedy == Remedy.REBOOT:
            attempt = Attempt(repair.remedy, RepairResult.SUCCEEDED, "it was rebooted meanwhile")
        record = replace(record, repair=(repair := replace(repair, boot=boot)))
    if attempt is None:
        return record, []
    news: list[Event] = [RemedyEnded(made, attempt)] if made else []
    repair = replace(repair, request=None, paused_since=0, boot=boot)
    if made and attempt.result is RepairResult.WITHDRAWN:
        blocked = _BLOCKED.get(repair.remedy, WaitReason.RETRY_TIMER)
        retry = Wait(blocked, int(now) + RETRY_AFTER, then=repair.remedy, detail=attempt.message)
        return replace(
            record, repair=replace(repair, retry=None if made.withdrawn else retry)
        ), news
    return _after(attempt, made, replace(record, repair=repair), repair, pools, now), news


def _agents_result(
    made: Request, repair: Repair, evidence: Evidence
) -> tuple[RepairResult, str] | None:
    if repair.boot != evidence.node.boot_id:
        return RepairResult.SUCCEEDED, "the node has rebooted"
    answer = evidence.report.repair if evidence.report else None
    if answer and answer.id == made.id and answer.result is not RepairResult.RUNNING:
        return answer.result, answer.message
    return None


def _hand_off_result(
    made: Request, record: Record, evidence: Evidence, task: TaskStatus | None, *, overdue: bool
) -> tuple[RepairResult, str] | None:
    """Its end deletes the request, and only that makes the remediator lift its taint."""
    state, message = (task.state, task.message) if task else (None, "")
    if state is TaskState.FAILED:
        return RepairResult.FAILED, message
    if state is TaskState.SUCCEEDED and not evidence.node.not_ready:  # it says fenced, not healthy
        return RepairResult.SUCCEEDED, message
    if ended := _not_made(made, record, task):
        return ended
    failed_test = record.burn_in is not None and record.burn_in.state.failed
    recovered = evidence.report and not (record.faults or failed_test or made.withdrawn)
    if state is TaskState.PENDING and recovered:  # not every remediator says how it is doing
        return RepairResult.SUCCEEDED, "the node passes again"
    return (RepairResult.FAILED, "the node was not back in time") if overdue else None


def _not_made(
    made: Request, record: Record, task: TaskStatus | None
) -> tuple[RepairResult, str] | None:
    if task and task.state is TaskState.BLOCKED:
        return RepairResult.WITHDRAWN, task.message
    return (RepairResult.WITHDRAWN, "") if made.withdrawn and not record.task else None


def _who_was_asked(record: Record, node: Node, task: TaskStatus | None) -> Provider | None:
    if record.task is None or record.task.kind != REPLACE:
        return None
    provider = Provider(record.task.template)
    deleted = provider is Provider.KARPENTER and node.deleting
    return provider if deleted or (task and task.state is TaskState.RUNNING) else None


def as_sent(record: Record, repair: Repair, made: Request, to: Provider, now: float) -> Record:
    """The node needs its slot no longer, as a provider may take days."""
    made = replace(made, sent=to, withdrawn=False)
    repair = replace(repair, request=made, slot=None, since=int(now))
    return replace(record, repair=repair, task=None)


def _after(
    attempt: Attempt,
    made: Request | None,
    record: Record,
    repair: Repair,
    pools: NodePools,
    now: float,
) -> Record:
    by_hand = repair.manual and not repair.tried
    if not by_hand and attempt.result is not RepairResult.REFUSED:
        record = replace(record, attempts=(*record.attempts, int(now))[-32:])
    if attempt.result is RepairResult.SUCCEEDED:
        treated = made.faults if made and made.faults else record.faults
        faults = {k: stop_timer(f) if k in treated else f for k, f in record.faults.items()}
        restarted = record.restarted or attempt.remedy in (HAND_OFF, REPLACE)
        record = replace(record, faults=faults, restarted=restarted)
    if tests := [each.spec.burn_in for each in pools.members.values() if each.spec.burn_in]:
        record = replace(record, burn_in=due_again(record.burn_in, tests[0].template, now))
    return replace(record, repair=replace(repair, since=int(now), tried=(*repair.tried, attempt)))


def answer_by(made: Request, repair: Repair, pools: NodePools, watching_since: float) -> int:
    member = pools.members.get(repair.pool)
    return back_by(made.since, member.spec if member else _NO_POOL, watching_since)


def back_by(since: int, spec: Spec, watching_since: float) -> int:
    """When a node that has not come back is given up. No timer runs across an outage."""
    return ceil(max(since, watching_since)) + spec.on_drift.after_restart + RETURN_SLACK


def went_wrong(repair: Repair) -> bool:
    """True if it needs a person even where the node passes."""
    last = repair.tried[-1].result if repair.tried else RepairResult.SUCCEEDED
    by_hand = repair.manual and len(repair.tried) == 1
    return last is RepairResult.NO_ANSWER or (by_hand and last is not RepairResult.SUCCEEDED)


def repair_stage(record: Record, repair: Repair) -> str:
    """How far the current attempt has got, in the words of the metrics and of `explain`."""
    if record.phase in (Phase.REPAIRING, Phase.REPLACING):
        return "Requested" if repair.request else "Pausing"
    if record.phase is Phase.DRAINING and repair.slot:
        return "Emptying"
    return "Checking" if repair.tried and record.phase is Phase.TESTING else "Waiting"
