"""The one protocol behind which each GPU vendor's driver is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from nodeward_agent.hosts.host import Host
from nodeward_agent.probes.gpu.bus import Bus, read_bus
from nodeward_agent.probes.gpu.pcie import read_pcie_link
from nodeward_agent.probes.gpu.survey import GpuState, GpuSurvey
from nodeward_agent.probes.kernel_log.events import LogChange, LogSummary
from nodeward_api.checks import Check


@dataclass(frozen=True, slots=True)
class Trial:
    """One GPU's `gpu.compute` verdict."""

    verdict: Check
    hung: bool = False  # then the other GPUs wait for the next probe, as they may hang too


class GpuVendor(Protocol):
    """Only `survey` must be written. The other methods default to having nothing to add."""

    def survey(self, host: Host, bus: Bus) -> GpuSurvey:
        """Describes the GPUs of `bus`, which are all this vendor's."""

    def parse_message(self, message: str) -> Iterable[LogChange]:
        """Says what one kernel message means. Messages come in order, each once."""
        return ()

    def infer_events(self, survey: GpuSurvey, log: LogSummary) -> Iterable[LogChange]:
        """Says what the driver's state shows and the log does not, such as a reset."""
        return ()

    def run_trial(self, host: Host, survey: GpuSurvey, gpu: GpuState) -> Trial | None:
        """Runs a small computation on an idle GPU."""
        return None


GpuVendors = Mapping[str, GpuVendor]


def survey_gpus(host: Host, vendors: GpuVendors) -> GpuSurvey:
    """A vendor that is not in `vendors` gets only what the PCI bus tells."""
    bus = read_bus(host)
    links = [read_pcie_link(host, gpu.address) for gpu in bus.gpus]
    if vendor := vendors.get(bus.vendor):
        survey = vendor.survey(host, bus)
    else:
        survey = GpuSurvey(bus=bus, gpus=tuple(GpuState(address=gpu.address) for gpu in bus.gpus))
    gpus = (
        replace(gpu, pcie=link or gpu.pcie) for gpu, link in zip(survey.gpus, links, strict=True)
    )
    return replace(survey, gpus=tuple(gpus))
