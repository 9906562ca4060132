"""`gpu.health`, from the kernel log and from what the driver says of each GPU."""

from collections.abc import Iterator
from dataclasses import replace

from nodeward_agent.checks.nvidia.xid_names import xid_in_words
from nodeward_agent.checks.verdicts import devices_of, failed_queries
from nodeward_agent.config import GpuConfig
from nodeward_agent.probes.gpu.history import GpuHistory, GpuPast
from nodeward_agent.probes.gpu.nvidia.readings import Fabric, NvidiaGpu, RecoveryAction
from nodeward_agent.probes.gpu.nvidia.vendor import NvidiaSurvey
from nodeward_agent.probes.gpu.survey import Topic
from nodeward_agent.probes.kernel_log.events import EventKind, LoggedEvent, LogSummary
from nodeward_api import reasons
from nodeward_api.checks import Check, worst
from nodeward_api.report import MAX_KERNEL_LINES

_NAME = "gpu.health"
_TOPICS = (Topic.MEMORY, Topic.RECOVERY, Topic.FABRIC, Topic.LICENCE)
_XIDS = (EventKind.XID, EventKind.NONFATAL_XID)
_DOUBLE_BIT_XID, _REMAP_XID, _CONTAINED_XID = 48, 63, 94
_ONE_ERROR_SECONDS = 10  # the driver logs XID 48 again for each channel that the error hit
# A function-level reset restores neither a confidential VM's keys nor the link to the CPU.
_XIDS_FOR_A_REBOOT = (151, 167, 173)
_RECOVERIES = {
    RecoveryAction.RESET: (reasons.RESET_REQUIRED, "demands a reset of"),
    RecoveryAction.REBOOT: (reasons.REBOOT_REQUIRED, "demands a reboot for"),
    RecoveryAction.BUS_RESET: (reasons.REBOOT_REQUIRED, "demands a reset of the PCIe bus for"),
    RecoveryAction.DRAIN_AND_RESET: (reasons.RESET_PENDING, "asks for a drain and then a reset of"),
    RecoveryAction.DRAIN_PEERS: (reasons.RESET_PENDING, "asks that peer-to-peer traffic stop on"),
}
_FABRIC_FAULTS = {
    Fabric.FAILED: (reasons.FABRIC_DOWN, "reports an error"),
    Fabric.DEGRADED: (reasons.FABRIC_DEGRADED, "has less than its full bandwidth"),
    Fabric.RECOVERING: (reasons.FABRIC_NOT_READY, "is recovering a route, or its manager"),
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
        *failed_queries(survey.answering, _NAME, *_TOPICS),
    ]
    if found := worst(_with_context(each, log) for each in findings):
        return found
    if not survey.answering:
        return reasons.NEEDS_DRIVER.verdict("no GPU can be asked about its health", check=_NAME)
    if log.problem:
        return reasons.KERNEL_LOG_UNREADABLE.verdict(
            f"XIDs cannot be seen: {log.problem}", check=_NAME
        )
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


def _with_context(finding: Check, log: LogSummary) -> Check:
    """Adds the first line of each other XID of the GPUs at fault, which a vendor asks for."""
    addresses = {device.address for device in finding.devices}
    xids = (each for each in log.events if each.device in addresses and each.kind in _XIDS)
    others = [line for xid in xids for line in xid.lines if line not in finding.kernel_lines]
    room = max(MAX_KERNEL_LINES - len(finding.kernel_lines), 0)
    return replace(finding, kernel_lines=(*finding.kernel_lines, *others[::-1][:room][::-1]))


def _fatal_messages(survey: NvidiaSurvey, log: LogSummary, config: GpuConfig) -> Iterator[Check]:
    """The XIDs of a GPU that has since been removed or given to a guest no longer count."""
    for gpu in survey.gpus:
        for xid in log.of(EventKind.XID, gpu.address):
            if xid.number in config.fatal_xids:
                yield _fatal_xid(gpu, xid, log)
    for sxid in log.of(EventKind.FATAL_SXID):
        yield reasons.FATAL_SXID.verdict(
            f"the kernel logged the fatal SXid {sxid.number} for NVSwitch {sxid.device} "
            f"{log.when(sxid)}",
            kernel_lines=sxid.lines,
        )


