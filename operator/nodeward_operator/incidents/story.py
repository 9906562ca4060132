"""Works out an incident from the one that is stored and the updates since.

Telling the same updates again changes nothing, so a write may be repeated.
"""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import asdict, replace

from nodeward_api.incident import (
    MAX_ATTEMPTS,
    MAX_PODS,
    MAX_POOLS,
    MAX_TIMELINE,
    MAX_USES,
    BurnInAttempt,
    EvictedPod,
    FaultyGpu,
    GpuUse,
    Incident,
    IncidentEnding,
    IncidentPhase,
    IncidentSpec,
    IncidentStatus,
    PlannedReason,
    RepairAttempt,
    TimelineEntry,
    format_span,
)
from nodeward_api.record import Request
from nodeward_api.repair import REPLACE, BurnInState, RepairResult
from nodeward_api.report import MAX_GPUS, MAX_KERNEL_LINES, MAX_NAME
from nodeward_api.status import Phase
from nodeward_api.units import format_time
from nodeward_api.wait import WaitReason
from nodeward_operator.incidents.update import Update, moment, note
from nodeward_operator.policy import events, wait_message

_FIRST_ENTRIES = 16  # of a timeline that has grown too long, these and the latest stay
_UNSEEN = "Unknown"  # the result of an attempt whose end no operator recorded
_BRIEF = (WaitReason.DECIDING, WaitReason.FRESH_REPORT)
_PHASES = {
    Phase.DRAINING: IncidentPhase.EMPTYING,
    Phase.REPAIRING: IncidentPhase.REPAIRING,
    Phase.REPLACING: IncidentPhase.REPAIRING,
    Phase.TESTING: IncidentPhase.TESTING,
    Phase.RETIRED: IncidentPhase.RETIRED,
}
_ENDINGS = {
    IncidentEnding.REOPENED: "it is back in service",
    IncidentEnding.LEFT_POOL: "no pool keeps it closed any more",
    IncidentEnding.NODE_DELETED: "the Node was deleted",
    IncidentEnding.REPLACED: "its provider has replaced it",
    IncidentEnding.BECAME_A_FAULT: "it fails, which is a new incident",
    IncidentEnding.UNWATCHED: "the operator has restarted, or no pool is in Preview",
}


def tell(
    incident: Incident | None, updates: Iterable[Update], pods: Iterable[EvictedPod] = ()
) -> Incident | None:
    """None where no incident is stored, and nothing is known of it but its end."""
    for update in updates:
        if incident is None and update.ending is None:
            incident = _opened(update)
        if incident is None or incident.status.ended:
            continue
        status = incident.status
        for event in update.events:
            status = _after(event, status, update)
        if update.ending and status.serials_before and update.serials:
            status = replace(status, serials_after=update.serials)
        if update.ending:
            ending = IncidentEnding.REPLACED if _was_replaced(status, update) else update.ending
            status = _ended(Incident(incident.spec, status), update.time, ending)
        elif update.time >= _latest(incident):
            status = _continued(status, update)
        incident = Incident(_filled_in(incident.spec, update.spec), status)
    return incident and Incident(incident.spec, _with_pods(incident.status, pods))


def _opened(update: Update) -> Incident:
    spec, gpus_only = update.spec, update.phase is Phase.IN_SERVICE
    words = "its failing GPUs take no new claims" if gpus_only else "it takes no new pods"
    entry = TimelineEntry(spec.started, Phase.CLOSED.value, words)
    return Incident(spec, IncidentStatus(IncidentPhase.OPEN, timeline=(entry,)))


def _latest(incident: Incident) -> datetime:
    return max((entry.time for entry in incident.status.timeline), default=incident.spec.started)


def _filled_in(old: IncidentSpec, new: IncidentSpec) -> IncidentSpec:
    return replace(new, **{name: value for name, value in asdict(old).items() if value})


