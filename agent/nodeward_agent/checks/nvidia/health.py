"""`gpu.health`."""

from collections.abc import Iterator

from nodeward_agent.config import GpuConfig
from nodeward_agent.probes.gpu.nvidia.readings import Answered, Fabric, NvidiaGpu
from nodeward_agent.probes.gpu.nvidia.xid import FALLEN_OFF
from nodeward_agent.probes.gpu.survey import GpuSurvey, Logged
from nodeward_api import reasons
from nodeward_api.checks import Check

NAME = "gpu.health"


def check_health(survey: GpuSurvey, logged: Logged, config: GpuConfig) -> Check:
    if fatal := _xids(survey, logged, config.fatal_xids):
        return reasons.FATAL_XID.verdict(f"the kernel logged {', '.join(fatal)}")
    devices = survey.answering
    if fault := next((fault for device in devices for fault in _faults(device)), None):
        return fault
    if not isinstance(survey.reading, Answered) or not devices:
        return reasons.NEEDS_DRIVER.verdict("no GPU can be asked about its health", check=NAME)
    if doubt := _fabric_doubt(survey):
        return reasons.FABRIC_NOT_READY.verdict(doubt)
    if logged.problem:
        return reasons.KERNEL_LOG_UNREADABLE.verdict(f"XIDs cannot be seen: {logged.problem}")
    notes = [
        *(f"the kernel logged {xid}" for xid in _xids(survey, logged, config.reported_xids)),
        *(note for device in devices for note in _notes(device)),
        *(() if logged.available else ("there is no kernel log to search for XIDs",)),
    ]
    return reasons.HEALTHY.verdict("; ".join(["no fault stands", *notes]))


def _xids(survey: GpuSurvey, logged: Logged, numbers: frozenset[int]) -> list[str]:
    """Those of a GPU that has since been removed or given to a guest no longer count."""
    present = {gpu.address for gpu in survey.bus.gpus}
    return [
        f"XID {number}{' (fallen off the bus)' if number == FALLEN_OFF else ''} for {address}"
        for address, number in sorted(logged.xids)
        if number in numbers and address in present
    ]


def _faults(device: NvidiaGpu) -> Iterator[Check]:
    gpu = f"GPU {device.address}"
    if device.remap_failed:
        yield reasons.ROW_REMAP_FAILED.verdict(f"{gpu} failed to remap a memory row")
    if device.uncorrectable:
        yield reasons.UNCORRECTABLE_MEMORY.verdict(f"{gpu} has had an uncorrectable ECC error")
    if device.recovery:
        yield reasons.RESET_REQUIRED.verdict(f"the driver demands a {device.recovery} for {gpu}")
    if device.fabric is Fabric.NOT_STARTED:
        yield reasons.FABRIC_DOWN.verdict(f"the NVSwitch fabric of {gpu} is not started")
    if device.fabric is Fabric.FAILED:
        yield reasons.FABRIC_DOWN.verdict(f"the NVSwitch fabric of {gpu} reports an error")


def _fabric_doubt(survey: GpuSurvey) -> str:
    states = {device.fabric for device in survey.answering}
    if Fabric.STARTING in states:
        return "the NVSwitch fabric is still starting"
    # Before Hopper the driver says nothing of the fabric, so the daemon is the only sign.
    if survey.bus.nvswitches and states == {Fabric.NONE} and not survey.fabric_manager:
        return "the host has NVSwitches, but no nv-fabricmanager process can be seen"
    return ""


def _notes(device: NvidiaGpu) -> Iterator[str]:
    if device.remap_pending:
        yield f"{device.address} will retire bad memory at its next reset"
    if device.fabric is Fabric.DEGRADED:
        yield f"the fabric of {device.address} has limited capacity"
    if device.inforom_corrupt:
        yield f"the infoROM of {device.address} is corrupt"
    if device.mig_devices == 0:
        yield f"{device.address} is in MIG mode with no instances"
