"""The width of the PCIe path between a GPU and its CPU. Speed is not read: idle GPUs lower it."""

from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, number_of
from nodeward_agent.probes.gpu.bus import PCI_DEVICES, pci_address

# Anything else is a link that is down (0), a device that does not answer (63), or unknown (255).
WIDTHS = (1, 2, 4, 8, 12, 16, 32)


@dataclass(frozen=True, slots=True)
class PcieLink:
    width: int  # lanes
    built_for: int | None = None  # the most lanes that both the card and its slot have


def read_pcie_link(host: Host, address: str) -> PcieLink | None:
    """Returns the narrowest link on the path, which may lie above a switch or the card's bridge."""
    parts = (host.resolve(f"{PCI_DEVICES}/{address}") or "").split("/")
    path = ["/".join(parts[: end + 1]) for end, name in enumerate(parts) if pci_address(name)]
    widths = [number_of(host, f"{folder}/current_link_width") for folder in path]
    limits = [number_of(host, f"{folder}/max_link_width") for folder in path]
    if not path or widths[-1] not in WIDTHS:
        return None
    return PcieLink(
        min(width for width in widths if width and width in WIDTHS),
        min((limit for limit in limits if limit and limit in WIDTHS), default=None),
    )