def _fatal_xid(gpu: NvidiaGpu, xid: LoggedEvent, log: LogSummary) -> Check:
    reason = reasons.REBOOT_REQUIRED if xid.number in _XIDS_FOR_A_REBOOT else reasons.FATAL_XID
    message, lines = _logged(xid, log), xid.lines
    if xid.number == _DOUBLE_BIT_XID and (sequel := _containment(gpu, log)):
        reason, lines = reasons.RESET_PENDING, (*lines, *sequel.lines)
        message += f", and then {xid_in_words(sequel.number)}"
    return reason.verdict(message, devices=devices_of(gpu), kernel_lines=lines)


def _containment(gpu: NvidiaGpu, log: LogSummary) -> LoggedEvent | None:
    """Returns the XID which shows that the GPU's last memory error ended only one program."""
    xids = {xid.number: xid for xid in log.of(EventKind.XID, gpu.address)}
    if (error := xids.get(_DOUBLE_BIT_XID)) is None:
        return xids.get(_CONTAINED_XID)
    for sequel in filter(None, map(xids.get, (_CONTAINED_XID, _REMAP_XID))):
        if (
            sequel.sequence > error.sequence
            or 0 < error.last_at - sequel.last_at <= _ONE_ERROR_SECONDS
        ):
            return sequel
    return None


def _logged(xid: LoggedEvent, log: LogSummary) -> str:
    rating = "a nonfatal " if xid.kind is EventKind.NONFATAL_XID else ""
    return f"the kernel logged {rating}{xid_in_words(xid.number)} for {xid.device} {log.when(xid)}"


def _faults(gpu: NvidiaGpu, log: LogSummary) -> Iterator[Check]:
    name, devices = f"GPU {gpu.address}", devices_of(gpu)
    if gpu.remap_failed:
        message = f"{name} failed to remap a memory row"
        yield reasons.ROW_REMAP_FAILED.verdict(message, devices=devices)
    if gpu.unrepairable:
        message = f"{name} has memory that cannot be repaired"
        yield reasons.UNREPAIRABLE_MEMORY.verdict(message, devices=devices)
    if gpu.sram_worn_out:
        message = f"{name} has passed its threshold of uncorrectable SRAM errors"
        yield reasons.SRAM_THRESHOLD.verdict(message, devices=devices)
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
    if xid := _containment(gpu, log):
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
    for gpu in survey.answering:
        resting = survey.fabric_on_demand and gpu.fabric is Fabric.STARTING
        if gpu.fabric_is_up is False and not (resting or survey.lacks_fabric_manager):
            yield _not_joined(gpu, history.of(gpu), config, now)


def _not_joined(gpu: NvidiaGpu, past: GpuPast, config: GpuConfig, now: float) -> Check:
    """Programs that run go on while Fabric Manager restarts, and the GPUs join again."""
    name, devices = f"the NVSwitch fabric of GPU {gpu.address}", devices_of(gpu)
    if gpu.fabric is Fabric.NOT_STARTED and not past.had_fabric:
        return reasons.FABRIC_DOWN.verdict(f"{name} is not started", devices=devices)
    since = past.awaits_fabric_since
    if since is not None and now - since >= config.fabric_grace:
        return reasons.FABRIC_STUCK.verdict(f"{name} does not finish starting", devices=devices)
    return reasons.FABRIC_NOT_READY.verdict("the NVSwitch fabric is still starting")


def _notes(gpu: NvidiaGpu) -> Iterator[str]:
    if gpu.remap_pending:
        yield f"{gpu.address} will retire bad memory at its next reset"
    if gpu.inforom_corrupt:
        yield f"the infoROM of {gpu.address} is corrupt"
    if gpu.mig_devices == 0:
        yield f"{gpu.address} is in MIG mode with no instances"
