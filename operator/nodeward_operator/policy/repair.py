"""Chooses the next step of a repair: a remedy, the hand-off, a new node, or retirement."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from nodeward_api.checks import BURN_IN, NODE_READY, Check, Device, Harm, Remedy
from nodeward_api.pool import RepairSpec
from nodeward_api.record import Record, Repair
from nodeward_api.repair import HAND_OFF, REPLACE, RepairResult, Slot
from nodeward_api.report import Report
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy.checks import GONE
from nodeward_operator.policy.holders import blamed_gpus
from nodeward_operator.policy.messages import Retirement, retirement
from nodeward_operator.policy.settings import RepairSettings

REMEDIES = (Remedy.RESTART_RUNTIME, Remedy.RESET_GPU, Remedy.REBOOT)  # the mildest first


@dataclass(frozen=True, slots=True)
class Work:
    """What the node is to be made ready for."""

    remedy: str  # a Remedy, HAND_OFF, REPLACE, RETIRE, or BURN_IN for a test that needs the GPUs
    settings: RepairSettings
    slot: Slot | None  # a retirement takes none
    failures: Mapping[str, Check] = field(default_factory=dict)  # none for a repair by hand
    devices: tuple[Device, ...] = ()  # the GPUs that it needs free; none means all


@dataclass(frozen=True, slots=True)
class Retire:
    why: str


NextStep = Work | Retire | Wait | None


def next_step(
    record: Record, settings: RepairSettings, report: Report | None, now: float, *, tested: bool
) -> NextStep:
    """`tested` is False for a failed burn-in that has passed nowhere, which condemns no node."""
    repair = record.repair
    tried = repair.tried if repair else ()
    asking = settings.asking
    silent = bool(tried) and tried[-1].result is RepairResult.NO_ANSWER
    if silent and not (asking and settings.spec and settings.spec.replace):
        return Retire(retirement(Retirement.NO_ANSWER, tried))
    if repair and repair.retry and now < repair.retry.until:
        return repair.retry
    if repair and repair.manual and not tried:
        return _by_hand(record, repair, settings, report)
    if settings.spec is None or (report is None and NODE_READY not in asking):
        return None

    slot = Slot.PLANNED if repair and repair.slot is Slot.PLANNED else Slot.REPAIR
    retested = record.burn_in is not None and record.burn_in.round > 0
    if BURN_IN in settings.failures and (tried or retested) and tested:
        asking[BURN_IN] = settings.failures[BURN_IN]
    lasted = {key: check for key, check in asking.items() if key not in settings.waits}
    if not asking:
        return _test(record, settings, slot) if tried else None
    step = _mildest(settings.spec, lasted or asking, None if silent else report, record, now)
    if isinstance(step, Wait):
        return replace(step, pool=settings.pool.name)
    if not lasted:
        first = min((settings.waits[key] for key in asking), key=lambda wait: wait.until)
        return replace(first, then="" if isinstance(step, Retire) else step)
    if isinstance(step, Retire):
        return step
    return Work(step, settings, slot, lasted, _to_reset(lasted) if step == Remedy.RESET_GPU else ())


def with_step(
    repair: Repair | None, step: NextStep, pool: str, boot: str, now: float
) -> Repair | None:
    """The repair as the record keeps it. It begins with its first step, or the wait for that."""
    remedy = step.remedy if isinstance(step, Work) else step.then if isinstance(step, Wait) else ""
    if repair is None:
        return Repair(pool, int(now), boot, remedy) if remedy else None
    if repair.request:
        return repair
    if step is None and not (repair.tried or repair.manual):
        return None
    return replace(repair, pool=pool, remedy=repair.remedy if remedy in ("", BURN_IN) else remedy)


def _by_hand(
    record: Record, repair: Repair, settings: RepairSettings, report: Report | None
) -> NextStep:
    if report is None:
        return Wait(WaitReason.FRESH_REPORT, then=repair.remedy)
    if not report.can_do(repair.remedy):
        return _not_possible(Remedy(repair.remedy), report)
    faults = record.faults.values()
    urgent = any(each.proven and not each.passes and each.harm is not Harm.RISK for each in faults)
    urgent = urgent or bool(settings.spec and settings.asking.keys() - settings.waits.keys())
    slot = repair.slot or (Slot.REPAIR if urgent else Slot.PLANNED)
    return Work(repair.remedy, settings, slot)


def _test(record: Record, settings: RepairSettings, slot: Slot) -> Work | None:
    crowded = record.burn_in is not None and record.burn_in.crowded and not settings.failures
    return Work(BURN_IN, settings, slot) if crowded else None


def _mildest(
    spec: RepairSpec,
    failures: Mapping[str, Check],
    report: Report | None,
    record: Record,
    now: float,
) -> str | Retire | Wait:
    """The mildest step that is left. `report` is None where the agent can no longer be asked."""
    attempts = record.repair.tried if record.repair else ()
    tried = [attempt.remedy for attempt in attempts]
    recent = sum(now - moment < spec.window for moment in record.attempts)
    no_step_left = Retire(retirement(Retirement.NO_STEP_LEFT, attempts))
    if REPLACE in tried:
        return no_step_left
    replace_it = REPLACE if spec.replace else None
    hand_off = HAND_OFF if spec.hand_off and HAND_OFF not in tried else None
    if lost := next((each for each in failures.values() if each.remedy is Remedy.REPLACE), None):
        return replace_it or hand_off or Retire(retirement(Retirement.NEW_HARDWARE, check=lost))
    if recent >= spec.max_attempts and not tried:
        return replace_it or Retire(retirement(Retirement.TOO_OFTEN, count=recent))
    asked = [REMEDIES.index(check.remedy) for check in failures.values() if check.remedy]
    if report is None or not (asked or BURN_IN in failures):
        return replace_it or hand_off or no_step_left
    done = [rank + 1 for rank, remedy in enumerate(REMEDIES) if remedy in tried]
    named = [
        remedy
        for remedy in REMEDIES[max([*asked, *done], default=0) :]
        if remedy in spec.remedies and (remedy is not Remedy.RESET_GPU or _to_reset(failures))
    ]
    allowed = [remedy for remedy in named if report.can_do(remedy)]
    if allowed and recent < spec.max_attempts and HAND_OFF not in tried:
        return allowed[0].value
    if step := hand_off or replace_it:
        return step
    if tried:
        return no_step_left
    return _not_possible(named[0], report) if named else Wait(WaitReason.NO_REMEDY)


def _not_possible(remedy: Remedy, report: Report) -> Wait:
    if remedy in report.obstacles:
        return Wait(WaitReason.CANNOT_WORK, then=remedy, detail=report.obstacles[remedy])
    return Wait(WaitReason.NOT_ALLOWED, then=remedy)


def _to_reset(failures: Mapping[str, Check]) -> tuple[Device, ...]:
    return tuple(d for d in blamed_gpus(c for c in failures.values() if c.remedy) if d != GONE)


def gpus_to_reset(work: Work, report: Report | None) -> tuple[str, ...]:
    """By UUID, or by address for one that has never reported its UUID."""
    if work.remedy != Remedy.RESET_GPU or report is None:
        return ()
    devices: Collection[Device] = work.devices or [Device(g.uuid, g.address) for g in report.gpus]
    return tuple(device.uuid or device.address for device in devices)
