"""The type of a reason, and the reasons that any check or a custom check can give."""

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


NEEDS_ACCESS = (
    "run the agent privileged with the host's root mounted, or probe as root (--sudo over SSH)"
)

NO_GPU = Reason(ANY_CHECK, "NoGpu", Status.SKIPPED, "The host has no GPU of its own")
NOT_NVIDIA = Reason(ANY_CHECK, "NotNvidia", Status.SKIPPED, "The check applies to NVIDIA GPUs only")
GPU_ON_CHIP = Reason(
    ANY_CHECK, "GpuOnChip", Status.SKIPPED, "The host is a Jetson, whose GPU nodeward cannot check"
)
BUS_UNREADABLE = Reason(
    ANY_CHECK, "BusUnreadable", Status.UNKNOWN, "The PCI bus cannot be read", NEEDS_ACCESS
)
NEEDS_DRIVER = Reason(
    ANY_CHECK, "NeedsDriver", Status.UNKNOWN, "The driver gave nothing to judge", "see gpu.driver"
)
PROBE_FAILED = Reason(
    ANY_CHECK,
    "ProbeFailed",
    Status.UNKNOWN,
    "The probe itself broke",
    "see the agent's log, and report it as a bug in nodeward",
)

_CHECK = "custom.<name>"
COMMAND_SUCCEEDED = Reason(_CHECK, "CommandSucceeded", Status.PASS, "The command exited with 0")
COMMAND_FAILED = Reason(
    _CHECK,
    "CommandFailed",
    Status.FAIL,
    "The command exited with another status",
    "run the command on the node",
    harm=Harm.STARTS,
)
COMMAND_INCONCLUSIVE = Reason(
    _CHECK,
    "CommandInconclusive",
    Status.UNKNOWN,
    "The command could not start, ran too long, printed too much, or was killed",
    "correct the command or its limits in the agent's config",
)
