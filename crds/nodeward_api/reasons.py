"""Every reason that an agent's check can give. The manual's tables are made from these."""

from dataclasses import dataclass

from nodeward_api.checks import Check, Device, Harm, Remedy, Status

ANY_CHECK = "any"


@dataclass(frozen=True, slots=True)
class Reason:
    """One reason for a verdict. It always has the same status, hint, harm and remedy."""

    check: str
    name: str
    status: Status
    meaning: str
    fix: str = ""
    harm: Harm | None = None  # of a failure
    remedy: Remedy | None = None

    def verdict(
        self,
        message: str,
        *,
        check: str = "",
        devices: tuple[Device, ...] = (),
        kernel_lines: tuple[str, ...] = (),
    ) -> Check:
        """`check` is needed only for a reason that several checks share."""
        return Check(
            check or self.check,
            self.status,
            self.name,
            message,
            self.fix,
            devices,
            self.harm,
            self.remedy,
            kernel_lines=kernel_lines,
        )


REASONS: list[Reason] = []


def _declare(
    check: str,
    name: str,
    status: Status,
    meaning: str,
    fix: str = "",
    *,
    harm: Harm | None = None,
    remedy: Remedy | None = None,
) -> Reason:
    reason = Reason(check, name, status, meaning, fix, harm, remedy)
    REASONS.append(reason)
    return reason


_NEEDS_ACCESS = (
    "run the agent privileged with the host's root mounted, or probe as root (--sudo over SSH)"
)

NO_GPU = _declare(ANY_CHECK, "NoGpu", Status.SKIPPED, "The host has no GPU of its own")
NOT_NVIDIA = _declare(
    ANY_CHECK, "NotNvidia", Status.SKIPPED, "The check applies to NVIDIA GPUs only"
)
GPU_ON_CHIP = _declare(
    ANY_CHECK, "GpuOnChip", Status.SKIPPED, "The host is a Jetson, whose GPU nodeward cannot check"
)
BUS_UNREADABLE = _declare(
    ANY_CHECK, "BusUnreadable", Status.UNKNOWN, "The PCI bus cannot be read", _NEEDS_ACCESS
)
NEEDS_DRIVER = _declare(
    ANY_CHECK, "NeedsDriver", Status.UNKNOWN, "The driver gave nothing to judge", "see gpu.driver"
)
QUERY_FAILED = _declare(
    ANY_CHECK,
    "QueryFailed",
    Status.UNKNOWN,
    "The driver has a query that this check needs, and failed to answer it",
    'if this lasts, run "nvidia-smi -q" as root, and look for "NVRM" in the kernel log',
)
KERNEL_LOG_UNREADABLE = _declare(
    ANY_CHECK,
    "KernelLogUnreadable",
    Status.UNKNOWN,
    "The kernel log may not be read",
    _NEEDS_ACCESS,
)
PROBE_FAILED = _declare(
    ANY_CHECK,
    "ProbeFailed",
    Status.UNKNOWN,
    "The probe itself broke",
    "see the agent's log, and report it as a bug in nodeward",
)

_CHECK = "custom.<name>"
COMMAND_SUCCEEDED = _declare(_CHECK, "CommandSucceeded", Status.PASS, "The command exited with 0")
COMMAND_FAILED = _declare(
    _CHECK,
    "CommandFailed",
    Status.FAIL,
    "The command exited with another status",
    "run the command on the node",
    harm=Harm.STARTS,
)
COMMAND_INCONCLUSIVE = _declare(
    _CHECK,
    "CommandInconclusive",
    Status.UNKNOWN,
    "The command could not start, ran too long, printed too much, or was killed",
    "correct the command or its limits in the agent's config",
)

