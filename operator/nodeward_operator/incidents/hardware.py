"""What is known of a node's hardware, for its incident."""

from collections.abc import Sequence
from typing import NamedTuple

from nodeward_api.checks import Check, Device
from nodeward_api.incident import FaultyGpu, IncidentSpec
from nodeward_api.record import Record
from nodeward_api.report import MAX_TEXT, Gpu, Report
from nodeward_operator.incidents.update import moment, note
from nodeward_operator.policy import Node
from nodeward_operator.policy.checks import DEVICES, GONE


class KnownHardware(NamedTuple):
    """What the node's last complete report said. A failing GPU often tells nothing of itself."""

    gpus: tuple[Gpu, ...] = ()
    product: str = ""
    driver_version: str = ""
    serial: str = ""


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


def incident_spec(node: Node, record: Record, known: KnownHardware) -> IncidentSpec:
    return IncidentSpec(
        node.name,
        node.uid,
        moment(record.episode),
        provider_id=note(node.provider_id),
        serial=note(known.serial, MAX_TEXT),
        product=note(known.product, MAX_TEXT),
        gpus=record.proof.gpus or len(known.gpus),
        driver_version=note(known.driver_version, MAX_TEXT),
    )


def serials_of(record: Record) -> tuple[str, ...]:
    return tuple(map(note, record.proof.serials.split()))


def faulty_gpus(
    failures: Sequence[Check], present: tuple[Gpu, ...], known: tuple[Gpu, ...]
) -> tuple[FaultyGpu, ...]:
    blamed = [device for check in failures for device in check.devices if device != GONE]
    if any(check.name == DEVICES for check in failures):
        addresses = {gpu.address for gpu in present}
        blamed += (Device(gpu.uuid, gpu.address) for gpu in known if gpu.address not in addresses)
    described = (_describe(device, (*present, *known)) for device in blamed)
    return tuple(dict.fromkeys(described))


def _describe(device: Device, gpus: tuple[Gpu, ...]) -> FaultyGpu:
    """Takes the serial from the first of these GPUs that is this one and reported its UUID."""
    for gpu in gpus:
        if gpu.uuid and (gpu.uuid == device.uuid if device.uuid else gpu.address == device.address):
            texts = (device.address or gpu.address, gpu.uuid, gpu.serial, gpu.product)
            return FaultyGpu(*(note(text, MAX_TEXT) for text in texts))
    return FaultyGpu(note(device.address, MAX_TEXT), note(device.uuid, MAX_TEXT))
