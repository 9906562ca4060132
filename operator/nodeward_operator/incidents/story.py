"""Works out an incident from the one that is stored and the observations since.

Telling the same observations again changes nothing, so a write may be repeated, and a new leader
may tell what it sees without knowing what the last one wrote.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import asdict, replace

from nodeward_api.incident import (
    MANUAL_REPAIR,
    MAX_ATTEMPTS,
    MAX_PODS,
    MAX_POOLS,
    MAX_TIMELINE,
    BurnInAttempt,
    EvictedPod,
    FaultyGpu,
    Incident,
    IncidentEnding,
    IncidentPhase,
    IncidentSpec,
    IncidentStatus,
    RepairAttempt,
    TimelineEntry,
    format_span,
)
from nodeward_api.repair import BurnInState, RepairPhase, RepairResult
from nodeward_api.report import MAX_GPUS, MAX_KERNEL_LINES
from nodeward_api.status import Reason
from nodeward_operator.incidents.observation import Observation, Stage, moment, note
from nodeward_operator.policy.recovery.burn_in import BURN_IN

_FIRST_ENTRIES = 16  # of a timeline that has grown too long, these and the latest stay
_ASKED = (RepairPhase.REQUESTED, RepairPhase.CHECKING)
_UNSEEN = "Unknown"  # the result of an attempt that ended while no operator looked
_STAGES = frozenset(Stage)
_PHASES = {
    Stage.EMPTYING: IncidentPhase.EMPTYING,
    Stage.REPAIRING: IncidentPhase.REPAIRING,
    Stage.CHECKING: IncidentPhase.REPAIRING,
    Stage.TESTING: IncidentPhase.TESTING,
    Stage.RETIRED: IncidentPhase.RETIRED,
}
_ENDINGS = {
    IncidentEnding.REOPENED: "it is back in service",
    IncidentEnding.LEFT_POOL: "no pool keeps it closed any more",
    IncidentEnding.NODE_DELETED: "the Node was deleted",
}


def tell(
    incident: Incident | None, observations: Iterable[Observation], pods: Iterable[EvictedPod] = ()
) -> Incident | None:
    """None where no incident is stored, and nothing is known of it but its end."""
    for seen in observations:
        if incident is None and seen.ending is None:
            incident = _opened(seen.spec)
        if incident is None or incident.status.ended:
            continue
        if seen.ending:
            incident = Incident(incident.spec, _ended(incident, seen, seen.ending))
        elif seen.time >= _latest(incident):
            spec = _filled_in(incident.spec, seen.spec)
            incident = Incident(spec, _continued(incident.status, seen))
    return incident and Incident(incident.spec, _with_pods(incident.status, pods))


def _opened(spec: IncidentSpec) -> Incident:
    entry = TimelineEntry(spec.started, Stage.CLOSED.value, "it takes no new pods")
    return Incident(spec, IncidentStatus(IncidentPhase.OPEN, timeline=(entry,)))


def _latest(incident: Incident) -> datetime:
    return max((entry.time for entry in incident.status.timeline), default=incident.spec.started)


def _filled_in(old: IncidentSpec, new: IncidentSpec) -> IncidentSpec:
    return replace(new, **{name: value for name, value in asdict(old).items() if value})


def _continued(status: IncidentStatus, seen: Observation) -> IncidentStatus:
    status = _with_cause(status, seen)
    lines = (line for fault in seen.faults for line in fault.kernel_lines)
    return replace(
        status,
        phase=_PHASES.get(seen.stage, IncidentPhase.OPEN) if seen.stage else status.phase,
        pools=tuple(dict.fromkeys((*status.pools, *seen.pools)))[:MAX_POOLS],
        devices=_devices(status.devices, seen.devices),
        kernel_lines=tuple(dict.fromkeys((*status.kernel_lines, *lines)))[:MAX_KERNEL_LINES],
        timeline=_extended(status.timeline, _news(status.timeline, seen)),
        repairs=_repairs(status.repairs, seen),
        burn_ins=_burn_ins(status.burn_ins, seen),
    )


def _with_cause(status: IncidentStatus, seen: Observation) -> IncidentStatus:
    if status.reason:
        return status
    if seen.faults:
        first = seen.faults[0]
        return replace(status, check=first.check, reason=first.reason, message=first.message)
    if seen.repair and seen.repair.manual:
        return replace(status, reason=MANUAL_REPAIR, message=f"{seen.repair.remedy} was asked for")
    if seen.stage is Stage.TEST_FAILED:
        return replace(
            status, check=BURN_IN, reason=Reason.BURN_IN_FAILED.value, message=seen.detail
        )
    return status


def _ended(incident: Incident, seen: Observation, ending: IncidentEnding) -> IncidentStatus:
    status, time = incident.status, max(seen.time, _latest(incident))
    scrapped = status.phase is IncidentPhase.RETIRED and ending is not IncidentEnding.REOPENED
    entry = TimelineEntry(time, ending.value, _ENDINGS[ending])
    return replace(
        status,
        phase=IncidentPhase.RETIRED if scrapped else IncidentPhase.RESOLVED,
        timeline=_extended(status.timeline, [entry]),
        repairs=_repairs(status.repairs, seen),
        burn_ins=_burn_ins(status.burn_ins, seen),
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


def _news(timeline: tuple[TimelineEntry, ...], seen: Observation) -> Iterator[TimelineEntry]:
    """Each reason of failure is told once, and each stage whenever it begins."""
    told = {entry.reason for entry in timeline}
    for fault in seen.faults:
        if fault.reason not in told:
            told.add(fault.reason)
            yield TimelineEntry(seen.time, fault.reason, note(f"{fault.check}: {fault.message}"))
    stages = [(entry.reason, entry.message) for entry in timeline if entry.reason in _STAGES]
    if seen.stage and stages[-1:] != [(seen.stage, seen.detail)]:
        yield TimelineEntry(seen.time, seen.stage.value, seen.detail)


def _extended(
    timeline: tuple[TimelineEntry, ...], entries: Iterable[TimelineEntry]
) -> tuple[TimelineEntry, ...]:
    longer = tuple(dict.fromkeys((*timeline, *entries)))
    if len(longer) <= MAX_TIMELINE:
        return longer
    return longer[:_FIRST_ENTRIES] + longer[_FIRST_ENTRIES - MAX_TIMELINE :]


def _repairs(attempts: tuple[RepairAttempt, ...], seen: Observation) -> tuple[RepairAttempt, ...]:
    repair = seen.repair
    if (
        repair
        and repair.phase in _ASKED
        and repair.id
        and all(each.id != repair.id for each in attempts)
    ):
        started = moment(repair.since)
        attempts += (RepairAttempt(repair.id, repair.remedy, started, RepairResult.RUNNING.value),)
    return tuple(_attempt_now(each, seen) for each in attempts[-MAX_ATTEMPTS:])


def _attempt_now(attempt: RepairAttempt, seen: Observation) -> RepairAttempt:
    repair, answer = seen.repair, seen.answer
    if repair and repair.id == attempt.id:
        if repair.result is None or repair.result == attempt.result:
            return attempt
        result, message = repair.result.value, repair.message
    elif attempt.ended:
        return attempt
    elif answer and answer.id == attempt.id and answer.result is not RepairResult.RUNNING:
        result, message = answer.result.value, answer.message
    elif seen.stage is Stage.RETIRED:
        result, message = RepairResult.NO_ANSWER.value, seen.detail
    else:
        result, message = _UNSEEN, ""
    return replace(attempt, result=result, message=note(message), ended=seen.time)


def _burn_ins(runs: tuple[BurnInAttempt, ...], seen: Observation) -> tuple[BurnInAttempt, ...]:
    burn_in = seen.burn_in
    state = burn_in.state if burn_in else None
    going_on = state is BurnInState.RUNNING and not seen.ending
    since = moment(burn_in.since) if burn_in else seen.time
    if runs and runs[-1].ended is None and not (going_on and since == runs[-1].started):
        last = replace(runs[-1], result=RepairResult.WITHDRAWN.value, ended=seen.time)
        if burn_in and state in (BurnInState.PASSED, BurnInState.FAILED):
            said = note(burn_in.message)
            last = replace(last, result=str(state), ended=since, score=burn_in.score, message=said)
        runs = (*runs[:-1], last)
    if burn_in and going_on and all(each.started != since for each in runs):
        runs += (BurnInAttempt(burn_in.template, since, BurnInState.RUNNING.value),)
    return runs[-MAX_ATTEMPTS:]


def _with_pods(status: IncidentStatus, pods: Iterable[EvictedPod]) -> IncidentStatus:
    told = {pod.uid for pod in status.pods}
    new = {pod.uid: pod for pod in pods if pod.uid not in told}
    every = (*status.pods, *new.values())
    return replace(status, evicted=status.evicted + len(new), pods=every[:MAX_PODS])
