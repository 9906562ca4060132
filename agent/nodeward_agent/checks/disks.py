"""`disk.health`: the filesystems of the kubelet and the runtime, and the disks beneath them."""

from collections.abc import Iterator

from nodeward_agent.config import DiskConfig
from nodeward_agent.probes.kernel_log.events import EventKind, LogSummary
from nodeward_agent.probes.system.disks import DiskController, DiskSurvey, Filesystem
from nodeward_api import reasons
from nodeward_api.checks import Check, worst

_LIVE = ("live", "running")
_DEAD = ("dead", "deleting", "deleting (no IO)", "offline", "transport-offline")
# Recent kernels leave a stopped ext4 marked `rw`, and the newest add one of the other two.
_STOPPED_OPTIONS = {"ro", "emergency_ro", "shutdown"}


def check_disks(survey: DiskSurvey, log: LogSummary, config: DiskConfig) -> Check:
    if survey.filesystems is None:
        return reasons.DISK_UNREADABLE.verdict("the host's mounts cannot be read")
    if not survey.filesystems:
        return reasons.NO_DISK.verdict("the kubelet's folder is on no block device")
    findings: list[Check] = []
    for filesystem in survey.filesystems:
        findings += _filesystem_findings(filesystem, log, config)
        for controllers in filesystem.paths:
            findings += _disk_findings(filesystem, controllers, log)
    names = ", ".join(f"{each.device} ({each.folder})" for each in survey.filesystems)
    return worst(findings) or reasons.DISKS_LIVE.verdict(f"no error is logged for {names}")


def _filesystem_findings(
    filesystem: Filesystem, log: LogSummary, config: DiskConfig
) -> Iterator[Check]:
    name = f"the {filesystem.mount.type} on {filesystem.device}, which holds {filesystem.folder},"
    for event in log.of(EventKind.FILESYSTEM_STOPPED, filesystem.device):
        message = f"{name} stopped taking writes {log.when(event)}"
        yield reasons.FILESYSTEM_STOPPED.verdict(message, kernel_lines=event.lines)
    # Before its folder is made, the mount above it may be an image that is meant to be read-only.
    if filesystem.exists and _STOPPED_OPTIONS & set(filesystem.mount.options.split(",")):
        yield reasons.FILESYSTEM_STOPPED.verdict(f"{name} is read-only")
    if filesystem.errors is not None and filesystem.errors > config.max_errors:
        yield reasons.FILESYSTEM_ERRORS.verdict(f"{name} has an error count of {filesystem.errors}")
    if not filesystem.device_present:
        yield reasons.DISK_UNREADABLE.verdict(f"{filesystem.device} is mounted, but not in sysfs")
    if filesystem.errors is None and log.problem:
        yield reasons.DISK_UNREADABLE.verdict(f"filesystem errors cannot be seen: {log.problem}")


def _disk_findings(
    filesystem: Filesystem, controllers: tuple[DiskController, ...], log: LogSummary
) -> Iterator[Check]:
    """A disk with several controllers is well while one of them is."""
    if any(controller.state in _LIVE for controller in controllers):
        return
    states = ", ".join(f"{each.name} is {each.state or 'unreadable'}" for each in controllers)
    disabled = {each: log.of(EventKind.NVME_DISABLED, each.name) for each in controllers}
    dead = [each.state in _DEAD or disabled[each] for each in controllers]
    lines = tuple(line for events in disabled.values() for event in events for line in event.lines)
    reason = reasons.DISK_DEAD if all(dead) else reasons.DISK_UNREADABLE
    yield reason.verdict(f"beneath {filesystem.folder}, {states}", kernel_lines=lines)
