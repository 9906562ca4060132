"""The reasons of the GPU checks."""

from nodeward_api.checks import Status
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
)
DRIVER_NOT_LOADED = Reason(
    _CHECK,
    "DriverNotLoaded",
    Status.FAIL,
    "The library is there, but the kernel module is not loaded",
    'run "modprobe nvidia"; if that fails, rebuild the module for this kernel',
)
DRIVER_MISMATCH = Reason(
    _CHECK,
    "DriverMismatch",
    Status.FAIL,
    "The library and the loaded kernel module differ in version",
    "reboot the node to load the new kernel module",
)
NOUVEAU_BOUND = Reason(
    _CHECK,
    "NouveauBound",
    Status.FAIL,
    "The nouveau driver holds the GPU",
    "blacklist nouveau, install the NVIDIA driver, then reboot",
)
DRIVER_NOT_BOUND = Reason(
    _CHECK,
    "DriverNotBound",
    Status.FAIL,
    "An AMD or Intel GPU lacks its driver",
    "install and load the vendor's kernel driver",
)
DRIVER_HUNG = Reason(
    _CHECK,
    "DriverHung",
    Status.FAIL,
    "The driver missed three deadlines in a row",
    "look for XIDs in the kernel log, then reboot the node",
)
DRIVER_FAULT = Reason(
    _CHECK,
    "DriverFault",
    Status.FAIL,
    "The driver reports a fault as it starts",
    'look for "NVRM" in the kernel log, then reboot the node',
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
)
GPU_MISSING = Reason(
    _CHECK,
    "GpuMissing",
    Status.FAIL,
    "A GPU is on the bus, but the driver does not list it",
    'look for "NVRM" in the kernel log, then reboot the node',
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
)
ROW_REMAP_FAILED = Reason(
    _CHECK,
    "RowRemapFailed",
    Status.FAIL,
    "A bad memory row could not be remapped",
    "replace the GPU",
)
UNCORRECTABLE_MEMORY = Reason(
    _CHECK,
    "UncorrectableMemory",
    Status.FAIL,
    "ECC counted an uncorrectable error since the last reset",
    "reset the GPU or reboot the node, which retires the bad memory",
)
RESET_REQUIRED = Reason(
    _CHECK,
    "ResetRequired",
    Status.FAIL,
    "The driver demands a reset or a reboot",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
)
FABRIC_DOWN = Reason(
    _CHECK,
    "FabricDown",
    Status.FAIL,
    "The NVSwitch fabric is not started, or is unhealthy",
    "start nvidia-fabricmanager, at exactly the driver's version, and read its log",
)
FABRIC_NOT_READY = Reason(
    _CHECK,
    "FabricNotReady",
    Status.UNKNOWN,
    "The fabric is still starting, or no Fabric Manager can be seen",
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
