"""The physical disks behind the kubelet's folder. No device is opened: that blocks its removal."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nodeward_agent.hosts.host import MAX_FILE, Host, number_of, value_of
from nodeward_agent.probes.system.disk_kinds import Disk, disk_at
from nodeward_agent.probes.system.kubelet import kubelet_folder
from nodeward_agent.quantities import quantity
from nodeward_api.facts import Facts, FactValue

_SECTOR = 512
_STACKED = re.compile(r"dm-|md|bcache")
_NOT_A_DISK = re.compile(r"loop|z?ram|sr|fd|zd|nvme\d+c\d+n|mmcblk\d+(boot|rpmb)")


@dataclass(frozen=True, slots=True)
class _Mount:
    device: str
    point: str
    source: str


def disk_facts(host: Host) -> Facts:
    names = [name for name in host.names("/sys/block") if not _NOT_A_DISK.match(name)]
    stacks = {n: host.names(f"/sys/block/{n}/slaves") for n in names if _STACKED.match(n)}
    disks = {name: disk_at(host, name) for name in names if name not in stacks}
    device = _device_behind(host, kubelet_folder(host))
    tops = _members(host, device.rpartition("/")[2]) if device else ()
    behind = [disks.get(name, Disk()) for name in _bottoms(tops, stacks, names)]
    sectors = number_of(host, f"{device}/size") if device else None
    types = {disk.type for disk in (*behind, *(d for d in disks.values() if d.built_in))}
    facts: dict[str, FactValue | None] = {
        "disk.type": _slowest({disk.type for disk in behind}),
        "disk.transport": _only({disk.transport for disk in behind}),
        "disk.types": tuple(sorted(types - {""})),
        "disk.size": quantity(sectors * _SECTOR) if sectors else None,
    }
    return {name: value for name, value in facts.items() if value}


def _slowest(types: set[str]) -> str:
    return "hdd" if "hdd" in types else _only(types)


def _only(values: set[str]) -> str:
    return next(iter(values)) if len(values) == 1 else ""


def _device_behind(host: Host, folder: str) -> str | None:
    """The sysfs folder of the block device that holds `folder`, or will once it is made."""
    mounts = _mounts(host)
    parts = folder.rstrip("/").split("/")
    ancestors = [host.resolve("/".join(parts[:end])) for end in range(len(parts), 1, -1)]
    real = ancestors[0] if ancestors and ancestors[0] else _unmade(parts, ancestors)
    above = [mount for mount in mounts if f"{real}/".startswith(mount.point.rstrip("/") + "/")]
    if not above:
        return None
    mount = max(reversed(above), key=lambda mount: len(mount.point))
    if not mount.device.startswith("0:"):
        return host.resolve(f"/sys/dev/block/{mount.device}")
    # btrfs reports an anonymous device number.
    node = host.resolve(mount.source) if mount.source.startswith("/dev/") else None
    return host.resolve(f"/sys/class/block/{node.rpartition('/')[2]}") if node else None


def _unmade(parts: list[str], ancestors: list[str | None]) -> str:
    for missing, ancestor in enumerate(ancestors):
        if ancestor:
            return "/".join([ancestor, *parts[len(parts) - missing :]])
    return "/".join(parts)


def _mounts(host: Host) -> list[_Mount]:
    """Process 1 has the host's view, where the agent has its container's."""
    text = value_of(host, "/proc/1/mountinfo", 4 * MAX_FILE)
    # In a copy of a host, `self` is a plain folder and not a link to the agent's own process.
    if not text and (not host.root or host.resolve("/proc/self") == "/proc/self"):
        text = value_of(host, "/proc/self/mountinfo", 4 * MAX_FILE)
    lines = re.findall(r"^\d+ \d+ (\d+:\d+) \S+ (\S+) .*? - \S+ (\S+)", text, re.M)
    return [_Mount(device, point.replace("\\040", " "), source) for device, point, source in lines]


def _members(host: Host, name: str) -> tuple[str, ...]:
    """A btrfs file system can span devices, and its mount names only one."""
    pools = [host.names(f"/sys/fs/btrfs/{pool}/devices") for pool in host.names("/sys/fs/btrfs")]
    return next((devices for devices in pools if name in devices), (name,))


def _bottoms(
    tops: Iterable[str], stacks: Mapping[str, tuple[str, ...]], names: list[str]
) -> set[str]:
    """Through partitions, LVM, RAID and dm-crypt, down to what has nothing beneath it."""
    seen: set[str] = set()
    waiting = list(tops)
    while waiting:
        name = _whole_disk(waiting.pop(), names)
        if name not in seen:
            seen.add(name)
            waiting += stacks.get(name, ())
    return {name for name in seen if not stacks.get(name)}


def _whole_disk(name: str, names: list[str]) -> str:
    return name if name in names else re.sub(r"(?<=\d)p\d+$|(?<=\D)\d+$", "", name)
