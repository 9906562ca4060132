"""AMD as a GPU vendor: what amdgpu shows in sysfs.

`xgmi_error` is never read. A read clears it, which would hide the error from other monitors.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from nodeward_agent.hosts.host import MAX_FILE, Host, UnreadableError, number_of, value_of
from nodeward_agent.probes.gpu.amd.messages import parse_amd_message
from nodeward_agent.probes.gpu.bus import PCI_DEVICES, Bus, BusGpu
from nodeward_agent.probes.gpu.survey import GpuState, GpuSurvey
from nodeward_agent.probes.gpu.vendor import GpuVendor
from nodeward_agent.probes.kernel_log.events import LogChange
from nodeward_agent.quantities import dotted

DRIVER = "amdgpu"

_TOPOLOGY = "/sys/class/kfd/kfd/topology/nodes"
_PLATFORM_DEVICES = "/sys/devices/platform"
_MIB = 1 << 20
# By PCI device id, for guests and APUs, which have no `product_name`.
_PRODUCTS = {
    "0x738c": "AMD Instinct MI100",
    "0x740f": "AMD Instinct MI210",
    "0x74a0": "AMD Instinct MI300A",
    "0x74a1": "AMD Instinct MI300X",
    "0x74a2": "AMD Instinct MI308X",
    "0x74a5": "AMD Instinct MI325X",
    "0x74b5": "AMD Instinct MI300X VF",
}
# By `gfx_target_version`, in which 90402 is gfx942.
_FAMILIES = {
    90008: "cdna",
    90010: "cdna2",
    90400: "cdna3",
    90401: "cdna3",
    90402: "cdna3",
    90500: "cdna4",
}
# The driver has one form or the other for each block of the chip.
_ERROR_COUNTER = re.compile(r"(\w+)_err_count|aca_(\w+)")
_COUNT = re.compile(r"^(ue|de): ([0-9]{1,19})$", re.M)
_PROPERTY = re.compile(
    r"^(gfx_target_version|location_id|domain|drm_render_minor) ([0-9]{1,10})$", re.M
)
_BAD_PAGE = re.compile(r"^0x[0-9a-f]+ : 0x[0-9a-f]+ : ([RPF])$", re.M)


@dataclass(frozen=True, slots=True, kw_only=True)
class AmdGpu(GpuState):
    # By block, since the driver loaded. None where the count cannot be read.
    uncorrectable: Mapping[str, int | None] = field(default_factory=dict)
    deferred: int = 0  # uncorrectable errors in memory that nothing had read
    pending_pages: int = 0
    unreserved_pages: int = 0  # bad memory that is still handed out


@dataclass(frozen=True, slots=True, kw_only=True)
class AmdSurvey(GpuSurvey):
    gpus: tuple[AmdGpu, ...] = ()


class AmdVendor(GpuVendor):
    def survey(self, host: Host, bus: Bus) -> AmdSurvey:
        targets = _compute_targets(host)
        return AmdSurvey(
            bus=bus,
            gpus=tuple(_gpu(host, gpu, targets.get(gpu.address, [])) for gpu in bus.gpus),
            # Only AMD's own build of the driver declares a version.
            driver_version=dotted(value_of(host, "/sys/module/amdgpu/version")),
        )

    def parse_message(self, message: str) -> list[LogChange]:
        return parse_amd_message(message)


def _gpu(host: Host, slot: BusGpu, targets: list[int]) -> AmdGpu:
    if slot.driver != DRIVER:
        return AmdGpu(address=slot.address)
    folder = f"{PCI_DEVICES}/{slot.address}"
    whole_mib = (number_of(host, f"{folder}/mem_info_vram_total") or 0) // _MIB
    unique_id = value_of(host, f"{folder}/unique_id")
    counts = _error_counts(host, f"{folder}/ras")
    uncorrectable = {block: found.get("ue") for block, found in counts.items()}
    try:
        listed = host.read(f"{folder}/ras/gpu_vram_bad_pages", MAX_FILE) or b""
    except UnreadableError:
        listed, uncorrectable["bad pages"] = b"", None
    pages = _BAD_PAGE.findall(listed.decode(errors="replace"))
    return AmdGpu(
        address=slot.address,
        answers=True,
        uuid=f"GPU-{unique_id}" if re.fullmatch("[0-9a-f]{1,16}", unique_id) else "",
        product=value_of(host, f"{folder}/product_name") or _PRODUCTS.get(slot.model, ""),
        serial=value_of(host, f"{folder}/serial_number"),
        vbios=value_of(host, f"{folder}/vbios_version"),
        memory=whole_mib * _MIB or None,
        family=_family(targets[0]) if targets else "",
        partitions=len(targets) or None,
        uncorrectable=uncorrectable,
        deferred=sum(found.get("de", 0) for found in counts.values()),
        pending_pages=pages.count("P"),
        unreserved_pages=pages.count("F"),
        counters={
            **{f"{block}Uncorrectable": found.get("ue") for block, found in counts.items()},
            "badPages": len(pages),
        },
    )


def _error_counts(host: Host, folder: str) -> dict[str, dict[str, int]]:
    counts = {}
    for name in host.names(folder):
        if counter := _ERROR_COUNTER.fullmatch(name):
            found = _COUNT.findall(value_of(host, f"{folder}/{name}"))
            counts[counter[1] or counter[2]] = {kind: int(count) for kind, count in found}
    return counts


def partition_owners(host: Host) -> Iterator[tuple[str, str]]:
    """Yields the name of each partition after a card's first, with that card's PCI address."""
    cards = {f"renderD{node.get('drm_render_minor')}": card for card, node in _compute_nodes(host)}
    for name in host.names(_PLATFORM_DEVICES):
        if name.startswith("amdgpu_xcp"):
            for device in host.names(f"{_PLATFORM_DEVICES}/{name}/drm"):
                if device in cards:
                    yield name, cards[device]


def _compute_targets(host: Host) -> dict[str, list[int]]:
    """Returns the `gfx_target_version` of each partition, by the PCI address of its card."""
    targets = defaultdict(list)
    for address, node in _compute_nodes(host):
        targets[address].append(node["gfx_target_version"])
    return targets


def _compute_nodes(host: Host) -> Iterator[tuple[str, dict[str, int]]]:
    """Yields the properties of each partition, with the PCI address of its card."""
    for node in host.names(_TOPOLOGY):
        text = value_of(host, f"{_TOPOLOGY}/{node}/properties")
        found = {name: int(value) for name, value in _PROPERTY.findall(text)}
        if found.get("gfx_target_version") and "location_id" in found:
            # The bus, five bits of device, and the partition in place of the function.
            bus, device = divmod(found["location_id"] >> 3, 32)
            yield f"{found.get('domain', 0):04x}:{bus:02x}:{device:02x}.0", found


def _family(target: int) -> str:
    """Names an Instinct's architecture, and gives any other card its compiler target."""
    major, minor, stepping = target // 10000, target // 100 % 100, target % 100
    return _FAMILIES.get(target, f"gfx{major}{minor:x}{stepping:x}")
