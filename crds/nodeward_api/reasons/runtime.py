"""The reasons of the container runtime's checks."""

from nodeward_api.checks import Harm, Remedy, Status
from nodeward_api.reasons.common import Reason

_CHECK = "runtime.config"
NVIDIA_HANDLER = Reason(
    _CHECK, "NvidiaHandler", Status.PASS, "A GPU pod can run through an NVIDIA handler"
)
CDI_SPEC = Reason(
    _CHECK, "CdiSpec", Status.PASS, "CDI is on, and the device plugin or an admin wrote a GPU spec"
)
DRA_DRIVER = Reason(_CHECK, "DraDriver", Status.PASS, "CDI is on, and NVIDIA's DRA driver runs")
PLATFORM_PROVIDES = Reason(
    _CHECK,
    "PlatformProvides",
    Status.PASS,
    "GKE or an OCI hook gives containers the GPU",
)
NO_NVIDIA_RUNTIME = Reason(
    _CHECK,
    "NoNvidiaRuntime",
    Status.FAIL,
    "There is no NVIDIA handler and no usable CDI spec",
    'run "nvidia-ctk runtime configure" for this runtime, then restart it',
    harm=Harm.STARTS,
)
HANDLER_BINARY_MISSING = Reason(
    _CHECK,
    "HandlerBinaryMissing",
    Status.FAIL,
    "The NVIDIA handler names a binary that does not exist",
    "install the NVIDIA Container Toolkit, or correct the handler's binary",
    harm=Harm.STARTS,
)
HANDLER_OVERRIDDEN = Reason(
    _CHECK,
    "HandlerOverridden",
    Status.FAIL,
    "On containerd 1.x, an import replaces the whole table that held the handler",
    "move that import's settings into the file with the handler, then restart containerd",
    harm=Harm.STARTS,
)
TABLES_IGNORED = Reason(
    _CHECK,
    "TablesIgnored",
    Status.FAIL,
    "The handler is in a table that this config version does not use",
    'make the "version" line of every file fit its tables, then restart containerd',
    harm=Harm.STARTS,
)
CRI_DISABLED = Reason(
    _CHECK,
    "CriDisabled",
    Status.FAIL,
    "`disabled_plugins` turns off the CRI plugin",
    "take it out of disabled_plugins, then restart containerd",
    harm=Harm.STARTS,
)
CONFIG_INVALID = Reason(
    _CHECK,
    "ConfigInvalid",
    Status.FAIL,
    "The runtime would refuse this config, or could start no GPU pod with it",
    "correct the file before the runtime next restarts",
    harm=Harm.STARTS,
)
CONFIG_REJECTED = Reason(
    _CHECK,
    "ConfigRejected",
    Status.FAIL,
    "The config is well formed, but the runtime would serve no pods with it",
    "correct the file before the runtime next restarts",
    harm=Harm.STARTS,
)
HANDLER_NOT_MIGRATED = Reason(
    _CHECK,
    "HandlerNotMigrated",
    Status.FAIL,
    "containerd 2 does not carry the handler over from an old table",
    "move all runtimes to the tables of one config version, state that version, and restart",
    harm=Harm.STARTS,
)
HANDLER_UNUSABLE = Reason(
    _CHECK,
    "HandlerUnusable",
    Status.FAIL,
    "The handler's type, shim or options keep it from running NVIDIA's runtime",
    'run "nvidia-ctk runtime configure" for this runtime, then restart it',
    harm=Harm.STARTS,
)
CGROUP_DRIVER_MISMATCH = Reason(
    _CHECK,
    "CgroupDriverMismatch",
    Status.FAIL,
    "The NVIDIA handler and the kubelet use different cgroup drivers",
    "make the handler's SystemdCgroup fit the kubelet, then restart containerd",
    harm=Harm.STARTS,
)
TOOLKIT_MISCONFIGURED = Reason(
    _CHECK,
    "ToolkitMisconfigured",
    Status.FAIL,
    "With the NVIDIA Container Toolkit's own config, a pod gets no GPU",
    'correct that setting, for example with "nvidia-ctk config --in-place --set"',
    harm=Harm.STARTS,
)
CDI_NOT_REQUESTED = Reason(
    _CHECK,
    "CdiNotRequested",
    Status.FAIL,
    "No NVIDIA handler works, and nothing asks for the devices of the CDI spec",
    'run "nvidia-ctk runtime configure", or give the device plugin the strategy cdi-cri',
    harm=Harm.STARTS,
)
CDI_SPEC_STALE = Reason(
    _CHECK,
    "CdiSpecStale",
    Status.FAIL,
    "The CDI spec in use is for another driver, or needs a file that does not exist",
    'restart the device plugin if it wrote the spec; otherwise run "nvidia-ctk cdi generate"',
    harm=Harm.STARTS,
)
CDI_DISABLED = Reason(
    _CHECK,
    "CdiDisabled",
    Status.FAIL,
    "GPUs are asked for only as CDI devices, and CDI is off",
    'set "enable_cdi = true", then restart containerd',
    harm=Harm.STARTS,
)
CDI_NOT_IN_USE = Reason(
    _CHECK,
    "CdiNotInUse",
    Status.UNKNOWN,
    "Only CDI could give a pod its GPU, and no plugin that asks for CDI devices runs",
    "start the device plugin with a CDI strategy, or the DRA driver, or add an NVIDIA handler",
)
CGROUP_DRIVER_UNKNOWN = Reason(
    _CHECK,
    "CgroupDriverUnknown",
    Status.UNKNOWN,
    "The handlers use different cgroup drivers, and the kubelet's is not known",
    "give every handler the same SystemdCgroup",
)
CONFIG_TOO_NEW = Reason(
    _CHECK,
    "ConfigTooNew",
    Status.UNKNOWN,
    "The config's version is newer than nodeward knows",
    "upgrade nodeward",
)
CONFIG_NOT_STANDARD = Reason(
    _CHECK,
    "ConfigNotStandard",
    Status.UNKNOWN,
    "A file is not valid TOML, but the running containerd 1.x is lenient and may have read it",
    "correct the file before the runtime next restarts",
)
CONFIG_UNREADABLE = Reason(
    _CHECK,
    "ConfigUnreadable",
    Status.UNKNOWN,
    "A config is forbidden, too large, a link out of the host root, or the toolkit's is not TOML",
    "make it a valid file of ordinary size under the host root; if it is forbidden, probe as root",
)
CONFIG_AMBIGUOUS = Reason(
    _CHECK,
    "ConfigAmbiguous",
    Status.UNKNOWN,
    "The verdict depends on containerd's version, which could not be learnt",
    "start containerd, so that it can be asked",
)
RUNTIME_NOT_FOUND = Reason(
    _CHECK,
    "RuntimeNotFound",
    Status.UNKNOWN,
    "The config of the containerd or CRI-O that the kubelet uses was not found",
    "install the runtime, or name its config with --runtime-config",
)

