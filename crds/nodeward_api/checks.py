"""Every check that a pool can ask for, and the verdict that a check gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

CONDITION_PREFIX = "condition."
REQUIRE = "require"

CHECKS: Mapping[str, str] = {
    "gpu.driver": "NVML starts and fits the kernel module, or another vendor's driver is bound",
    "gpu.devices": "Every GPU on the bus answers, and none has gone",
    "gpu.health": (
        "No fatal XID, uncorrectable memory fault, failed remap or reset, or demanded reset "
        "stands, and the NVSwitch fabric, if any, is up"
    ),
    "runtime.config": "The runtime's config gives containers the GPU",
    "runtime.live": "The running daemon agrees with that config",
    "gpu.advertised": "The Node's allocatable GPU resources cover its GPUs",
    "gpu.compute": "A small CUDA kernel gives the right answer on each GPU",
    "gpu.links": (
        "No GPU's PCIe link is narrower, and no NVLink that was up is down, compared with when the "
        "node was admitted or with its sibling GPUs"
    ),
    "gpu.throttling": "No GPU is in lasting hardware, thermal or power-brake slowdown",
    "rdma.ports": (
        "Every port that was active at admission is active, at its rate, and not flapping"
    ),
    "disk.health": (
        "The disks and filesystems behind the kubelet's and the runtime's folders are live, "
        "with no error logged"
    ),
}

# This group never grows: a pool that passes today must not evict after an upgrade.
GPU_GROUP = "gpu"
GPU_CHECKS = ("gpu.driver", "gpu.devices", "gpu.health", "runtime.config", "runtime.live")
TRAINING_GROUP = "training"
TRAINING_CHECKS = (*GPU_CHECKS, "gpu.links", "gpu.throttling", "rdma.ports", "disk.health")


class Status(StrEnum):
    PASS = "Pass"
    FAIL = "Fail"
    UNKNOWN = "Unknown"
    SKIPPED = "Skipped"


class Remedy(StrEnum):
    """What repairs a failure, mildest first."""

    RESTART_RUNTIME = "RestartRuntime"
    RESET_GPU = "ResetGPU"
    REBOOT = "Reboot"
    REPLACE = "Replace"


@dataclass(frozen=True, slots=True)
class Device:
    """A GPU at fault. One that the driver cannot reach has no UUID."""

    uuid: str = ""
    address: str = ""


@dataclass(frozen=True, slots=True)
class Check:
    """One verdict. The message says what was found and where; the hint says what to do."""

    name: str
    status: Status
    reason: str = ""
    message: str = ""
    hint: str = ""
    devices: tuple[Device, ...] = ()  # none: the whole node
    close_only: bool = False  # running pods are unharmed, so this failure never evicts
    remedy: Remedy | None = None  # None: a person must look
    run: str = ""  # names the run behind a cached result; empty if it ran for this report
    kernel_lines: tuple[str, ...] = ()  # the kernel's own words about the failure
