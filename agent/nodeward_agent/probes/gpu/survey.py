"""The evidence about a host's GPUs that is the same for every vendor, and the facts from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from nodeward_agent.probes.gpu.bus import Bus
from nodeward_agent.probes.gpu.pcie import PcieLink
from nodeward_agent.quantities import quantity, version_of
from nodeward_api.facts import Facts, FactValue
from nodeward_api.report import Gpu


class Topic(StrEnum):
    """What a driver is asked about a GPU, in the words of a message."""

    MEMORY = "memory errors"
    RECOVERY = "recovery action"
    FABRIC = "fabric"
    LICENCE = "licence"
    MIG = "MIG mode"
    LINKS = "links"
    CLOCKS = "clocks"


@dataclass(frozen=True, slots=True, kw_only=True)
class GpuState:
    """One GPU. What the card or its driver does not tell is empty or None."""

    address: str = ""
    answers: bool = False  # the driver describes it
    problem: str = ""  # why it does not
    unread: frozenset[Topic] = frozenset()  # it has these queries, and they failed
    uuid: str = ""
    product: str = ""
    serial: str = ""
    vbios: str = ""
    memory: int | None = None  # bytes
    family: str = ""
    compute_capability: str = ""
    mig_devices: int | None = None  # None unless it is in MIG mode
    mig_uuids: tuple[str, ...] = ()
    partitions: int | None = None
    busy: bool | None = None
    working: bool = False  # it runs something at this moment
    pcie: PcieLink | None = None
    nvlinks: frozenset[int] | None = None  # the numbers of the links that are up
    needs_nvlinks: bool = False  # it has joined switches on its own board
    c2c_down: tuple[int, ...] = ()  # its links to a Grace CPU that are not active
    fabric_is_up: bool | None = None  # False while it waits to join
    slowdown: tuple[str, ...] | None = None  # the causes that hold its clocks down now
    slowdown_seconds: float = 0.0  # for how long they have in all, where the driver counts
    counters: Mapping[str, int | None] = field(default_factory=dict)  # for a vendor, not a verdict

    @property
    def nvlinks_up(self) -> frozenset[int] | None:
        """Like `nvlinks`, but with every link down a driver may say that it has none."""
        if (
            not self.answers
            or self.mig_devices is not None
            or self.unread & {Topic.LINKS, Topic.MIG}
        ):
            return None
        return self.nvlinks or frozenset()


@dataclass(frozen=True, slots=True, kw_only=True)
class GpuSurvey:
    """A vendor extends this with what only its own checks need."""

    bus: Bus
    gpus: tuple[GpuState, ...] = ()  # one for each of `bus.gpus`, in that order
    driver_version: str = ""
    cuda_version: str = ""
    has_fabric: bool = False  # the GPUs are joined by switches, so each should have all its links
    lacks_fabric_manager: bool = False  # the switches need one, and it does not run


def gpu_facts(survey: GpuSurvey) -> Facts:
    """Of mixed GPUs, a number is the lowest and a name is absent, so that no label overstates."""
    if survey.bus.on_chip and not survey.gpus:
        return {}
    gpus = [gpu for gpu in survey.gpus if gpu.answers]
    sizes = [gpu.memory for gpu in gpus if gpu.memory]
    capabilities = [gpu.compute_capability for gpu in gpus]
    texts = {
        "gpu.vendor": survey.bus.vendor,
        "gpu.product": _only({gpu.product for gpu in gpus}),
        "gpu.family": _only({gpu.family for gpu in gpus}),
        "gpu.memory": quantity(min(sizes)) if sizes else "",
        "gpu.computeCapability": min(capabilities, key=version_of, default=""),
        "gpu.driverVersion": survey.driver_version,
        "gpu.cudaVersion": survey.cuda_version,
    }
    facts: dict[str, FactValue] = {name: text for name, text in texts.items() if text}
    in_mig_mode = any(gpu.mig_devices is not None for gpu in gpus)
    if in_mig_mode or (gpus and not any(Topic.MIG in gpu.unread for gpu in gpus)):
        facts["gpu.mig"] = in_mig_mode
    links = [gpu.nvlinks for gpu in survey.gpus if gpu.nvlinks is not None]
    if links and len(links) == len(survey.gpus):
        facts["gpu.nvlinks"] = sum(map(len, links))
    return {"gpu.count": len(survey.gpus), **facts}


def gpu_counts(survey: GpuSurvey) -> dict[str, int]:
    links = [up for gpu in survey.gpus if (up := gpu.nvlinks_up) is not None]
    return {"gpu.nvlinks": sum(map(len, links))} if 0 < len(links) == len(survey.gpus) else {}


def gpu_details(survey: GpuSurvey) -> tuple[Gpu, ...]:
    return tuple(
        Gpu(
            address=slot.address,
            vendor=slot.vendor,
            driver=slot.driver,
            uuid=gpu.uuid,
            product=gpu.product,
            memory=quantity(gpu.memory) if gpu.memory else "",
            mig_devices=gpu.mig_devices,
            problem=gpu.problem,
            serial=gpu.serial,
            vbios=gpu.vbios,
            pcie_width=gpu.pcie.width if gpu.pcie else None,
            pcie_idle=bool(gpu.pcie and gpu.pcie.idle),
            partitions=gpu.partitions,
            counters={
                name: n for name, n in gpu.counters.items() if n is not None and 0 <= n < 2**63
            },
        )
        for slot, gpu in zip(survey.bus.gpus, survey.gpus, strict=True)
    )


def _only(values: set[str]) -> str:
    return values.pop() if len(values) == 1 else ""
