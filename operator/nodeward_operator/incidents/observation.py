"""What one look at a node shows of its episode. Text from the node is made printable here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from nodeward_api.checks import REQUIRE, Check, Device, Status
from nodeward_api.incident import MAX_NOTE, FaultyGpu, IncidentEnding, IncidentSpec
from nodeward_api.pool import Action, Pool, Requirement
from nodeward_api.record import BurnIn, Record, Repair
from nodeward_api.repair import BurnInState, RepairAnswer, RepairPhase
from nodeward_api.report import MAX_NAME, MAX_TEXT, Gpu, Report
from nodeward_api.status import Reason, State
from nodeward_api.text import printable
from nodeward_operator.policy.checks import DEVICES, check_result, requirement_result
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.world import Node, World


class Stage(StrEnum):
    """What is going on with a closed node. Each change is an entry in the timeline."""

    CLOSED = "Closed"
    HELD = "Held"
    QUARANTINED = "Quarantined"
    EMPTYING = "Emptying"
    EMPTIED = "Emptied"
    REPAIRING = "Repairing"
    CHECKING = "Checking"
    TESTING = "Testing"
    TEST_FAILED = "TestFailed"
    PASSING = "Passing"
    RETIRED = "Retired"


class KnownHardware(NamedTuple):
    """What the node's last complete report said. A failing GPU often tells nothing of itself."""

    gpus: tuple[Gpu, ...] = ()
    product: str = ""
    driver_version: str = ""
    serial: str = ""


class Fault(NamedTuple):
    check: str
    reason: str
    message: str
    kernel_lines: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Observation:
    """Two are equal if the second is no news."""

    spec: IncidentSpec
    time: datetime = field(compare=False)
    stage: Stage | None = None  # None while there is no evidence
    detail: str = ""
    pools: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()  # the gravest first
    devices: tuple[FaultyGpu, ...] = ()
    repair: Repair | None = None
    answer: RepairAnswer | None = None
    burn_in: BurnIn | None = None
    ending: IncidentEnding | None = None


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def note(text: str, limit: int = MAX_NOTE) -> str:
    """The text as it is stored."""
    text = printable(str(text))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def episode_of(node: Node) -> int:
    return node.record.episode if isinstance(node.record, Record) else 0


def remember(known: KnownHardware, report: Report, record: Record) -> KnownHardware:
    """The hardware after this report. A GPU is forgotten only once the node is well without it."""
    gpus, facts = report.gpus, report.facts
    complete = gpus and not record.episode and _named(gpus) == len(gpus)
    if not complete and (len(gpus) < len(known.gpus) or _named(gpus) < _named(known.gpus)):
        return known
    return KnownHardware(
        gpus,
        str(facts.get("gpu.product", known.product)),
        str(facts.get("gpu.driverVersion", known.driver_version)),
        str(facts.get("system.serial", known.serial)),
    )


def _named(gpus: tuple[Gpu, ...]) -> int:
    return sum(1 for gpu in gpus if gpu.uuid)


def observe(evidence: Evidence, world: World, known: KnownHardware, now: float) -> Observation:
    """The node's record has an episode."""
    node, record, report = evidence.node, evidence.record, evidence.report
    failures = sorted(_failures(evidence, world), key=_gravity)
    stage, detail = _stage(evidence, bool(failures), now)
    spec = IncidentSpec(
        node.name,
        node.uid,
        moment(record.episode),
        provider_id=note(node.provider_id),
        serial=note(known.serial, MAX_TEXT),
        product=note(known.product, MAX_TEXT),
        gpus=record.proof.gpus or len(known.gpus),
        driver_version=note(known.driver_version, MAX_TEXT),
    )
    return Observation(
        spec,
        moment(now),
        stage,
        note(detail),
        tuple(sorted(record.pools)),
        tuple(map(_fault, failures)),
        _devices(failures, report.gpus if report else (), known.gpus),
        record.repair,
        report.repair if report else None,
        record.burn_in,
    )


def observe_end(spec: IncidentSpec, node: Node | None, now: float) -> Observation | None:
    """How the episode ended, by the Node of that name as it is now. None if it may go on."""
    if node is None or node.uid != spec.node_uid:
        return Observation(spec, moment(now), ending=IncidentEnding.NODE_DELETED)
    record, started = node.record, spec.started.timestamp()
    if not isinstance(record, Record) or record.episode == started:
        return None
    ready = [each.since for each in record.pools.values() if each.state is State.READY]
    back = bool(record.pools or record.episode)
    # The record dates an end that no operator saw.
    ended = record.episode or max((since for since in ready if since > started), default=now)
    return Observation(
        spec,
        moment(min(ended, now)),
        burn_in=None if record.episode else record.burn_in,
        ending=IncidentEnding.REOPENED if back else IncidentEnding.LEFT_POOL,
    )


