"""What NVIDIA's driver said, in one form whether NVML or nvidia-smi was asked."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from nodeward_agent.probes.gpu.survey import GpuState

# Deadlines that the driver may miss in a row. Without persistence mode, it starts each GPU anew
# for each caller, which takes a healthy host of eight GPUs half a minute or more.
HUNG_AFTER = 3
HUNG_AFTER_WITHOUT_PERSISTENCE = 9


class Code(IntEnum):
    """NVML's return codes, which are also nvidia-smi's exit statuses."""

    NO_PERMISSION = 4
    INSUFFICIENT_POWER = 8
    DRIVER_NOT_LOADED = 9
    IRQ_ISSUE = 11
    LIBRARY_NOT_FOUND = 12
    CORRUPTED_INFOROM = 14
    GPU_IS_LOST = 15
    RESET_REQUIRED = 16
    OPERATING_SYSTEM = 17
    LIB_RM_VERSION_MISMATCH = 18
    NOT_READY = 27
    GPU_NOT_FOUND = 28
    UNKNOWN = 999


FAULTS = frozenset({Code.INSUFFICIENT_POWER, Code.IRQ_ISSUE, Code.GPU_IS_LOST, Code.RESET_REQUIRED})


def code_name(code: int) -> str:
    return f"{Code(code).name} ({code})" if code in tuple(Code) else f"error {code}"


class Fabric(Enum):
    """The state of a GPU's connection to its NVSwitches."""

    NONE = auto()
    NOT_STARTED = auto()
    STARTING = auto()
    UP = auto()
    DEGRADED = auto()  # less bandwidth
    RECOVERING = auto()  # a route, or the connection to the fabric's manager
    TIMED_OUT = auto()  # recovering from an access timeout
    MISCONFIGURED = auto()
    FAILED = auto()


class RecoveryAction(Enum):
    """What the driver asks to be done about a GPU."""

    NONE = auto()
    RESET = auto()
    BUS_RESET = auto()  # `nvidia-smi --gpu-reset` resets only the function
    REBOOT = auto()
    DRAIN_AND_RESET = auto()  # running work may finish first
    DRAIN_PEERS = auto()  # traffic between GPUs must stop before the driver can say more


_NOT_A_DEMAND = (RecoveryAction.NONE, RecoveryAction.DRAIN_PEERS)


class ResetSign(IntEnum):
    """How a GPU shows that it needs a reset. The numbers are stored in the journal."""

    REFUSAL = 0
    RECOVERY = 1
    REMAP = 2


# The causes of slowdown that are faults: NVML's bit, the end of nvidia-smi's tag, and words.
SLOWDOWNS = (
    (0x08, "hw_slowdown", "hardware slowdown"),
    (0x20, "sw_thermal_slowdown", "thermal slowdown"),
    (0x40, "hw_thermal_slowdown", "hardware thermal slowdown"),
    (0x80, "hw_power_brake_slowdown", "power brake"),
)
IDLE_BIT = 0x01
_SOFTWARE_THERMAL_BIT = 0x20


def slowdown_causes(bits: int, *, idle: bool) -> tuple[str, ...]:
    """Words the bits that are faults. Some cards set the software thermal bit while they idle."""
    if idle:
        bits &= ~_SOFTWARE_THERMAL_BIT
    return tuple(words for bit, _, words in SLOWDOWNS if bits & bit)


ECC_COUNTERS = (
    "eccUncorrectableSinceReset",
    "eccCorrectableSinceReset",
    "eccCorrectableLifetime",
    "eccUncorrectableLifetime",
)
REMAP_COUNTERS = (
    "remappedRowsCorrectable",
    "remappedRowsUncorrectable",
    "remapPending",
    "remapFailed",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class NvidiaGpu(GpuState):
    error: int = 0  # the code that it gives in place of an answer
    persistent: bool = False  # in persistence mode
    uncorrectable: int = 0  # ECC errors since the last reset
    remap_failed: bool = False
    remap_pending: bool | None = None
    sram_worn_out: bool = False  # past NVIDIA's threshold for its life
    unrepairable: bool = False
    shares_memory: bool = False  # with a Grace CPU
    recovery: RecoveryAction | None = None
    fabric: Fabric = Fabric.NONE
    inforom_corrupt: bool = False
    unlicensed: bool = False

    @property
    def signs(self) -> dict[ResetSign, bool | None]:
        """The states that only a reset or a reboot ends. None is one that it does not tell now."""
        is_well = self.answers and not self.unread and self.recovery in (None, RecoveryAction.NONE)
        return {
            ResetSign.REFUSAL: self.error == Code.RESET_REQUIRED or (False if is_well else None),
            ResetSign.RECOVERY: self.recovery and self.recovery not in _NOT_A_DEMAND,
            ResetSign.REMAP: self.remap_pending,
        }


@dataclass(frozen=True, slots=True)
class Library:
    path: str = ""  # on the host; empty for the one in the agent's own container
    version: str = ""


@dataclass(frozen=True, slots=True)
class Answered:
    gpus: tuple[NvidiaGpu, ...]  # one that would not tell its address has none
    driver_version: str = ""
    cuda_version: str = ""
    library: Library = Library()


@dataclass(frozen=True, slots=True)
class Refused:
    """The library was there, and would not start."""

    code: int
    library: Library = Library()


@dataclass(frozen=True, slots=True)
class NotFound:
    sought: str


@dataclass(frozen=True, slots=True)
class Late:
    hung_after: int = 0  # the deadlines that it has missed, once they are too many


@dataclass(frozen=True, slots=True)
class Garbled:
    """The library would not load, its process crashed, or its output made no sense."""

    cause: str


Reading = Answered | Refused | NotFound | Late | Garbled
