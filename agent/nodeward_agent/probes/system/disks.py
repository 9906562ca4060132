"""The disks behind the kubelet's and the runtime's folders: their facts, and their state."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, number_of, value_of
from nodeward_agent.probes.system.block_devices import BlockDevices, Layer, Mount
from nodeward_agent.probes.system.disk_kinds import Disk, disk_at
from nodeward_agent.probes.system.kubelet import kubelet_folder
from nodeward_agent.quantities import quantity
from nodeward_api.facts import Facts, FactValue

_SECTOR = 512


@dataclass(frozen=True, slots=True)
class DiskController:
    """An NVMe controller or a SCSI device, through which a disk is reached."""

    name: str
    state: str  # the kernel's word; empty where it cannot be read


@dataclass(frozen=True, slots=True)
class Filesystem:
    folder: str  # the kubelet's or the runtime's
    exists: bool  # whether that folder does
    mount: Mount
    device: str  # as the kernel's messages name it, such as nvme0n1p1 or dm-0
    device_present: bool
    errors: int | None  # that ext4 has recorded since its last check
    stack: Layer
    controllers: Mapping[str, tuple[DiskController, ...]]  # the ways to reach each disk


@dataclass(frozen=True, slots=True)
class DiskSurvey:
    facts: Facts
    filesystems: tuple[Filesystem, ...] | None  # on block devices; None if no mount can be read


def survey_disks(host: Host, runtime_folder: str = "") -> DiskSurvey:
    devices = BlockDevices(host)
    kubelet = kubelet_folder(host)
    found: dict[str, Filesystem] = {}
    for folder in filter(None, (kubelet, runtime_folder)):
        mount = devices.mount_holding(folder)
        if mount and mount.source.startswith("/dev/"):
            filesystem = _filesystem(host, devices, folder, mount)
            known = found.get(mount.number)
            if known is None or (filesystem.exists and not known.exists):
                found[mount.number] = filesystem
    facts = _facts(host, devices, kubelet)
    return DiskSurvey(facts, tuple(found.values()) if devices.mounts else None)


def _facts(host: Host, devices: BlockDevices, folder: str) -> Facts:
    disks = {name: disk_at(host, name) for name in devices.disks}
    mount = devices.mount_holding(folder)
    device = devices.device_of(mount) if mount else None
    behind = [disks.get(name, Disk()) for name in devices.disks_behind(device)] if device else []
    sectors = number_of(host, f"{device}/size") if device else None
    built_in = [disk for disk in disks.values() if disk.built_in]
    facts: dict[str, FactValue | None] = {
        "disk.type": _slowest({disk.type for disk in behind}),
        "disk.transport": _only({disk.transport for disk in behind}),
        "disk.types": tuple(sorted({disk.type for disk in behind + built_in} - {""})),
        "disk.size": quantity(sectors * _SECTOR) if sectors else None,
    }
    return {name: value for name, value in facts.items() if value}


def _slowest(types: set[str]) -> str:
    return "hdd" if "hdd" in types else _only(types)


def _only(values: set[str]) -> str:
    return next(iter(values)) if len(values) == 1 else ""


def _filesystem(host: Host, devices: BlockDevices, folder: str, mount: Mount) -> Filesystem:
    device = devices.device_of(mount)
    name = (device or mount.source).rpartition("/")[2]
    # The kernel removes the disk of an NVMe controller that it gives up on. Its mount stays.
    disks = devices.disks_behind(device or mount.source)
    return Filesystem(
        folder,
        exists=host.resolve(folder) is not None,
        mount=mount,
        device=name,
        device_present=device is not None,
        errors=number_of(host, f"/sys/fs/ext4/{name}/errors_count"),
        stack=devices.stack(device or mount.source),
        controllers={disk: found for disk in disks if (found := _controllers(host, disk))},
    )


def _controllers(host: Host, disk: str) -> tuple[DiskController, ...]:
    folder = f"/sys/block/{disk}/device"
    if nvme := re.fullmatch(r"(nvme\d+)n\d+", disk):
        # With multipath, `device` is the subsystem, and the controllers are inside it.
        inside = [name for name in host.names(folder) if re.fullmatch(r"nvme\d+", name)]
        own = re.findall(r"/(nvme\d+)(?=/)", host.resolve(f"/sys/block/{disk}") or "")
        return tuple(
            DiskController(name, value_of(host, f"/sys/class/nvme/{name}/state"))
            for name in inside or own or [nvme[1]]
        )
    state = value_of(host, f"{folder}/state") if disk.startswith("sd") else ""
    return (DiskController(disk, state),) if state else ()