def cause(observation: Observation) -> str:
    """Why pods have to leave the node, for their owners."""
    node, repair = observation.spec.node, observation.repair
    if observation.faults:
        fault = observation.faults[0]
        return f"node {node} fails {fault.check} ({fault.reason}): {fault.message}"
    if repair and repair.manual:
        return f"an administrator asked for a repair of node {node} ({repair.remedy})"
    return f"node {node} is closed for repair"


def _failures(evidence: Evidence, world: World) -> Iterator[Check]:
    for key in evidence.record.failing:
        if not key.startswith(f"{REQUIRE}:"):
            result = check_result(key, evidence)
        elif requirement := _requirements(world).get(key):
            result = requirement_result(requirement, evidence)
        else:
            continue
        if result.status is Status.FAIL:
            yield result


def _requirements(world: World) -> Mapping[str, Requirement]:
    pools = (pool for pool in world.pools.values() if isinstance(pool, Pool))
    return {each.key: each for pool in pools for each in pool.spec.require}


def _gravity(check: Check) -> tuple[bool, bool]:
    """Sorts a lost GPU before its effects, and a failure that harms no pod last."""
    return check.close_only, check.reason != Reason.FEWER_GPUS


def _fault(check: Check) -> Fault:
    return Fault(
        note(check.name, MAX_NAME),
        note(check.reason or "CheckFail", MAX_NAME),
        note(check.message),
        tuple(note(line, MAX_TEXT) for line in check.kernel_lines),
    )


def _devices(
    failures: list[Check], present: tuple[Gpu, ...], known: tuple[Gpu, ...]
) -> tuple[FaultyGpu, ...]:
    blamed = [device for check in failures for device in check.devices]
    if any(check.name == DEVICES for check in failures):
        addresses = {gpu.address for gpu in present}
        blamed += (Device(gpu.uuid, gpu.address) for gpu in known if gpu.address not in addresses)
    described = (_describe(device, (*present, *known)) for device in blamed)
    return tuple(dict.fromkeys(described))


def _describe(device: Device, gpus: tuple[Gpu, ...]) -> FaultyGpu:
    """Takes the serial from the first of these GPUs that is this one and told its UUID."""
    for gpu in gpus:
        if gpu.uuid and (gpu.uuid == device.uuid if device.uuid else gpu.address == device.address):
            texts = (device.address or gpu.address, gpu.uuid, gpu.serial, gpu.product)
            return FaultyGpu(*(note(text, MAX_TEXT) for text in texts))
    return FaultyGpu(note(device.address, MAX_TEXT), note(device.uuid, MAX_TEXT))


def _stage(evidence: Evidence, fails: bool, now: float) -> tuple[Stage | None, str]:
    record = evidence.record
    repair, burn_in = record.repair, record.burn_in
    failed = burn_in is not None and burn_in.state is BurnInState.FAILED
    checking = repair is not None and repair.phase is RepairPhase.CHECKING
    if record.retired:
        return Stage.RETIRED, record.retired
    if burn_in and burn_in.state is BurnInState.RUNNING:
        return Stage.TESTING, f"the burn-in {burn_in.template} runs"
    if repair and repair.phase is not RepairPhase.WAITING and not (failed and checking):
        return {
            RepairPhase.EMPTYING: (Stage.EMPTYING, f"the pods that {repair.remedy} would harm go"),
            RepairPhase.PAUSING: (Stage.REPAIRING, "GPU Operator's pods let go of the GPU"),
            RepairPhase.REQUESTED: (Stage.REPAIRING, f"{repair.remedy} is requested"),
            RepairPhase.CHECKING: (Stage.CHECKING, f"its checks show if {repair.remedy} helped"),
        }[repair.phase]
    if burn_in and failed:
        return Stage.TEST_FAILED, burn_in.message
    if now < evidence.node.held_until:
        return Stage.HELD, "nothing is evicted or repaired"
    if drift := _drift_stage(record):
        return drift
    if fails or repair:
        return Stage.CLOSED, "it takes no new pods"
    return (
        (None, "")
        if record.failing or evidence.missing
        else (Stage.PASSING, "it passes its checks again")
    )


def _drift_stage(record: Record) -> tuple[Stage, str] | None:
    slots = {entry.action: entry.slot for entry in record.pools.values() if entry.action}
    if slots.get(Action.EVICT):
        return Stage.EMPTYING, "NoExecute evicts its pods"
    if slots.get(Action.DRAIN):
        return Stage.EMPTYING, "its pods are drained"
    if slots.keys() - {Action.QUARANTINE}:
        return Stage.EMPTIED, "no pod is left to evict"
    return (Stage.QUARANTINED, "its pods stay") if slots else None
