"""`disk.health`: the filesystems of the kubelet and the runtime, and the disks beneath them."""

from collections.abc import Iterator, Set

from nodeward_agent.config import DiskConfig
from nodeward_agent.probes.kernel_log.events import EventKind, LogSummary
from nodeward_agent.probes.system.block_devices import Layer
from nodeward_agent.probes.system.disks import DiskController, DiskSurvey, Filesystem
from nodeward_api import reasons
from nodeward_api.checks import Check, worst

_LIVE = ("live", "running")
_DEAD = ("dead", "deleting", "deleting (no IO)", "offline", "transport-offline")
# Recent kernels leave a stopped ext4 marked `rw`, and the newest add one of these.
_STOPPED_OPTIONS = {"emergency_ro", "shutdown"}
_ALWAYS_READ_ONLY = ("squashfs", "erofs", "iso9660")


def check_disks(survey: DiskSurvey, log: LogSummary, config: DiskConfig) -> Check:
    if survey.filesystems is None:
        return reasons.DISK_UNREADABLE.verdict("the host's mounts cannot be read")
    if not survey.filesystems:
        return reasons.NO_DISK.verdict("the kubelet's folder is on no block device")
    findings: list[Check] = []
    for filesystem in survey.filesystems:
        findings += _filesystem_findings(filesystem, log, config)
        findings += _disk_findings(filesystem, log)
    names = ", ".join(f"{each.device} ({each.folder})" for each in survey.filesystems)
    return worst(findings) or reasons.DISKS_LIVE.verdict(f"no error is logged for {names}")


def _filesystem_findings(
    filesystem: Filesystem, log: LogSummary, config: DiskConfig
) -> Iterator[Check]:
    name = f"the {filesystem.mount.type} on {filesystem.device}, which holds {filesystem.folder},"
    options = set(filesystem.mount.options.split(","))
    if events := log.of(EventKind.FILESYSTEM_STOPPED, filesystem.device):
        message = f"{name} stopped taking writes {log.when(events[0])}"
        yield reasons.FILESYSTEM_STOPPED.verdict(message, kernel_lines=events[0].lines)
    elif options & _STOPPED_OPTIONS:
        yield reasons.FILESYSTEM_STOPPED.verdict(f"{name} has stopped taking writes")
    # Before its folder is made, the mount above it may be an image that is meant to be read-only.
    elif "ro" in options and filesystem.exists and filesystem.mount.type not in _ALWAYS_READ_ONLY:
        yield reasons.FILESYSTEM_READ_ONLY.verdict(f"{name} is read-only")
    if filesystem.errors is not None and filesystem.errors > config.max_errors:
        yield reasons.FILESYSTEM_ERRORS.verdict(f"{name} has an error count of {filesystem.errors}")
    if not filesystem.device_present:
        yield reasons.DISK_UNREADABLE.verdict(f"{filesystem.device} is mounted, but not in sysfs")
    if filesystem.errors is None and log.problem:
        yield reasons.DISK_UNREADABLE.verdict(f"filesystem errors cannot be seen: {log.problem}")


def _disk_findings(filesystem: Filesystem, log: LogSummary) -> Iterator[Check]:
    dead = {
        disk
        for disk, controllers in filesystem.controllers.items()
        if all(_is_dead(controller, log) for controller in controllers)
    }
    # A btrfs mount goes on naming a device that has gone, and then does not lead to its others.
    stack_is_known = filesystem.device_present or filesystem.mount.type != "btrfs"
    lost = stack_is_known and _is_lost(filesystem.stack, dead)
    failure = reasons.DISK_DEAD if lost else reasons.DISK_DEGRADED
    for disk, controllers in filesystem.controllers.items():
        if any(controller.state in _LIVE for controller in controllers):
            continue
        states = ", ".join(f"{each.name} is {each.state or 'unreadable'}" for each in controllers)
        events = (e for each in controllers for e in log.of(EventKind.NVME_DISABLED, each.name))
        lines = tuple(line for event in events for line in event.lines)
        reason = failure if disk in dead else reasons.DISK_UNREADABLE
        yield reason.verdict(f"beneath {filesystem.folder}, {states}", kernel_lines=lines)


def _is_dead(controller: DiskController, log: LogSummary) -> bool:
    """The log counts only for one that has gone, since another can take its name."""
    if controller.state:
        return controller.state in _DEAD
    return bool(log.of(EventKind.NVME_DISABLED, controller.name))


def _is_lost(layer: Layer, dead: Set[str]) -> bool:
    """True only where it is certain. If another array fails, its filesystem stops and says so."""
    if not layer.members:
        return layer.name in dead
    lost = [_is_lost(member, dead) for member in layer.members]
    return any(lost) if layer.needs_all else all(lost)