_CHECK = "gpu.driver"
DRIVER_READY = _declare(_CHECK, "DriverReady", Status.PASS, "The driver answers")
DRIVER_BOUND = _declare(_CHECK, "DriverBound", Status.PASS, "Each AMD or Intel GPU has its driver")
DRIVER_NOT_INSTALLED = _declare(
    _CHECK,
    "DriverNotInstalled",
    Status.FAIL,
    "There is neither a kernel module nor a library",
    "install the NVIDIA driver, or let the GPU Operator install it",
    harm=Harm.STARTS,
)
DRIVER_NOT_LOADED = _declare(
    _CHECK,
    "DriverNotLoaded",
    Status.FAIL,
    "The library is there, but the kernel module is not loaded",
    'run "modprobe nvidia"; if that fails, rebuild the module for this kernel',
    harm=Harm.STARTS,
    remedy=Remedy.REBOOT,
)
DRIVER_MISMATCH = _declare(
    _CHECK,
    "DriverMismatch",
    Status.FAIL,
    "The library and the loaded kernel module differ in version",
    "reboot the node to load the new kernel module",
    harm=Harm.STARTS,
    remedy=Remedy.REBOOT,
)
NOUVEAU_BOUND = _declare(
    _CHECK,
    "NouveauBound",
    Status.FAIL,
    "The nouveau driver holds the GPU",
    "blacklist nouveau, install the NVIDIA driver, then reboot",
    harm=Harm.STARTS,
)
DRIVER_NOT_BOUND = _declare(
    _CHECK,
    "DriverNotBound",
    Status.FAIL,
    "An AMD or Intel GPU lacks its driver",
    "install and load the vendor's kernel driver",
    harm=Harm.STARTS,
)
DRIVER_HUNG = _declare(
    _CHECK,
    "DriverHung",
    Status.FAIL,
    "The driver missed three deadlines in a row, or nine without persistence mode",
    "look for XIDs in the kernel log, then reboot the node",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
DRIVER_FAULT = _declare(
    _CHECK,
    "DriverFault",
    Status.FAIL,
    "The driver reports a fault as it starts",
    'look for "NVRM" in the kernel log, then reboot the node',
    harm=Harm.STARTS,
    remedy=Remedy.REBOOT,
)
DRIVER_SLOW = _declare(
    _CHECK,
    "DriverSlow",
    Status.UNKNOWN,
    "The driver missed a deadline",
    "if this recurs, turn on persistence mode or raise gpu.timeout in the agent's config",
)
LIBRARY_NOT_FOUND = _declare(
    _CHECK,
    "LibraryNotFound",
    Status.UNKNOWN,
    "The kernel module is loaded, but no NVML library or nvidia-smi that fits it was found",
    "install the driver's utilities, or list their folder in gpu.driverFolders",
)
DRIVER_UNREACHABLE = _declare(
    _CHECK,
    "DriverUnreachable",
    Status.UNKNOWN,
    "The kernel has the GPUs, but the agent cannot use the driver",
    f"{_NEEDS_ACCESS}; if it is so already, restart the agent's pod",
)

_CHECK = "gpu.devices"
DEVICES_ANSWER = _declare(_CHECK, "DevicesAnswer", Status.PASS, "Every GPU on the bus answers")
GPU_LOST = _declare(
    _CHECK,
    "GpuLost",
    Status.FAIL,
    "A GPU answers with a fault, such as having fallen off the bus",
    "power-cycle the node; if it recurs, check the card's seating, power and cooling",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
GPU_MISSING = _declare(
    _CHECK,
    "GpuMissing",
    Status.FAIL,
    "A GPU is on the bus, but the driver does not list it",
    'look for "NVRM" in the kernel log, then reboot the node',
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
GPU_UNREACHABLE = _declare(
    _CHECK, "GpuUnreachable", Status.UNKNOWN, "The agent may not open a GPU", _NEEDS_ACCESS
)

_CHECK = "gpu.health"
HEALTHY = _declare(
    _CHECK, "Healthy", Status.PASS, "No fault stands; the message lists lesser findings"
)
FATAL_XID = _declare(
    _CHECK,
    "FatalXid",
    Status.FAIL,
    "The kernel logged a fatal XID since the last boot or GPU reset",
    "reset the GPU or reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
FATAL_SXID = _declare(
    _CHECK,
    "FatalSxid",
    Status.FAIL,
    "An NVSwitch logged a fatal SXid since the last boot",
    "reboot the node; if it recurs, have the GPU board examined",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
ROW_REMAP_FAILED = _declare(
    _CHECK,
    "RowRemapFailed",
    Status.FAIL,
    "A bad memory row could not be remapped",
    "replace the GPU",
    harm=Harm.GPUS,
    remedy=Remedy.REPLACE,
)
UNREPAIRABLE_MEMORY = _declare(
    _CHECK,
    "UnrepairableMemory",
    Status.FAIL,
    "The GPU has a memory fault that it can neither remap nor repair",
    "replace the GPU",
    harm=Harm.GPUS,
    remedy=Remedy.REPLACE,
)
SRAM_THRESHOLD = _declare(
    _CHECK,
    "SramThresholdExceeded",
    Status.FAIL,
    "Over its life, the GPU's SRAM has had more uncorrectable errors than NVIDIA allows",
    "replace the GPU",
    harm=Harm.RISK,
    remedy=Remedy.REPLACE,
)
UNCORRECTABLE_MEMORY = _declare(
    _CHECK,
    "UncorrectableMemory",
    Status.FAIL,
    "ECC counted an uncorrectable error since the last reset",
    "reset the GPU or reboot the node, which retires the bad memory",
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
RESET_REQUIRED = _declare(
    _CHECK,
    "ResetRequired",
    Status.FAIL,
    "The driver demands a reset. Where it then refuses queries, `gpu.devices` says so",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
REBOOT_REQUIRED = _declare(
    _CHECK,
    "RebootRequired",
    Status.FAIL,
    "The driver demands a reboot or a bus reset, or logged an XID that a GPU reset does not end",
    "reboot the node",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
RESET_PENDING = _declare(
    _CHECK,
    "ResetPending",
    Status.FAIL,
    "A memory error was contained, or the driver asks for the GPU to be drained",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
FABRIC_DOWN = _declare(
    _CHECK,
    "FabricDown",
    Status.FAIL,
    "The GPU has not begun to join the NVSwitch fabric, failed to, or has unhealthy routes",
    "start nvidia-fabricmanager, at exactly the driver's version, and read its log",
    harm=Harm.GPUS,
)
FABRIC_MANAGER_MISSING = _declare(
    _CHECK,
    "FabricManagerMissing",
    Status.FAIL,
    "The host has NVSwitches, and no Fabric Manager has run for `gpu.fabricGrace`",
    "start nvidia-fabricmanager, at exactly the driver's version, and read its log",
    harm=Harm.STARTS,
)
FABRIC_STUCK = _declare(
    _CHECK,
    "FabricStuck",
    Status.FAIL,
    "The GPU has waited for the fabric for `gpu.fabricGrace`, so CUDA cannot start",
    "read Fabric Manager's log, or in an NVLink rack that of the switches' manager",
    harm=Harm.STARTS,
)
FABRIC_DEGRADED = _declare(
    _CHECK,
    "FabricDegraded",
    Status.FAIL,
    "The GPU is in the fabric with less than its full bandwidth",
    "reset the GPU or reboot the node; if it recurs, have the links and switches examined",
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
FABRIC_TIMED_OUT = _declare(
    _CHECK,
    "FabricTimedOut",
    Status.FAIL,
    "The GPU's fabric is recovering from an access timeout",
    'run "nvidia-smi --gpu-reset" once the GPU is idle, or reboot the node',
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
FABRIC_MISCONFIGURED = _declare(
    _CHECK,
    "FabricMisconfigured",
    Status.FAIL,
    "The fabric reports an incorrect configuration",
    'see the Fabric section of "nvidia-smi -q", and Fabric Manager\'s log',
    harm=Harm.RISK,
)
UNLICENSED = _declare(
    _CHECK,
    "Unlicensed",
    Status.FAIL,
    "A vGPU has no licence, and so will be slowed down",
    "check nvidia-gridd's log, its client token and the licence server",
    harm=Harm.RISK,
)
RESET_FAILED = _declare(
    _CHECK,
    "ResetFailed",
    Status.FAIL,
    "The driver of an AMD or Intel GPU, or of a Gaudi, could not reset or start it",
    "reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.GPUS,
    remedy=Remedy.REBOOT,
)
UNCORRECTABLE_ERRORS = _declare(
    _CHECK,
    "UncorrectableErrors",
    Status.FAIL,
    "An AMD GPU has had an uncorrectable error since the driver loaded",
    "reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
DEFERRED_ERRORS = _declare(
    _CHECK,
    "DeferredErrors",
    Status.FAIL,
    "An AMD GPU has found uncorrectable errors in memory that no program had read yet",
    "reboot the node, which retires the bad pages; if it recurs, have the GPU replaced",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
BAD_PAGES = _declare(
    _CHECK,
    "BadPages",
    Status.FAIL,
    "An AMD GPU has more bad pages than the driver allows, or one that it could not retire",
    "replace the GPU",
    harm=Harm.RISK,
    remedy=Remedy.REPLACE,
)
GPU_RESETTING = _declare(
    _CHECK,
    "GpuResetting",
    Status.UNKNOWN,
    "The driver is resetting or starting an AMD GPU or a Gaudi",
    "wait for the reset; if this lasts, reboot the node",
)
ERROR_COUNT_UNREADABLE = _declare(
    _CHECK,
    "ErrorCountUnreadable",
    Status.UNKNOWN,
    "amdgpu does not give an error count, as during a reset, or a Gaudi's status cannot be read",
    "if this lasts, look for the driver's messages in the kernel log",
)
FABRIC_NOT_READY = _declare(
    _CHECK,
    "FabricNotReady",
    Status.UNKNOWN,
    "The fabric is starting or recovering, or Fabric Manager has not been missing for long",
    "if this lasts, check that nvidia-fabricmanager runs",
)

_CHECK = "gpu.compute"
COMPUTE_CORRECT = _declare(_CHECK, "ComputeCorrect", Status.PASS, "Each GPU gave the right answer")
COMPUTE_FAILED = _declare(
    _CHECK,
    "ComputeFailed",
    Status.FAIL,
    "The kernel failed, hung, or gave a wrong answer",
    "reset the GPU or reboot the node; if it recurs, have the GPU replaced",
    harm=Harm.GPUS,
    remedy=Remedy.RESET_GPU,
)
COMPUTE_WAITING = _declare(
    _CHECK,
    "ComputeWaiting",
    Status.UNKNOWN,
    "A GPU has not been idle and healthy since the boot or repair, or its fabric is starting",
    "nothing; the kernel runs once the GPU is idle and healthy",
)
CUDA_UNAVAILABLE = _declare(
    _CHECK,
    "CudaUnavailable",
    Status.UNKNOWN,
    "The agent cannot use the CUDA driver library",
    "install the driver's compute libraries and load nvidia-uvm",
)
COMPUTE_NOT_RUN = _declare(
    _CHECK, "ComputeNotRun", Status.SKIPPED, "Turned off, in MIG mode, over SSH, or from saved XML"
)

_CHECK = "runtime.config"
NVIDIA_HANDLER = _declare(
    _CHECK, "NvidiaHandler", Status.PASS, "A GPU pod can run through an NVIDIA handler"
)
CDI_SPEC = _declare(
    _CHECK, "CdiSpec", Status.PASS, "CDI is on, and the device plugin or an admin wrote a GPU spec"
)
DRA_DRIVER = _declare(_CHECK, "DraDriver", Status.PASS, "CDI is on, and NVIDIA's DRA driver runs")
PLATFORM_PROVIDES = _declare(
    _CHECK,
    "PlatformProvides",
    Status.PASS,
    "GKE or an OCI hook gives containers the GPU",
)
NO_NVIDIA_RUNTIME = _declare(
    _CHECK,
    "NoNvidiaRuntime",
    Status.FAIL,
    "There is no NVIDIA handler and no usable CDI spec",
    'run "nvidia-ctk runtime configure" for this runtime, then restart it',
    harm=Harm.STARTS,
)
HANDLER_BINARY_MISSING = _declare(
    _CHECK,
    "HandlerBinaryMissing",
    Status.FAIL,
    "The NVIDIA handler names a binary that does not exist",
    "install the NVIDIA Container Toolkit, or correct the handler's binary",
    harm=Harm.STARTS,
)
HANDLER_OVERRIDDEN = _declare(
    _CHECK,
    "HandlerOverridden",
    Status.FAIL,
    "On containerd 1.x, an import replaces the whole table that held the handler",
    "move that import's settings into the file with the handler, then restart containerd",
    harm=Harm.STARTS,
)
TABLES_IGNORED = _declare(
    _CHECK,
    "TablesIgnored",
    Status.FAIL,
    "The handler is in a table that this config version does not use",
    'make the "version" line of every file fit its tables, then restart containerd',
    harm=Harm.STARTS,
)
CRI_DISABLED = _declare(
    _CHECK,
    "CriDisabled",
    Status.FAIL,
    "`disabled_plugins` turns off the CRI plugin",
    "take it out of disabled_plugins, then restart containerd",
    harm=Harm.STARTS,
)
CONFIG_INVALID = _declare(
    _CHECK,
    "ConfigInvalid",
    Status.FAIL,
    "The runtime would refuse this config, or could start no GPU pod with it",
    "correct the file before the runtime next restarts",
    harm=Harm.STARTS,
)
CONFIG_REJECTED = _declare(
    _CHECK,
    "ConfigRejected",
    Status.FAIL,
    "The config is well formed, but the runtime would serve no pods with it",
    "correct the file before the runtime next restarts",
    harm=Harm.STARTS,
)
HANDLER_NOT_MIGRATED = _declare(
    _CHECK,
    "HandlerNotMigrated",
    Status.FAIL,
    "containerd 2 does not carry the handler over from an old table",
    "move all runtimes to the tables of one config version, state that version, and restart",
    harm=Harm.STARTS,
)
HANDLER_UNUSABLE = _declare(
    _CHECK,
    "HandlerUnusable",
    Status.FAIL,
    "The handler's type, shim or options keep it from running NVIDIA's runtime",
    'run "nvidia-ctk runtime configure" for this runtime, then restart it',
    harm=Harm.STARTS,
)
CGROUP_DRIVER_MISMATCH = _declare(
    _CHECK,
    "CgroupDriverMismatch",
    Status.FAIL,
    "The NVIDIA handler and the kubelet use different cgroup drivers",
    "make the handler's SystemdCgroup fit the kubelet, then restart containerd",
    harm=Harm.STARTS,
)
TOOLKIT_MISCONFIGURED = _declare(
    _CHECK,
    "ToolkitMisconfigured",
    Status.FAIL,
    "With the NVIDIA Container Toolkit's own config, a pod gets no GPU",
    'correct that setting, for example with "nvidia-ctk config --in-place --set"',
    harm=Harm.STARTS,
)
CDI_NOT_REQUESTED = _declare(
    _CHECK,
    "CdiNotRequested",
    Status.FAIL,
    "No NVIDIA handler works, and nothing asks for the devices of the CDI spec",
    'run "nvidia-ctk runtime configure", or give the device plugin the strategy cdi-cri',
    harm=Harm.STARTS,
)
CDI_SPEC_STALE = _declare(
    _CHECK,
    "CdiSpecStale",
    Status.FAIL,
    "The CDI spec in use is for another driver, or needs a file that does not exist",
    'restart the device plugin if it wrote the spec; otherwise run "nvidia-ctk cdi generate"',
    harm=Harm.STARTS,
)
CDI_DISABLED = _declare(
    _CHECK,
    "CdiDisabled",
    Status.FAIL,
    "GPUs are asked for only as CDI devices, and CDI is off",
    'set "enable_cdi = true", then restart containerd',
    harm=Harm.STARTS,
)
CDI_NOT_IN_USE = _declare(
    _CHECK,
    "CdiNotInUse",
    Status.UNKNOWN,
    "Only CDI could give a pod its GPU, and no plugin that asks for CDI devices runs",
    "start the device plugin with a CDI strategy, or the DRA driver, or add an NVIDIA handler",
)
CGROUP_DRIVER_UNKNOWN = _declare(
    _CHECK,
    "CgroupDriverUnknown",
    Status.UNKNOWN,
    "The handlers use different cgroup drivers, and the kubelet's is not known",
    "give every handler the same SystemdCgroup",
)
CONFIG_TOO_NEW = _declare(
    _CHECK,
    "ConfigTooNew",
    Status.UNKNOWN,
    "The config's version is newer than nodeward knows",
    "upgrade nodeward",
)
CONFIG_NOT_STANDARD = _declare(
    _CHECK,
    "ConfigNotStandard",
    Status.UNKNOWN,
    "A file is not valid TOML, but the running containerd 1.x is lenient and may have read it",
    "correct the file before the runtime next restarts",
)
CONFIG_UNREADABLE = _declare(
    _CHECK,
    "ConfigUnreadable",
    Status.UNKNOWN,
    "A config is forbidden, too large, a link out of the host root, or the toolkit's is not TOML",
    "make it a valid file of ordinary size under the host root; if it is forbidden, probe as root",
)
CONFIG_AMBIGUOUS = _declare(
    _CHECK,
    "ConfigAmbiguous",
    Status.UNKNOWN,
    "The verdict depends on containerd's version, which could not be learnt",
    "start containerd, so that it can be asked",
)
RUNTIME_NOT_FOUND = _declare(
    _CHECK,
    "RuntimeNotFound",
    Status.UNKNOWN,
    "The config of the containerd or CRI-O that the kubelet uses was not found",
    "install the runtime, or name its config with --runtime-config",
)

_CHECK = "runtime.live"
DAEMON_AGREES = _declare(
    _CHECK, "DaemonAgrees", Status.PASS, "The daemon runs with the GPU settings"
)
RESTART_NEEDED = _declare(
    _CHECK,
    "RestartNeeded",
    Status.FAIL,
    "The files give containers the GPU, but the daemon runs with other settings",
    'restart the runtime, for example with "systemctl restart containerd"',
    harm=Harm.STARTS,
    remedy=Remedy.RESTART_RUNTIME,
)
DAEMON_OUTDATED = _declare(
    _CHECK,
    "DaemonOutdated",
    Status.FAIL,
    "The daemon has the handler or CDI, but with old options under which a GPU pod fails",
    'restart the runtime, for example with "systemctl restart containerd"',
    harm=Harm.STARTS,
    remedy=Remedy.RESTART_RUNTIME,
)
CRI_NOT_SERVED = _declare(
    _CHECK,
    "CriNotServed",
    Status.FAIL,
    "The daemon answers, but without its CRI plugin",
    "turn on the CRI plugin or fix the error in containerd's log, then restart it",
    harm=Harm.STARTS,
    remedy=Remedy.RESTART_RUNTIME,
)
DAEMON_SILENT = _declare(
    _CHECK,
    "DaemonSilent",
    Status.UNKNOWN,
    "The daemon does not answer, or does not tell its settings",
    "start the runtime, and check that the agent may open its socket",
)
NEEDS_CONFIG = _declare(
    _CHECK, "NeedsConfig", Status.UNKNOWN, "The config could not be judged", "see runtime.config"
)
NOTHING_TO_COMPARE = _declare(
    _CHECK,
    "NothingToCompare",
    Status.SKIPPED,
    "`runtime.config` fails, so a restart would not help",
)

_CHECK = "gpu.links"
LINKS_UP = _declare(_CHECK, "LinksUp", Status.PASS, "No link is narrower or down")
PCIE_NARROW = _declare(
    _CHECK,
    "PcieNarrow",
    Status.FAIL,
    "A GPU's PCIe link is narrower than it was in this boot, or than its siblings'",
    "reboot the node to retrain the link; if it stays narrow, reseat the card and its riser",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
NVLINK_DOWN = _declare(
    _CHECK,
    "NvlinkDown",
    Status.FAIL,
    "An NVLink that was up in this boot is down, or a GPU has fewer up than its siblings",
    "reset the GPU or reboot the node; if it recurs, have the board or bridge examined",
    harm=Harm.RISK,
    remedy=Remedy.RESET_GPU,
)
C2C_LINK_DOWN = _declare(
    _CHECK,
    "C2cLinkDown",
    Status.FAIL,
    "A link between a GPU and its Grace CPU is down",
    "reboot the node; if it recurs, have the board examined",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
LINKS_UNREADABLE = _declare(
    _CHECK,
    "LinksUnreadable",
    Status.UNKNOWN,
    "No GPU tells its PCIe width or its NVLinks, as in some virtual machines",
    "if the host cannot tell, leave gpu.links out of the pool's checks",
)

_CHECK = "gpu.throttling"
FULL_SPEED = _declare(
    _CHECK, "FullSpeed", Status.PASS, "No GPU is in hardware, thermal or power-brake slowdown"
)
SLOWED_DOWN = _declare(
    _CHECK,
    "SlowedDown",
    Status.FAIL,
    "A GPU has been in such a slowdown for `gpu.slowdownFor`",
    "check the node's fans, airflow and power supplies",
    harm=Harm.RISK,
)
SLOWDOWN_SEEN = _declare(
    _CHECK,
    "SlowdownSeen",
    Status.UNKNOWN,
    "A GPU is in such a slowdown, which has not lasted yet",
    "probe again in a few minutes",
)
SLOWDOWN_NOT_REPORTED = _declare(
    _CHECK,
    "SlowdownNotTold",
    Status.SKIPPED,
    "The GPUs do not tell their slowdowns, as vGPUs do not",
)

_CHECK = "rdma.ports"
PORTS_ACTIVE = _declare(
    _CHECK, "PortsActive", Status.PASS, "Every port in use is active; the message lists the others"
)
PORT_DOWN = _declare(
    _CHECK,
    "PortDown",
    Status.FAIL,
    "A port that was active or is cabled is not active, or no InfiniBand port is",
    "check the cable, the switch and the subnet manager; list an unused port in rdma.ignore",
    harm=Harm.RISK,
)
PORT_SLOW = _declare(
    _CHECK,
    "PortSlow",
    Status.FAIL,
    "A port is slower than it was in this boot, or than most adapters of its model",
    "reseat or replace the cable; if the rate is meant, list the port in rdma.ignore",
    harm=Harm.RISK,
)
PORT_FLAPPING = _declare(
    _CHECK,
    "PortFlapping",
    Status.FAIL,
    "A port went down `rdma.flaps` times within `rdma.flapWindow`",
    "clean or replace the cable and its transceivers",
    harm=Harm.RISK,
)
GID_MISSING = _declare(
    _CHECK,
    "GidMissing",
    Status.FAIL,
    "An active RoCE port has no GID, or its IP address's GID is gone or has moved to another index",
    "check the interface's IP address, and restart the interface once no job uses it",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
ADAPTER_FAULT = _declare(
    _CHECK,
    "AdapterFault",
    Status.FAIL,
    "An adapter's firmware has stopped or failed, and has not been restarted since",
    "reboot the node; if it recurs, update the firmware or replace the adapter",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
NO_ACTIVE_PORT = _declare(
    _CHECK,
    "NoActivePort",
    Status.UNKNOWN,
    "The host has only Ethernet ports, and none has been active",
    "bring up the ports' interfaces; if RDMA is not used here, list them in rdma.ignore",
)
PORT_UNREADABLE = _declare(
    _CHECK,
    "PortUnreadable",
    Status.UNKNOWN,
    "A port's state cannot be read, or is in an unknown format",
    _NEEDS_ACCESS,
)
NO_RDMA = _declare(_CHECK, "NoRdma", Status.SKIPPED, "The host has no RDMA port of its own")

_CHECK = "disk.health"
DISKS_LIVE = _declare(
    _CHECK,
    "DisksLive",
    Status.PASS,
    "The disks are live, and their filesystems have logged no error",
)
DISK_DEAD = _declare(
    _CHECK,
    "DiskDead",
    Status.FAIL,
    "An NVMe controller is dead or a SCSI disk is offline, and the filesystem cannot do without it",
    "power-cycle the node; if it recurs, replace the disk",
    harm=Harm.NODE,
    remedy=Remedy.REBOOT,
)
FILESYSTEM_STOPPED = _declare(
    _CHECK,
    "FilesystemStopped",
    Status.FAIL,
    "The kernel has shut a filesystem down, or made it read-only after an error",
    "look for the cause in the kernel log, then reboot the node and check the filesystem",
    harm=Harm.NODE,
    remedy=Remedy.REBOOT,
)
DISK_DEGRADED = _declare(
    _CHECK,
    "DiskDegraded",
    Status.FAIL,
    "A disk or a path is dead, and the filesystem may still work through the others",
    "replace the disk or restore the path; do so before the next reboot",
    harm=Harm.RISK,
)
FILESYSTEM_READ_ONLY = _declare(
    _CHECK,
    "FilesystemReadOnly",
    Status.FAIL,
    "A filesystem is read-only, and the kernel has not said that it stopped",
    "if that is not meant, check the filesystem and mount it read-write",
    harm=Harm.RISK,
)
FILESYSTEM_ERRORS = _declare(
    _CHECK,
    "FilesystemErrors",
    Status.FAIL,
    "ext4 has recorded more errors than `disk.maxErrors` since its last check",
    "run e2fsck on the device while it is not mounted, and check the disk",
    harm=Harm.RISK,
)
DISK_UNREADABLE = _declare(
    _CHECK,
    "DiskUnreadable",
    Status.UNKNOWN,
    "The mounts, the kernel log or a disk's state cannot be read, or a controller is resetting",
    _NEEDS_ACCESS,
)
NO_DISK = _declare(
    _CHECK,
    "NoDisk",
    Status.SKIPPED,
    "The folders are on no block device, as with tmpfs, NFS or ZFS",
)

_CHECK = "host.memory"
MEMORY_SOUND = _declare(
    _CHECK,
    "MemorySound",
    Status.PASS,
    "No uncorrected error is counted or logged. Corrected ones pass",
)
MEMORY_ERROR = _declare(
    _CHECK,
    "MemoryError",
    Status.FAIL,
    "The host's memory has had an uncorrected error since boot",
    "reboot the node; if it recurs, replace the module that the kernel or the BMC names",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
MACHINE_CHECK = _declare(
    _CHECK,
    "MachineCheck",
    Status.FAIL,
    "A CPU has raised an uncorrected machine check since boot",
    "reboot the node; if it recurs, have its CPUs and memory examined",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
MEMORY_UNREADABLE = _declare(
    _CHECK,
    "MemoryUnreadable",
    Status.UNKNOWN,
    "A memory controller's error count cannot be read",
    _NEEDS_ACCESS,
)
NO_ERROR_REPORTING = _declare(
    _CHECK,
    "NoErrorReporting",
    Status.SKIPPED,
    "The host has no EDAC, no machine checks and no firmware error reports",
)

_CHECK = "host.pcie"
PCIE_SOUND = _declare(
    _CHECK,
    "PcieSound",
    Status.PASS,
    "No such error stands. Corrected and recovered ones pass",
)
PCIE_FATAL = _declare(
    _CHECK,
    "PcieFatalError",
    Status.FAIL,
    "The device, or a bridge above it, has had a fatal PCIe error since boot",
    "reboot the node; if it recurs, reseat the card and its riser",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
PCIE_UNRECOVERED = _declare(
    _CHECK,
    "PcieNotRecovered",
    Status.FAIL,
    "The kernel could not recover the device's link after a PCIe error",
    "reboot the node; if it recurs, reseat the card and its riser",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
ADAPTER_NARROW = _declare(
    _CHECK,
    "AdapterNarrow",
    Status.FAIL,
    "An RDMA adapter's PCIe link is narrower than it was in this boot, or than its siblings'",
    "reboot the node to retrain the link; if it stays narrow, reseat the card and its riser",
    harm=Harm.RISK,
    remedy=Remedy.REBOOT,
)
NO_PCIE_DEVICE = _declare(
    _CHECK, "NoPcieDevice", Status.SKIPPED, "The host has no GPU and no RDMA adapter"
)

_CHECK = "host.sensors"
SENSORS_WELL = _declare(
    _CHECK,
    "SensorsWell",
    Status.PASS,
    "Every fan and supply in use works; the message lists the others",
)
FAN_FAILED = _declare(
    _CHECK,
    "FanFailed",
    Status.FAIL,
    "A fan reports a failure or runs too slowly, or one that ran has stopped",
    "replace the fan",
    harm=Harm.RISK,
)
SUPPLY_FAILED = _declare(
    _CHECK,
    "PowerSupplyFailed",
    Status.FAIL,
    "A power supply reports a failure, or one that worked has lost its input or is gone",
    "check its cable and its feed, or replace the supply",
    harm=Harm.RISK,
)
REDUNDANCY_LOST = _declare(
    _CHECK,
    "RedundancyLost",
    Status.FAIL,
    "The fans or the supplies were redundant, and no longer are",
    'find the failed part with "ipmitool sdr elist"',
    harm=Harm.RISK,
)
SENSORS_UNREADABLE = _declare(
    _CHECK,
    "SensorsUnreadable",
    Status.UNKNOWN,
    "The BMC has not answered yet, does not answer, or there is no `ipmitool` to ask it with",
    'if this lasts, try "ipmitool sdr elist" on the node, as root',
)
NO_SENSORS = _declare(
    _CHECK, "NoSensors", Status.SKIPPED, "Neither hwmon nor a BMC shows a fan or a supply"
)
