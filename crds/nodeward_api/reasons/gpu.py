"""The reasons of the GPU checks."""

from nodeward_api.checks import Harm, Remedy, Status
from nodeward_api.reasons.common import NEEDS_ACCESS, Reason

_CHECK = "gpu.driver"
DRIVER_READY = Reason(_CHECK, "DriverReady", Status.PASS, "The driver answers")
DRIVER_BOUND = Reason(_CHECK, "DriverBound", Status.PASS, "Each AMD or Intel GPU has its driver")
DRIVER_NOT_INSTALLED = Reason(
    _CHECK,
    "DriverNotInstalled",
    Status.FAIL,
    "There is neither a kernel module nor a library",
    "install the NVIDIA driver, or let the GPU Operator install it",
    harm=Harm.STARTS,
)
DRIVER_NOT_LOADED = Reason(
    _CHECK,
    "DriverNotLoaded",
    Status.FAIL,
    "The library is there, but the kernel module is not loaded",
    'run "modprobe nvidia"; if that fails, rebuild the module for this kernel',
    harm=Harm.STARTS,
    remedy=Remedy.REBOOT,
)
DRIVER_MISMATCH = Reason(
    _CHECK,
    "DriverMismatch",
    Status.FAIL,
    "The library and the loaded kernel module differ in version",
    "reboot the node to load the new kernel module",
    harm=Harm.STARTS,
    remedy=Remedy.REBOOT,
)
NOUVEAU_BOUND = Reason(
    _CHECK,
    "NouveauBound",
    Status.FAIL,
    "The nouveau driver holds the GPU",
    "blacklist nouveau, install the NVIDIA driver, then reboot",
    harm=Harm.STARTS,
)
DRIVER_NOT_BOUND = Reason(
    _CHECK,
    "DriverNotBound",
    Status.FAIL,
    "An AMD or Intel GPU lacks its driver",
    "install and load the vendor's kernel driver",
    harm=Harm.STARTS,
)
DRIVER_HUNG = Reason(
    _CHECK,
    "DriverHung",
    Status.FAIL,
    "The driver missed three deadlines in a row, or nine without persistence mode",
    "look for XIDs in the kernel log, then reboot the node",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
DRIVER_FAULT = Reason(
    _CHECK,
    "DriverFault",
    Status.FAIL,
    "The driver reports a fault as it starts",
    'look for "NVRM" in the kernel log, then reboot the node',
    harm=Harm.STARTS,
    remedy=Remedy.REBOOT,
)
DRIVER_SLOW = Reason(
    _CHECK,
    "DriverSlow",
    Status.UNKNOWN,
    "The driver missed a deadline",
    "if this recurs, turn on persistence mode or raise gpu.timeout in the agent's config",
)
LIBRARY_NOT_FOUND = Reason(
    _CHECK,
    "LibraryNotFound",
    Status.UNKNOWN,
    "The kernel module is loaded, but no NVML library or nvidia-smi that fits it was found",
    "install the driver's utilities, or list their folder in gpu.driverFolders",
)
DRIVER_UNREACHABLE = Reason(
    _CHECK,
    "DriverUnreachable",
    Status.UNKNOWN,
    "The kernel has the GPUs, but the agent cannot use the driver",
    f"{NEEDS_ACCESS}; if it is so already, restart the agent's pod",
)

_CHECK = "gpu.devices"
DEVICES_ANSWER = Reason(_CHECK, "DevicesAnswer", Status.PASS, "Every GPU on the bus answers")
GPU_LOST = Reason(
    _CHECK,
    "GpuLost",
    Status.FAIL,
    "A GPU answers with a fault, such as having fallen off the bus",
    "power-cycle the node; if it recurs, check the card's seating, power and cooling",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
GPU_MISSING = Reason(
    _CHECK,
    "GpuMissing",
    Status.FAIL,
    "A GPU is on the bus, but the driver does not list it",
    'look for "NVRM" in the kernel log, then reboot the node',
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
GPU_UNREACHABLE = Reason(
    _CHECK, "GpuUnreachable", Status.UNKNOWN, "The agent may not open a GPU", NEEDS_ACCESS
)

_CHECK = "gpu.health"
HEALTHY = Reason(
    _CHECK, "Healthy", Status.PASS, "No fault stands; the message lists lesser findings"
)
FATAL_XID = Reason(
    _CHECK,
    "FatalXid",
    Status.FAIL,
    "The kernel logged a fatal XID since the last boot or GPU reset",
    "reset the GPU or reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
FATAL_SXID = Reason(
    _CHECK,
    "FatalSxid",
    Status.FAIL,
    "An NVSwitch logged a fatal SXid since the last boot",
    "reboot the node; if it recurs, have the GPU board examined",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
ROW_REMAP_FAILED = Reason(
    _CHECK,
    "RowRemapFailed",
    Status.FAIL,
    "A bad memory row could not be remapped",
    "replace the GPU",
    harm=Harm.GPUS,
    remedy=Remedy.REPLACE,
)
UNCORRECTABLE_MEMORY = Reason(
    _CHECK,
    "UncorrectableMemory",
    Status.FAIL,
    "ECC counted an uncorrectable error since the last reset",
    "reset the GPU or reboot the node, which retires the bad memory",
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
RESET_REQUIRED = Reason(
    _CHECK,
    "ResetRequired",
    Status.FAIL,
    "The driver demands a reset. Where it then refuses queries, `gpu.devices` says so",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
REBOOT_REQUIRED = Reason(
    _CHECK,
    "RebootRequired",
    Status.FAIL,
    "The driver demands a reboot",
    "reboot the node",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
RESET_PENDING = Reason(
    _CHECK,
    "ResetPending",
    Status.FAIL,
    "A memory error was contained, or the driver asks for the GPU to be drained",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
FABRIC_DOWN = Reason(
    _CHECK,
    "FabricDown",
    Status.FAIL,
    "The NVSwitch fabric is not started, or is unhealthy",
    "start nvidia-fabricmanager, at exactly the driver's version, and read its log",
    harm=Harm.GPUS,
)
FABRIC_MANAGER_MISSING = Reason(
    _CHECK,
    "FabricManagerMissing",
    Status.FAIL,
    "The host has NVSwitches, and no Fabric Manager has run for `gpu.fabricGrace`",
    "start nvidia-fabricmanager, at exactly the driver's version, and read its log",
    harm=Harm.STARTS,
)
FABRIC_TIMED_OUT = Reason(
    _CHECK,
    "FabricTimedOut",
    Status.FAIL,
    "The GPU's fabric is recovering from an access timeout",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
FABRIC_MISCONFIGURED = Reason(
    _CHECK,
    "FabricMisconfigured",
    Status.FAIL,
    "The fabric reports an incorrect configuration",
    'see the Fabric section of "nvidia-smi -q", and Fabric Manager\'s log',
    harm=Harm.RISK,
)
UNLICENSED = Reason(
    _CHECK,
    "Unlicensed",
    Status.FAIL,
    "A vGPU has no licence, and so will be slowed down",
    "check nvidia-gridd's log, its client token and the licence server",
    harm=Harm.RISK,
)
RESET_FAILED = Reason(
    _CHECK,
    "ResetFailed",
    Status.FAIL,
    "amdgpu could not reset or start a GPU",
    "reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
UNCORRECTABLE_ERRORS = Reason(
    _CHECK,
    "UncorrectableErrors",
    Status.FAIL,
    "An AMD GPU has had an uncorrectable error since the driver loaded",
    "reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
BAD_PAGES = Reason(
    _CHECK,
    "BadPages",
    Status.FAIL,
    "An AMD GPU has more bad pages than the driver allows, or one that it could not retire",
    "replace the GPU",
    harm=Harm.RISK,
    remedy=Remedy.REPLACE,
)
GPU_RESETTING = Reason(
    _CHECK,
    "GpuResetting",
    Status.UNKNOWN,
    "amdgpu is resetting a GPU",
    "wait for the reset; if this lasts, reboot the node",
)
ERROR_COUNT_UNREADABLE = Reason(
    _CHECK,
    "ErrorCountUnreadable",
    Status.UNKNOWN,
    "amdgpu does not tell an error count, as during a reset",
    "if this lasts, look for amdgpu in the kernel log",
)
FABRIC_NOT_READY = Reason(
    _CHECK,
    "FabricNotReady",
    Status.UNKNOWN,
    "The fabric is still starting, or Fabric Manager has not been missing for long",
    "if this lasts, check that nvidia-fabricmanager runs",
)
KERNEL_LOG_UNREADABLE = Reason(
    _CHECK, "KernelLogUnreadable", Status.UNKNOWN, "The kernel log may not be read", NEEDS_ACCESS
)

_CHECK = "gpu.compute"
COMPUTE_CORRECT = Reason(_CHECK, "ComputeCorrect", Status.PASS, "Each GPU gave the right answer")
COMPUTE_FAILED = Reason(
    _CHECK,
    "ComputeFailed",
    Status.FAIL,
    "The kernel failed, hung, or gave a wrong answer",
    "reset the GPU or reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
COMPUTE_WAITING = Reason(
    _CHECK,
    "ComputeWaiting",
    Status.UNKNOWN,
    "A GPU has not been idle and healthy since the boot or repair",
    "nothing; the kernel runs once the GPU is idle and healthy",
)
CUDA_UNAVAILABLE = Reason(
    _CHECK,
    "CudaUnavailable",
    Status.UNKNOWN,
    "The agent cannot use the CUDA driver library",
    "install the driver's compute libraries and load nvidia-uvm",
)
COMPUTE_NOT_RUN = Reason(
    _CHECK, "ComputeNotRun", Status.SKIPPED, "Turned off, in MIG mode, over SSH, or from saved XML"
)
