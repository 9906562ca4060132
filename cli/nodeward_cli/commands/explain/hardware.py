"""The node's GPUs, each with the fault that a check finds in it."""

from collections.abc import Sequence
from dataclasses import replace

from nodeward_api.checks import Check, Device, Status
from nodeward_api.incident import FaultyGpu, Incident
from nodeward_api.report import Gpu

_OF_ALL_GPUS = ("gpu.driver", "gpu.health")  # unless they name some
_GONE = "it is no longer on the bus"


def gpus_with_faults(
    gpus: Sequence[Gpu], checks: Sequence[Check], incidents: Sequence[Incident]
) -> tuple[Gpu, ...]:
    """The reported GPUs, and those at fault that have gone, as they were last seen."""
    faults = [
        (device, f"{check.name} fails: {check.reason}")
        for check in checks
        if check.status is Status.FAIL
        for device in check.devices
    ]
    of_all = [
        f"{check.name} fails: {check.reason}"
        for check in checks
        if check.status is Status.FAIL and check.name in _OF_ALL_GPUS and not check.devices
    ]
    found = []
    for gpu in gpus:
        its = [text for device, text in faults if _is(device, gpu)]
        found.append(replace(gpu, problem=gpu.problem or "; ".join(its or of_all)))
    remembered = (each for i in incidents if i.status.ended is None for each in i.status.devices)
    for each in (*remembered, *(FaultyGpu(device.address, device.uuid) for device, _ in faults)):
        if not any(_is(each, gpu) for gpu in found):
            gone = Gpu(each.address, uuid=each.uuid, product=each.product, serial=each.serial)
            found.append(replace(gone, problem=_GONE))
    return tuple(sorted(found, key=lambda gpu: gpu.address))


def _is(device: Device | FaultyGpu, gpu: Gpu) -> bool:
    if device.uuid and gpu.uuid:
        return device.uuid == gpu.uuid
    return device.address == gpu.address