_CHECK = "runtime.live"
DAEMON_AGREES = Reason(_CHECK, "DaemonAgrees", Status.PASS, "The daemon runs with the GPU settings")
RESTART_NEEDED = Reason(
    _CHECK,
    "RestartNeeded",
    Status.FAIL,
    "The files give containers the GPU, but the daemon runs with other settings",
    'restart the runtime, for example with "systemctl restart containerd"',
    harm=Harm.STARTS,
    remedy=Remedy.RESTART_RUNTIME,
)
DAEMON_OUTDATED = Reason(
    _CHECK,
    "DaemonOutdated",
    Status.FAIL,
    "The daemon has the handler or CDI, but with old options under which a GPU pod fails",
    'restart the runtime, for example with "systemctl restart containerd"',
    harm=Harm.STARTS,
    remedy=Remedy.RESTART_RUNTIME,
)
CRI_NOT_SERVED = Reason(
    _CHECK,
    "CriNotServed",
    Status.FAIL,
    "The daemon answers, but without its CRI plugin",
    "turn on the CRI plugin or fix the error in containerd's log, then restart it",
    harm=Harm.STARTS,
    remedy=Remedy.RESTART_RUNTIME,
)
DAEMON_SILENT = Reason(
    _CHECK,
    "DaemonSilent",
    Status.UNKNOWN,
    "The daemon does not answer, or does not tell its settings",
    "start the runtime, and check that the agent may open its socket",
)
NEEDS_CONFIG = Reason(
    _CHECK, "NeedsConfig", Status.UNKNOWN, "The config could not be judged", "see runtime.config"
)
NOTHING_TO_COMPARE = Reason(
    _CHECK,
    "NothingToCompare",
    Status.SKIPPED,
    "`runtime.config` fails, so a restart would not help",
)