def _after(event: events.Event, status: IncidentStatus, update: Update) -> IncidentStatus:
    def with_entry(reason: str, message: str) -> IncidentStatus:
        entry = TimelineEntry(update.time, note(reason, MAX_NAME), note(message))
        so_far = [each for each in status.timeline if each.time <= entry.time]
        if so_far and replace(so_far[-1], time=entry.time) == entry:
            return status  # only a brief wait lay between them
        return replace(status, timeline=_extended(status.timeline, entry))

    match event:
        case events.Failed(check):
            return with_entry(check.reason or "CheckFail", f"{check.name}: {check.message}")
        case events.Waived(waiver):
            why = f": {waiver.why}" if waiver.why else ""
            return with_entry("Waived", f"{waiver.subject}, until {format_time(waiver.until)}{why}")
        case events.Drifted(pools, action):
            return with_entry("Drifted", f"the action of pool {', '.join(pools)} is {action}")
        case events.Waiting(wait) if wait.reason not in _BRIEF:
            why = update.retired if wait.reason is WaitReason.RETIRED else ""
            return with_entry(wait.reason.value, why or wait_message(wait, update.spec.node))
        case events.GpusChanged(before, after):
            gone, new = (
                ", ".join(s for s in a if s not in b) for a, b in ((before, after), (after, before))
            )
            return replace(
                with_entry(PlannedReason.NEW_GPUS, f"new serials: {new}; gone: {gone or 'none'}"),
                serials_before=status.serials_before or tuple(map(note, before)),
                serials_after=tuple(map(note, after)),
            )
        case events.RemedyRequested(remedy, _) if update.spec.preview:
            return with_entry(WaitReason.REQUESTED, f"{remedy} would be requested")
        case _:
            return _after_an_attempt(event, status, update)


def _after_an_attempt(
    event: events.Event, status: IncidentStatus, update: Update
) -> IncidentStatus:
    match event:
        case events.RemedyRequested(remedy, request):
            return _with_repair(status, request, remedy, RepairResult.RUNNING)
        case events.RemedyEnded(request, attempt):
            result, said = attempt.result, note(attempt.message)
            return _with_repair(status, request, attempt.remedy, result, update.time, said)
        case events.BurnInStarted(run):
            return _with_run(status, BurnInAttempt(run.template, moment(run.since), str(run.state)))
        case events.BurnInEnded(run, None):
            result = RepairResult.WITHDRAWN
            return _with_run(
                status, BurnInAttempt(run.template, moment(run.since), str(result), update.time)
            )
        case events.BurnInEnded(run, verdict) if verdict:
            passed = str(BurnInState.FAILED if verdict.state.failed else BurnInState.PASSED)
            began, said = moment(run.since), note(verdict.message)
            return _with_run(
                status, BurnInAttempt(run.template, began, passed, update.time, verdict.score, said)
            )
    return status


def _with_repair(
    status: IncidentStatus,
    request: Request,
    remedy: str,
    result: RepairResult,
    ended: datetime | None = None,
    message: str = "",
) -> IncidentStatus:
    attempts = {each.id: each for each in status.repairs}
    if request.id not in attempts:  # so any that is still open has ended unseen
        attempts = {key: _cut_short(each, moment(request.since)) for key, each in attempts.items()}
    if ended or request.id not in attempts:
        began = moment(request.since)
        attempts[request.id] = RepairAttempt(
            request.id, remedy, began, result.value, ended, message
        )
    return replace(status, repairs=tuple(attempts.values())[-MAX_ATTEMPTS:])


def _cut_short(attempt: RepairAttempt, time: datetime, result: str = _UNSEEN) -> RepairAttempt:
    return attempt if attempt.ended else replace(attempt, result=result, ended=time)


def _with_run(status: IncidentStatus, run: BurnInAttempt) -> IncidentStatus:
    runs = {each.started: each for each in status.burn_ins}
    if run.ended or run.started not in runs:
        runs[run.started] = run
    return replace(status, burn_ins=tuple(runs.values())[-MAX_ATTEMPTS:])


