"""What NVIDIA's driver said, in one form whether NVML or nvidia-smi was asked."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

HUNG_AFTER = 3  # deadlines missed in a row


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
    NONE = auto()
    NOT_STARTED = auto()
    STARTING = auto()
    UP = auto()
    DEGRADED = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class NvidiaGpu:
    """One GPU as the driver lists it. What the card does not support is empty or None."""

    address: str = ""  # empty where the GPU would not even say that
    error: int = 0
    uuid: str = ""
    product: str = ""
    memory: int | None = None
    family: str = ""
    compute_capability: str = ""
    mig_devices: int | None = None
    busy: bool | None = None
    uncorrectable: int = 0
    remap_failed: bool = False
    remap_pending: bool = False
    recovery: str | None = None  # the reset that the driver demands; empty for none
    fabric: Fabric = Fabric.NONE
    inforom_corrupt: bool = False


@dataclass(frozen=True, slots=True)
class Library:
    path: str = ""  # on the host; empty for the one in the agent's own container
    version: str = ""


@dataclass(frozen=True, slots=True)
class Answered:
    devices: tuple[NvidiaGpu, ...]
    driver_version: str = ""
    cuda_version: str = ""
    library: Library = Library()

    def at(self, address: str) -> NvidiaGpu | None:
        return next((device for device in self.devices if device.address == address), None)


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
    deadlines: int


@dataclass(frozen=True, slots=True)
class Garbled:
    """The library would not load, its process crashed, or its output made no sense."""

    cause: str


Reading = Answered | Refused | NotFound | Late | Garbled
