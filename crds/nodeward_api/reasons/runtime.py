"""The reasons of the container runtime's checks."""

from nodeward_api.checks import Status
from nodeward_api.reasons.common import Reason

_CHECK = "runtime.config"
NVIDIA_HANDLER = Reason(
    _CHECK, "NvidiaHandler", Status.PASS, "An NVIDIA handler and its binary exist"
)
CDI_SPEC = Reason(_CHECK, "CdiSpec", Status.PASS, "CDI is on, and an NVIDIA spec exists")
PLATFORM_PROVIDES = Reason(
    _CHECK,
    "PlatformProvides",
    Status.PASS,
    "GKE, the GPU Operator's NRI plugin or an OCI hook does it",
)
NO_NVIDIA_RUNTIME = Reason(
    _CHECK,
    "NoNvidiaRuntime",
    Status.FAIL,
    "There is no NVIDIA handler and no usable CDI spec",
    'run "nvidia-ctk runtime configure" for this runtime, then restart it',
)
HANDLER_BINARY_MISSING = Reason(
    _CHECK,
    "HandlerBinaryMissing",
    Status.FAIL,
    "The NVIDIA handler names a binary that does not exist",
    "install the NVIDIA Container Toolkit, or correct the handler's binary",
)
HANDLER_OVERRIDDEN = Reason(
    _CHECK,
    "HandlerOverridden",
    Status.FAIL,
    "On containerd 1.x, an import replaces the whole table that held the handler",
    "move that import's settings into the file with the handler, then restart containerd",
)
TABLES_IGNORED = Reason(
    _CHECK,
    "TablesIgnored",
    Status.FAIL,
    "The handler is in a table that this config version does not use",
    'make the "version" line of every file fit its tables, then restart containerd',
)
CRI_DISABLED = Reason(
    _CHECK,
    "CriDisabled",
    Status.FAIL,
    "`disabled_plugins` turns off the CRI plugin",
    "take it out of disabled_plugins, then restart containerd",
)
CONFIG_INVALID = Reason(
    _CHECK,
    "ConfigInvalid",
    Status.FAIL,
    "The runtime would refuse this config, or could start no GPU pod with it",
    "correct the file before the runtime next restarts",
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
    "A config file is forbidden, too large, or a link to nothing under the host root",
    "make it a file of ordinary size under the host root; if it is forbidden, probe as root",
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
    "Neither containerd's nor CRI-O's config was found",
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
)
CRI_NOT_SERVED = Reason(
    _CHECK,
    "CriNotServed",
    Status.FAIL,
    "The daemon answers, but without its CRI plugin",
    "turn on the CRI plugin or fix the error in containerd's log, then restart it",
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
