"""`gpu.health`, from the kernel log and from what the driver says of each GPU."""

from collections.abc import Iterator

from nodeward_agent.checks.nvidia.xid_names import xid_in_words
from nodeward_agent.checks.verdicts import devices_of
from nodeward_agent.config import GpuConfig
from nodeward_agent.probes.gpu.history import GpuHistory
from nodeward_agent.probes.gpu.nvidia.readings import Fabric, NvidiaGpu, RecoveryAction
from nodeward_agent.probes.gpu.nvidia.vendor import NvidiaSurvey
from nodeward_agent.probes.kernel_log.events import EventKind, LoggedEvent, LogSummary
from nodeward_api import reasons
from nodeward_api.checks import Check, worst

_CONTAINED_XID = 94
_RECOVERIES = {
    RecoveryAction.RESET: (reasons.RESET_REQUIRED, "demands a reset of"),
    RecoveryAction.REBOOT: (reasons.REBOOT_REQUIRED, "demands a reboot for"),
    RecoveryAction.DRAIN_AND_RESET: (reasons.RESET_PENDING, "asks for a drain and then a reset of"),
    RecoveryAction.DRAIN_PEERS: (reasons.RESET_PENDING, "asks that peer-to-peer traffic stop on"),
}
_FABRIC_FAULTS = {
    Fabric.NOT_STARTED: (reasons.FABRIC_DOWN, "is not started"),
    Fabric.FAILED: (reasons.FABRIC_DOWN, "reports an error"),
    Fabric.TIMED_OUT: (reasons.FABRIC_TIMED_OUT, "is recovering from an access timeout"),
    Fabric.MISCONFIGURED: (reasons.FABRIC_MISCONFIGURED, "has an incorrect configuration"),
}


def check_health(
    survey: NvidiaSurvey, log: LogSummary, history: GpuHistory, config: GpuConfig, now: float
) -> Check:
    findings = [
        *_fatal_messages(survey, log, config),
        *(fault for gpu in survey.answering for fault in _faults(gpu, log)),
        *_fabric_findings(survey, history, config, now),
    ]
    if found := worst(findings):
        return found
    if not survey.answering:
        return reasons.NEEDS_DRIVER.verdict(
            "no GPU can be asked about its health", check="gpu.health"
        )
    if log.problem:
        return reasons.KERNEL_LOG_UNREADABLE.verdict(f"XIDs cannot be seen: {log.problem}")
    notes = ["no fault stands"]
    for gpu in survey.gpus:
        reported = [
            x for x in log.of(EventKind.XID, gpu.address) if x.number in config.reported_xids
        ]
        reported += log.of(EventKind.NONFATAL_XID, gpu.address)
        notes += [_logged(xid, log) for xid in reported]
        notes += _notes(gpu)
    if not log.available:
        notes.append("there is no kernel log to search for XIDs")
    return reasons.HEALTHY.verdict("; ".join(notes))


def _fatal_messages(survey: NvidiaSurvey, log: LogSummary, config: GpuConfig) -> Iterator[Check]:
    """The XIDs of a GPU that has since been removed or given to a guest no longer count."""
    for gpu in survey.gpus:
        for xid in log.of(EventKind.XID, gpu.address):
            if xid.number in config.fatal_xids:
                yield reasons.FATAL_XID.verdict(
                    _logged(xid, log), devices=devices_of(gpu), kernel_lines=xid.lines
                )
    for sxid in log.of(EventKind.FATAL_SXID):
        yield reasons.FATAL_SXID.verdict(
            f"the kernel logged the fatal SXid {sxid.number} for NVSwitch {sxid.device} "
            f"{log.when(sxid)}",
            kernel_lines=sxid.lines,
        )


def _logged(xid: LoggedEvent, log: LogSummary) -> str:
    rating = "a nonfatal " if xid.kind is EventKind.NONFATAL_XID else ""
    return f"the kernel logged {rating}{xid_in_words(xid.number)} for {xid.device} {log.when(xid)}"


def _faults(gpu: NvidiaGpu, log: LogSummary) -> Iterator[Check]:
    name, devices = f"GPU {gpu.address}", devices_of(gpu)
    if gpu.remap_failed:
        message = f"{name} failed to remap a memory row"
        yield reasons.ROW_REMAP_FAILED.verdict(message, devices=devices)
    if gpu.uncorrectable:
        yield _memory_error(gpu, log)
    if gpu.recovery in _RECOVERIES:
        reason, words = _RECOVERIES[gpu.recovery]
        yield reason.verdict(f"the driver {words} {name}", devices=devices)
    if gpu.fabric in _FABRIC_FAULTS:
        reason, words = _FABRIC_FAULTS[gpu.fabric]
        yield reason.verdict(f"the NVSwitch fabric of {name} {words}", devices=devices)
    if gpu.unlicensed:
        yield reasons.UNLICENSED.verdict(f"vGPU {gpu.address} has no licence", devices=devices)


def _memory_error(gpu: NvidiaGpu, log: LogSummary) -> Check:
    """A contained error has ended the one program that it hit, and the others are safe."""
    message, devices = f"GPU {gpu.address} has had an uncorrectable ECC error", devices_of(gpu)
    for xid in log.of(EventKind.XID, gpu.address):
        if xid.number == _CONTAINED_XID:
            return reasons.RESET_PENDING.verdict(
                f"{message}: {_logged(xid, log)}", devices=devices, kernel_lines=xid.lines
            )
    if gpu.recovery is RecoveryAction.DRAIN_AND_RESET:
        return reasons.RESET_PENDING.verdict(message, devices=devices)
    return reasons.UNCORRECTABLE_MEMORY.verdict(message, devices=devices)


def _fabric_findings(
    survey: NvidiaSurvey, history: GpuHistory, config: GpuConfig, now: float
) -> Iterator[Check]:
    """The driver never shows that Fabric Manager is missing: a GPU waits for it for ever."""
    states = {gpu.fabric for gpu in survey.answering}
    since = history.no_fabric_manager_since
    if survey.lacks_fabric_manager:
        message = "the host has NVSwitches, but no nv-fabricmanager process runs"
        overdue = since is not None and now - since >= config.fabric_grace
        reason = reasons.FABRIC_MANAGER_MISSING if overdue else reasons.FABRIC_NOT_READY
        yield reason.verdict(message)
    elif survey.fabric_manager_hidden and Fabric.UP not in states:
        yield reasons.FABRIC_NOT_READY.verdict("the host's processes cannot be seen")
    elif Fabric.STARTING in states and not survey.fabric_on_demand:
        yield reasons.FABRIC_NOT_READY.verdict("the NVSwitch fabric is still starting")


def _notes(gpu: NvidiaGpu) -> Iterator[str]:
    if gpu.remap_pending:
        yield f"{gpu.address} will retire bad memory at its next reset"
    if gpu.fabric is Fabric.LIMITED:
        yield f"the fabric of {gpu.address} has limited capacity"
    if gpu.inforom_corrupt:
        yield f"the infoROM of {gpu.address} is corrupt"
    if gpu.mig_devices == 0:
        yield f"{gpu.address} is in MIG mode with no instances"
