"""What one disk is, and whether the kernel's `rotational` flag can be believed of it."""

import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, number_of, value_of

# The first that matches the disk's place in sysfs.
_TRANSPORTS = (
    ("network", r"/(rbd|nbd|drbd)\d+$|/nvme-fabrics/"),
    ("iscsi", r"/session\d+/"),
    ("fc", r"/rport-"),
    ("usb", r"/usb\d+/"),
    ("nvme", r"/nvme\d+n\d+$"),
    ("virtio", r"/virtio\d+/|/vd[a-z]+$"),
    ("xen", r"/xvd[a-z]+$"),
    ("mmc", r"/mmcblk\d+$"),
    ("sata", r"/ata\d+/"),
    ("sas", r"/end_device-"),
    ("scsi", r"/sd[a-z]+$"),
)
_ELSEWHERE = ("network", "iscsi", "fc", "usb", "xen", "")
_CLOUD_VOLUME = re.compile(
    r"Elastic Block Store|nvme_card-pd|PersistentDisk|MSFT NVMe Accelerator|^Msft Virtual"
    r"|BlockVolume|^(DO|HC) Volume|Elastic Block Storage|^IET |^LIO-ORG",
    re.I,
)
_EMULATED = re.compile(r"QEMU|VMware|VBOX|Virtual|NUTANIX", re.I)
_RAID = re.compile(
    r"PERC|RAID|LOGICAL VOLUME|\bMR\d{4}|\bSMC\d{4}|DELLBOSS"
    r"|^(LSI|AVAGO|BROADCOM|Adaptec|ASR\d+|Areca|Cisco|FTS)\b",
    re.I,
)
# Behind these, only a disk that shows a drive maker's name is passed through as it is.
_RAID_DRIVER = re.compile(r"megaraid|hpsa|smartpqi|aacraid|arcmsr|mpi3mr|3w-")
_DRIVE_MAKER = re.compile(r"ATA |SEAGATE|TOSHIBA|HGST|HITACHI|WDC? ", re.I)


@dataclass(frozen=True, slots=True)
class Disk:
    type: str = ""
    transport: str = ""
    built_in: bool = False  # part of the machine, so that no volume attached later is one


def disk_at(host: Host, name: str) -> Disk:
    folder = f"/sys/block/{name}"
    place = host.resolve(folder) or folder
    adapter = re.search(r"/(host\d+)/", place)
    return _classify(
        place=place,
        driver=value_of(host, f"/sys/class/scsi_host/{adapter[1]}/proc_name") if adapter else "",
        model=" ".join(value_of(host, f"{folder}/device/{part}") for part in ("vendor", "model")),
        rotational=number_of(host, f"{folder}/queue/rotational"),
        removable=number_of(host, f"{folder}/removable") == 1,
        fabric=_fabric(host, folder) if name.startswith("nvme") else "",
    )


def _fabric(host: Host, folder: str) -> str:
    """Returns an NVMe disk's transport. With multipath, the controllers are inside `device`."""
    inside = [name for name in host.names(f"{folder}/device") if re.fullmatch(r"nvme\d+", name)]
    found = [value_of(host, f"{folder}/device/{name}/transport") for name in (".", *inside)]
    return next(filter(None, found), "")


def _classify(
    *, place: str, driver: str, model: str, rotational: int | None, removable: bool, fabric: str
) -> Disk:
    model = model.strip()
    transport = next((name for name, pattern in _TRANSPORTS if re.search(pattern, place)), "")
    if fabric not in ("", "pcie") or (transport != "iscsi" and _CLOUD_VOLUME.search(model)):
        return Disk(transport="network")
    if transport in _ELSEWHERE or rotational is None:
        return Disk(transport=transport)
    if transport in ("sas", "scsi") and model.startswith("ATA "):
        transport = "sata"
    emulated = transport == "virtio" or bool(_EMULATED.search(model))
    if emulated and transport == "nvme":  # NVMe says 0 whatever is behind it
        return Disk(transport=transport)
    # Hypervisors and RAID controllers say 1 unless told otherwise, so only their 0 means anything.
    raid = _RAID.search(model) or (_RAID_DRIVER.match(driver) and not _DRIVE_MAKER.match(model))
    if rotational and (emulated or raid):
        return Disk(transport=transport)
    return Disk("hdd" if rotational else "ssd", transport, built_in=not (emulated or removable))
