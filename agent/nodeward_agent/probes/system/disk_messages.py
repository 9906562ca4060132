"""Reads the kernel's messages about filesystems and NVMe controllers that have stopped."""

import re

from nodeward_agent.probes.kernel_log.events import Cleared, EventKind, LogChange, LoggedEvent

# All are matched from the start, because the messages about lesser errors quote file names.
_STOPPED = re.compile(
    r"XFS \((\S+)\): (?:Filesystem has been shut down|[^\"']*Shutting down filesystem)"
    r"|EXT4-fs \((\S+)\): (?:Remounting filesystem read-only|shut down requested)"
    r"|BTRFS info \(device ([^\s:)]+)[^)]*\): forced readonly"
)
_MOUNTED = re.compile(
    r"XFS \((\S+)\): Ending (?:clean mount|recovery)"
    r"|EXT4-fs \((\S+)\): mounted filesystem"
    r"|BTRFS info \(device ([^\s:)]+)[^)]*\): first mount"
)
_NVME_DISABLED = re.compile(
    r"nvme (nvme\d+): (?:Disabling device after reset failure|Removing after probe failure)"
)
_NVME_STARTED = re.compile(r"nvme (nvme\d+): pci function ")


def parse_disk_message(message: str) -> list[LogChange]:
    for kind, begins, ends in (
        (EventKind.FILESYSTEM_STOPPED, _STOPPED, _MOUNTED),
        (EventKind.NVME_DISABLED, _NVME_DISABLED, _NVME_STARTED),
    ):
        if found := begins.match(message):
            return [LoggedEvent(kind, _device(found))]
        if found := ends.match(message):
            return [Cleared((kind,), _device(found))]
    return []


def _device(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()))
