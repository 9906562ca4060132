"""The evidence about a host's GPUs that is the same for every vendor, and the facts from it."""

from dataclasses import dataclass

from nodeward_agent.probes.gpu.bus import Bus
from nodeward_agent.probes.gpu.pcie import PcieLink
from nodeward_agent.quantities import quantity, version_of
from nodeward_api.facts import Facts, FactValue
from nodeward_api.report import Gpu


@dataclass(frozen=True, slots=True, kw_only=True)
class GpuState:
    """One GPU. What the card or its driver does not tell is empty or None."""

    address: str = ""
    answers: bool = False  # the driver describes it
    problem: str = ""  # why it does not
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
    pcie: PcieLink | None = None
    nvlinks: frozenset[int] | None = None  # the numbers of the links that are up
    slowdown: tuple[str, ...] | None = None  # the causes that hold its clocks down now
    slowdown_seconds: float = 0.0  # for how long they have in all, where the driver counts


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
    if gpus:
        facts["gpu.mig"] = any(gpu.mig_devices is not None for gpu in gpus)
    links = [gpu.nvlinks for gpu in survey.gpus if gpu.nvlinks is not None]
    if links and len(links) == len(survey.gpus):
        facts["gpu.nvlinks"] = sum(map(len, links))
    return {"gpu.count": len(survey.gpus), **facts}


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
            partitions=gpu.partitions,
        )
        for slot, gpu in zip(survey.bus.gpus, survey.gpus, strict=True)
    )


def _only(values: set[str]) -> str:
    return values.pop() if len(values) == 1 else ""
