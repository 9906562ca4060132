"""Follows a folder to its filesystem, and that down to its disks. No device is ever opened."""

import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import MAX_FILE, Host, value_of

_STACKED = re.compile(r"dm-|md|bcache")
_NOT_A_DISK = re.compile(r"loop|z?ram|sr|fd|zd|nvme\d+c\d+n|mmcblk\d+(boot|rpmb)")
_MOUNT = re.compile(r"^\d+ \d+ (\d+:\d+) \S+ (\S+) .*? - (\S+) (\S+) ?(\S*)", re.M)


@dataclass(frozen=True, slots=True)
class Mount:
    number: str  # of the device, as major:minor
    point: str
    type: str
    source: str
    options: str  # the filesystem's own, which all its mounts share


@dataclass(frozen=True, slots=True)
class Layer:
    """A disk, or a device that is made of others."""

    name: str
    members: tuple["Layer", ...] = ()
    needs_all: bool = False  # known to have no redundancy; sysfs does not tell of LVM or btrfs


class BlockDevices:
    """The host's mounts and block devices, read once for a probe."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.mounts = _read_mounts(host)
        self._names = [name for name in host.names("/sys/block") if not _NOT_A_DISK.match(name)]
        self._beneath = {
            name: host.names(f"/sys/block/{name}/slaves")
            for name in self._names
            if _STACKED.match(name)
        }

    @property
    def disks(self) -> list[str]:
        return [name for name in self._names if name not in self._beneath]

    def mount_holding(self, folder: str) -> Mount | None:
        """Returns the mount that holds the folder, or will once the folder is made."""
        path = f"{_real_path(self._host, folder)}/"
        above = [mount for mount in self.mounts if path.startswith(mount.point.rstrip("/") + "/")]
        return max(reversed(above), key=lambda mount: len(mount.point), default=None)

    def device_of(self, mount: Mount) -> str | None:
        """Returns the sysfs folder of the block device that is mounted."""
        if not mount.number.startswith("0:"):
            return self._host.resolve(f"/sys/dev/block/{mount.number}")
        # btrfs reports an anonymous device number.
        node = self._host.resolve(mount.source) if mount.source.startswith("/dev/") else None
        return self._host.resolve(f"/sys/class/block/{node.rpartition('/')[2]}") if node else None

    def disks_behind(self, device: str) -> list[str]:
        """Goes through btrfs, partitions, LVM, RAID and dm-crypt to what has nothing beneath it."""
        seen: set[str] = set()
        waiting = list(self._btrfs_members(device.rpartition("/")[2]))
        while waiting:
            name = self._whole_disk(waiting.pop())
            if name not in seen:
                seen.add(name)
                waiting += self._beneath.get(name, ())
        return sorted(name for name in seen if not self._beneath.get(name))

    def stack(self, device: str) -> Layer:
        """The same way down as `disks_behind`, with its shape."""
        members = self._btrfs_members(device.rpartition("/")[2])
        return Layer("", tuple(self._layer(member, ()) for member in members))

    def _layer(self, device: str, above: tuple[str, ...]) -> Layer:
        name = self._whole_disk(device)
        beneath = () if name in above else self._beneath.get(name, ())
        level = value_of(self._host, f"/sys/block/{name}/md/level") if beneath else ""
        members = tuple(self._layer(each, (*above, name)) for each in beneath)
        return Layer(name, members, needs_all=level in ("raid0", "linear"))

    def _btrfs_members(self, name: str) -> tuple[str, ...]:
        """A btrfs filesystem can span devices, and its mount names only one."""
        names = self._host.names
        pools = [names(f"/sys/fs/btrfs/{pool}/devices") for pool in names("/sys/fs/btrfs")]
        return next((devices for devices in pools if name in devices), (name,))

    def _whole_disk(self, name: str) -> str:
        return name if name in self._names else re.sub(r"(?<=\d)p\d+$|(?<=\D)\d+$", "", name)


def _read_mounts(host: Host) -> list[Mount]:
    """Reads process 1's mounts, which are the host's. The agent's own are its container's."""
    text = value_of(host, "/proc/1/mountinfo", 4 * MAX_FILE)
    # In a copy of a host, `self` is a plain folder and not a link to the agent's own process.
    if not text and (not host.root or host.resolve("/proc/self") == "/proc/self"):
        text = value_of(host, "/proc/self/mountinfo", 4 * MAX_FILE)
    return [
        Mount(number, point.replace("\\040", " "), *rest)
        for number, point, *rest in _MOUNT.findall(text)
    ]


def _real_path(host: Host, folder: str) -> str:
    """Follows links as far as the path exists."""
    parts = folder.rstrip("/").split("/")
    resolved = {end: host.resolve("/".join(parts[:end])) for end in range(len(parts), 1, -1)}
    for end, ancestor in resolved.items():
        if ancestor:
            return "/".join([ancestor, *parts[end:]])
    return "/".join(parts)