def _continued(status: IncidentStatus, update: Update) -> IncidentStatus:
    if update.cause and not status.reason:
        status = replace(status, **update.cause._asdict())
    lines = dict.fromkeys((*status.kernel_lines, *update.kernel_lines))
    return replace(
        status,
        phase=_PHASES.get(update.phase, IncidentPhase.OPEN) if update.phase else status.phase,
        pools=tuple(dict.fromkeys((*status.pools, *update.pools)))[:MAX_POOLS],
        note=update.note or status.note,
        serials_before=status.serials_before or (update.serials if update.retired else ()),
        devices=_devices(status.devices, update.devices),
        kernel_lines=tuple(lines)[:MAX_KERNEL_LINES],
        gpus_in_use=_uses(status.gpus_in_use, update),
    )


def _uses(old: tuple[GpuUse, ...], update: Update) -> tuple[GpuUse, ...]:
    """The first count holds from the closing on, since the pods were there by then."""
    if update.gpus_in_use is None or (old and update.time < old[-1].time):
        return old
    earlier = tuple(use for use in old if use.time < update.time)[: MAX_USES - 1]
    if update.gpus_in_use == (earlier[-1].gpus if earlier else 0):
        return earlier
    return (*earlier, GpuUse(update.time if old else update.spec.started, update.gpus_in_use))


def _was_replaced(status: IncidentStatus, end: Update) -> bool:
    """A request can be counted and then withdrawn, and a provider can turn it down."""
    results = [each.result for each in status.repairs if each.remedy == REPLACE]
    if end.ending is IncidentEnding.NODE_DELETED:
        return end.replacement_asked and results[-1:] != [RepairResult.FAILED]
    return results[-1:] == [RepairResult.SUCCEEDED]


def _ended(incident: Incident, time: datetime, ending: IncidentEnding) -> IncidentStatus:
    status, time = incident.status, max(time, _latest(incident))
    released = ending in (IncidentEnding.REOPENED, IncidentEnding.BECAME_A_FAULT)
    scrapped = status.phase is IncidentPhase.RETIRED and not released
    cut_short = RepairResult.WITHDRAWN.value
    result = RepairResult.SUCCEEDED.value if ending is IncidentEnding.REPLACED else _UNSEEN
    return replace(
        status,
        phase=IncidentPhase.RETIRED if scrapped else IncidentPhase.RESOLVED,
        timeline=_extended(status.timeline, TimelineEntry(time, ending.value, _ENDINGS[ending])),
        repairs=tuple(_cut_short(each, time, result) for each in status.repairs),
        burn_ins=tuple(
            r if r.ended else replace(r, result=cut_short, ended=time) for r in status.burn_ins
        ),
        ended=time,
        ending=ending,
        lasted=format_span((time - incident.spec.started).total_seconds()),
    )


def _devices(old: tuple[FaultyGpu, ...], new: tuple[FaultyGpu, ...]) -> tuple[FaultyGpu, ...]:
    """Each GPU once, with the most that was ever known of it."""
    devices = list(old)
    for gpu in new:
        for index, known in enumerate(devices):
            if known.uuid == gpu.uuid if known.uuid and gpu.uuid else known.address == gpu.address:
                devices[index] = replace(gpu, **{k: v for k, v in asdict(known).items() if v})
                break
        else:
            devices.append(gpu)
    return tuple(devices[:MAX_GPUS])


def _extended(
    timeline: tuple[TimelineEntry, ...], entry: TimelineEntry
) -> tuple[TimelineEntry, ...]:
    longer = tuple(dict.fromkeys((*timeline, entry)))
    if len(longer) <= MAX_TIMELINE:
        return longer
    return longer[:_FIRST_ENTRIES] + longer[_FIRST_ENTRIES - MAX_TIMELINE :]


def _with_pods(status: IncidentStatus, pods: Iterable[EvictedPod]) -> IncidentStatus:
    recorded = {pod.uid for pod in status.pods}
    new = {pod.uid: pod for pod in pods if pod.uid not in recorded}
    every = (*status.pods, *new.values())
    return replace(status, evicted=status.evicted + len(new), pods=every[:MAX_PODS])
