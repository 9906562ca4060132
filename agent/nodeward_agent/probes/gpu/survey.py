"""All the evidence about a host's GPUs, and the facts that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host
from nodeward_agent.probes.gpu.bus import NVIDIA, Bus, read_bus
from nodeward_agent.probes.gpu.nvidia.installation import Module, find_libraries, read_module
from nodeward_agent.probes.gpu.nvidia.readings import (
    Answered,
    Library,
    NvidiaGpu,
    Reading,
    code_name,
)
from nodeward_agent.probes.gpu.nvidia.xid import Xids
from nodeward_agent.probes.system.daemons import FABRIC_MANAGER, is_running
from nodeward_agent.quantities import quantity, version_of
from nodeward_api.facts import Facts, FactValue
from nodeward_api.report import Gpu

DriverReader = Callable[[Host, Module, Sequence[Library]], Reading]


@dataclass(frozen=True, slots=True)
class Logged:
    """What the kernel log says. `problem` is why it may not be read."""

    xids: Xids = frozenset()
    available: bool = False
    problem: str = ""


@dataclass(frozen=True, slots=True)
class GpuSurvey:
    bus: Bus
    module: Module = Module()  # noqa: RUF009
    reading: Reading | None = None  # None unless there is an NVIDIA GPU
    fabric_manager: bool = False

    def device(self, address: str) -> NvidiaGpu | None:
        return self.reading.at(address) if isinstance(self.reading, Answered) else None

    @property
    def answering(self) -> list[NvidiaGpu]:
        devices = (self.device(gpu.address) for gpu in self.bus.gpus)
        return [device for device in devices if device and not device.error]


def survey_gpus(host: Host, read_driver: DriverReader, folders: Sequence[str]) -> GpuSurvey:
    bus = read_bus(host)
    if bus.vendor != NVIDIA:
        return GpuSurvey(bus)
    module = read_module(host)
    reading = read_driver(host, module, find_libraries(host, module, folders))
    return GpuSurvey(
        bus, module, reading, bool(bus.nvswitches) and is_running(host, FABRIC_MANAGER)
    )


def gpu_facts(survey: GpuSurvey) -> Facts:
    """Of mixed GPUs, a number is the lowest and a name is unknown, so no label overstates."""
    devices = survey.answering
    sizes = [device.memory for device in devices if device.memory]
    capabilities = [device.compute_capability for device in devices]
    texts = {
        "gpu.vendor": survey.bus.vendor,
        "gpu.product": _shared({device.product for device in devices}),
        "gpu.family": _shared({device.family for device in devices}),
        "gpu.memory": quantity(min(sizes)) if sizes else "",
        "gpu.computeCapability": min(capabilities, key=version_of, default=""),
    }
    if isinstance(survey.reading, Answered):
        texts["gpu.driverVersion"] = survey.reading.driver_version
        texts["gpu.cudaVersion"] = survey.reading.cuda_version
    facts: dict[str, FactValue] = {name: text for name, text in texts.items() if text}
    if devices:
        facts["gpu.mig"] = any(device.mig_devices is not None for device in devices)
    return {"gpu.count": len(survey.bus.gpus), **facts}


def _shared(values: set[str]) -> str:
    return values.pop() if len(values) == 1 else ""


def _problem(survey: GpuSurvey, device: NvidiaGpu | None) -> str:
    if device or not isinstance(survey.reading, Answered):
        return code_name(device.error) if device and device.error else ""
    # A lost GPU may not even tell its address.
    nameless = {code_name(d.error) for d in survey.reading.devices if d.error and not d.address}
    return _shared(nameless) or "does not answer"


def gpu_details(survey: GpuSurvey) -> tuple[Gpu, ...]:
    details = []
    for gpu in survey.bus.gpus:
        device = survey.device(gpu.address)
        problem = _problem(survey, device)
        device = device or NvidiaGpu()
        memory = quantity(device.memory) if device.memory else ""
        details.append(
            Gpu(
                gpu.address,
                gpu.vendor,
                gpu.driver,
                device.uuid,
                device.product,
                memory,
                device.mig_devices,
                problem,
            )
        )
    return tuple(details)
