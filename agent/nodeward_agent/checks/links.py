"""`gpu.links`, as far as one host can tell. The operator compares with the node's admission."""

from collections.abc import Iterator

from nodeward_agent.checks.verdicts import devices_of
from nodeward_agent.probes.gpu.history import GpuHistory, GpuPast
from nodeward_agent.probes.gpu.survey import GpuState, GpuSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check, worst


def check_links(survey: GpuSurvey, history: GpuHistory) -> Check:
    models = {gpu.address: gpu.model for gpu in survey.bus.gpus}
    findings: list[Check] = []
    for gpu in survey.gpus:
        siblings = [each for each in survey.gpus if models[each.address] == models[gpu.address]]
        findings += _pcie_findings(gpu, siblings, history.of(gpu))
        findings += _nvlink_findings(gpu, siblings, history.of(gpu), switched=survey.has_fabric)
    if found := worst(findings):
        return found
    widths = sorted({gpu.pcie.width for gpu in survey.gpus if gpu.pcie})
    links = [gpu.nvlinks for gpu in survey.gpus if gpu.nvlinks is not None]
    notes = [f"the PCIe links are {', '.join(f'x{width}' for width in widths)}"] if widths else []
    if links:
        notes.append(f"{sum(map(len, links))} NVLinks are up")
    if not notes:
        return reasons.LINKS_UNREADABLE.verdict("no GPU tells its PCIe width or its NVLinks")
    return reasons.LINKS_UP.verdict("; ".join(notes))


def _pcie_findings(gpu: GpuState, siblings: list[GpuState], past: GpuPast) -> Iterator[Check]:
    if gpu.pcie is None:
        return
    found = f"the PCIe link of GPU {gpu.address} is x{gpu.pcie.width}"
    widest = max(each.pcie.width for each in siblings if each.pcie)
    if gpu.pcie.width < past.pcie_width:
        message = f"{found}, and was x{past.pcie_width}"
        yield reasons.PCIE_NARROW.verdict(message, devices=devices_of(gpu))
    elif gpu.pcie.width < min(widest, gpu.pcie.built_for or widest):
        message = f"{found}, where a GPU of the same model has x{widest}"
        yield reasons.PCIE_NARROW.verdict(message, devices=devices_of(gpu))


def _nvlink_findings(
    gpu: GpuState, siblings: list[GpuState], past: GpuPast, *, switched: bool
) -> Iterator[Check]:
    if gpu.nvlinks is None:
        return
    most = max(len(each.nvlinks or ()) for each in siblings)
    lacks_bridge = not gpu.nvlinks and not switched
    if down := sorted(past.nvlinks - gpu.nvlinks):
        message = f"on GPU {gpu.address}, NVLink {', '.join(map(str, down))} was up and is down"
        yield reasons.NVLINK_DOWN.verdict(message, devices=devices_of(gpu))
    elif len(gpu.nvlinks) < most and not lacks_bridge:
        fullest = next(each.nvlinks for each in siblings if len(each.nvlinks or ()) == most)
        down = sorted((fullest or frozenset()) - gpu.nvlinks)
        message = (
            f"GPU {gpu.address} has {len(gpu.nvlinks)} NVLinks up, where a GPU of the same model "
            f"has {most}: NVLink {', '.join(map(str, down))} is down"
        )
        yield reasons.NVLINK_DOWN.verdict(message, devices=devices_of(gpu))
