"""The reasons of the checks that the group `training` adds."""

from nodeward_api.checks import Harm, Remedy, Status
from nodeward_api.reasons.common import NEEDS_ACCESS, Reason

_CHECK = "gpu.links"
LINKS_UP = Reason(_CHECK, "LinksUp", Status.PASS, "No link is narrower or down")
PCIE_NARROW = Reason(
    _CHECK,
    "PcieNarrow",
    Status.FAIL,
    "A GPU's PCIe link is narrower than it was in this boot, or than its siblings'",
    "reboot the node to retrain the link; if it stays narrow, reseat the card and its riser",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
NVLINK_DOWN = Reason(
    _CHECK,
    "NvlinkDown",
    Status.FAIL,
    "An NVLink that was up in this boot is down, or a GPU has fewer up than its siblings",
    "reset the GPU or reboot the node; if it recurs, have the board or bridge examined",
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
LINKS_UNREADABLE = Reason(
    _CHECK,
    "LinksUnreadable",
    Status.UNKNOWN,
    "No GPU tells its PCIe width or its NVLinks, as in some virtual machines",
    "if the host cannot tell, leave gpu.links out of the pool's checks",
)

_CHECK = "gpu.throttling"
FULL_SPEED = Reason(
    _CHECK, "FullSpeed", Status.PASS, "No GPU is in hardware, thermal or power-brake slowdown"
)
SLOWED_DOWN = Reason(
    _CHECK,
    "SlowedDown",
    Status.FAIL,
    "A GPU has been in such a slowdown for `gpu.slowdownFor`",
    "check the node's fans, airflow and power supplies",
    harm=Harm.RISK,
)
SLOWDOWN_SEEN = Reason(
    _CHECK,
    "SlowdownSeen",
    Status.UNKNOWN,
    "A GPU is in such a slowdown, which has not lasted yet",
    "probe again in a few minutes",
)
SLOWDOWN_NOT_TOLD = Reason(
    _CHECK,
    "SlowdownNotTold",
    Status.SKIPPED,
    "The GPUs do not tell their slowdowns, as vGPUs do not",
)

_CHECK = "rdma.ports"
PORTS_ACTIVE = Reason(
    _CHECK, "PortsActive", Status.PASS, "Every port in use is active; the message lists the others"
)
PORT_DOWN = Reason(
    _CHECK,
    "PortDown",
    Status.FAIL,
    "A port that was active or is cabled is not active, or no InfiniBand port is",
    "check the cable, the switch and the subnet manager; list an unused port in rdma.ignore",
    harm=Harm.RISK,
)
PORT_SLOW = Reason(
    _CHECK,
    "PortSlow",
    Status.FAIL,
    "A port is slower than it was in this boot, or than most adapters of its model",
    "reseat or replace the cable; if the rate is meant, list the port in rdma.ignore",
    harm=Harm.RISK,
)
PORT_FLAPPING = Reason(
    _CHECK,
    "PortFlapping",
    Status.FAIL,
    "A port went down `rdma.flaps` times within `rdma.flapWindow`",
    "clean or replace the cable and its transceivers",
    harm=Harm.RISK,
)
NO_ACTIVE_PORT = Reason(
    _CHECK,
    "NoActivePort",
    Status.UNKNOWN,
    "The host has only Ethernet ports, and none has been active",
    "bring up the ports' interfaces; if RDMA is not used here, list them in rdma.ignore",
)
PORT_UNREADABLE = Reason(
    _CHECK,
    "PortUnreadable",
    Status.UNKNOWN,
    "A port's state cannot be read, or is in an unknown format",
    NEEDS_ACCESS,
)
NO_RDMA = Reason(_CHECK, "NoRdma", Status.SKIPPED, "The host has no RDMA port of its own")

_CHECK = "disk.health"
DISKS_LIVE = Reason(
    _CHECK,
    "DisksLive",
    Status.PASS,
    "The disks are live, and their filesystems have logged no error",
)
DISK_DEAD = Reason(
    _CHECK,
    "DiskDead",
    Status.FAIL,
    "The kernel has given up on an NVMe controller, or taken a SCSI disk offline",
    "power-cycle the node; if it recurs, replace the disk",
    harm=Harm.NODE,
    remedy=Remedy.REBOOT,
)
FILESYSTEM_STOPPED = Reason(
    _CHECK,
    "FilesystemStopped",
    Status.FAIL,
    "A filesystem has shut down, or is read-only",
    "look for the cause in the kernel log, then reboot the node and check the filesystem",
    harm=Harm.NODE,
    remedy=Remedy.REBOOT,
)
FILESYSTEM_ERRORS = Reason(
    _CHECK,
    "FilesystemErrors",
    Status.FAIL,
    "ext4 has recorded more errors than `disk.maxErrors` since its last check",
    "run e2fsck on the device while it is not mounted, and check the disk",
    harm=Harm.RISK,
)
DISK_UNREADABLE = Reason(
    _CHECK,
    "DiskUnreadable",
    Status.UNKNOWN,
    "The mounts, the kernel log or a disk's state cannot be read, or a controller is resetting",
    NEEDS_ACCESS,
)
NO_DISK = Reason(
    _CHECK,
    "NoDisk",
    Status.SKIPPED,
    "The folders are on no block device, as with tmpfs, NFS or ZFS",
)
