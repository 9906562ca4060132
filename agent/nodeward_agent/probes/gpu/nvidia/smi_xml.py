"""Reads the output of `nvidia-smi -q -x`, of any schema version."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.gpu.nvidia.readings import (
    ECC_COUNTERS,
    REMAP_COUNTERS,
    SLOWDOWNS,
    Answered,
    Code,
    Fabric,
    Garbled,
    NvidiaGpu,
    RecoveryAction,
    slowdown_causes,
)
from nodeward_agent.probes.gpu.pcie import FASTEST_IDLE_GENERATION, WIDTHS, PcieLink
from nodeward_agent.probes.gpu.survey import Topic
from nodeward_agent.quantities import dotted

MAX_XML = 16 << 20

_START, _END = "<nvidia_smi_log", "</nvidia_smi_log>"
_NOT_REPORTED = ("N/A", "Unknown Error", "Insufficient Permissions", "Not Supported")
_FAILED, _DENIED = {"Unknown Error", "ERR!", "Timeout"}, {"Insufficient Permissions"}
_TOPICS = {
    Topic.MEMORY: ("ecc_errors", "remapped_rows", "retired_pages"),
    Topic.RECOVERY: ("gpu_recovery_action", "gpu_reset_status"),
    Topic.FABRIC: ("fabric/state",),
    Topic.MIG: ("mig_mode",),
    Topic.CLOCKS: ("clocks_event_reasons", "clocks_throttle_reasons"),
}
_FAULT_TEXTS = {"GPU is lost": Code.GPU_IS_LOST, "GPU requires reset": Code.RESET_REQUIRED}
# The first words that `gpu_recovery_action` holds decide.
_RECOVERY_ACTIONS = {
    "drain and reset": RecoveryAction.DRAIN_AND_RESET,
    "drain p2p": RecoveryAction.DRAIN_PEERS,
    "bus": RecoveryAction.BUS_RESET,
    "reboot": RecoveryAction.REBOOT,
    "reset": RecoveryAction.RESET,
}
_UNFINISHED_FABRIC = {"Not Started": Fabric.NOT_STARTED, "In Progress": Fabric.STARTING}
_SLOWDOWN_COUNTERS = ("sw_therm_slowdown", "hw_therm_slowdown", "hw_power_brake")
_CORRECTABLE = ("sram_correctable", "dram_correctable", "single_bit/total")
_UNCORRECTABLE = (
    "sram_uncorrectable",
    "sram_uncorrectable_parity",
    "sram_uncorrectable_secded",
    "dram_uncorrectable",
    "double_bit/total",
)


def parse_smi(text: str) -> Answered | Garbled:
    """Parses the document, and passes over any warnings before and after it."""
    if _START not in text:
        said = text.strip().partition("\n")[0].strip()[:200]
        found = f"begins {said!r}" if said else "is empty"
        return Garbled(f'not the output of "nvidia-smi -q -x": it {found}')
    start = min(at for mark in ("<?xml", "<!DOCTYPE", _START) if (at := text.find(mark)) >= 0)
    document, end, _ = text[start:].partition(_END)
    try:
        root = fromstring(document + end)
    except DefusedXmlException:
        return Garbled("XML that declares entities, which nvidia-smi never writes")
    except (ParseError, ValueError, LookupError) as error:
        return Garbled(f"XML that is damaged or cut short: {error}")
    return Answered(
        tuple(map(_gpu, root.findall("gpu"))),
        driver_version=dotted(_text(root, "driver_version") or _text(root, "kmd_version")),
        cuda_version=dotted(_text(root, "cuda_version") or _text(root, "cuda_umd_version")),
    )


def _text(element: Element, path: str) -> str:
    text = " ".join((element.findtext(path) or "").split())
    return "" if text in _NOT_REPORTED else text


def _number(element: Element, path: str) -> int:
    found = re.match(r"[0-9]{1,15}(?![0-9])", _text(element, path))
    return int(found[0]) if found else 0


def _gpu(gpu: Element) -> NvidiaGpu:
    address = pci_address(gpu.get("id", "")) or pci_address(_text(gpu, "pci/pci_bus_id"))
    texts = {text.strip().strip("[]") for text in gpu.itertext()}
    if error := next((code for text, code in _FAULT_TEXTS.items() if text in texts), 0):
        uuid = _text(gpu, "uuid")
        return NvidiaGpu(address=address, error=error, uuid=uuid if uuid[:4] == "GPU-" else "")
    in_mig_mode = _text(gpu, "mig_mode/current_mig") == "Enabled"
    paths = ("remapped_rows/remapped_row_pending", "retired_pages/pending_retirement")
    pending = {_text(gpu, path) for path in paths} & {"Yes", "No"}
    is_vgpu = _text(gpu, "gpu_virtualization_mode/virtualization_mode") == "VGPU"
    counters = "clocks_event_reasons_counters"
    slowed = (_number(gpu, f"{counters}/{counters}_{name}") for name in _SLOWDOWN_COUNTERS)
    return NvidiaGpu(
        address=address,
        answers=True,
        unread=_unread(gpu, _FAILED if in_mig_mode or is_vgpu else _FAILED | _DENIED),
        uuid=_text(gpu, "uuid"),
        product=_text(gpu, "product_name"),
        serial=_text(gpu, "serial"),
        vbios=_text(gpu, "vbios_version"),
        memory=_number(gpu, "fb_memory_usage/total") << 20 or None,
        family=_text(gpu, "product_architecture").lower().replace(" ", "-"),
        mig_devices=len(gpu.findall("mig_devices/mig_device")) if in_mig_mode else None,
        pcie=_pcie(gpu),
        slowdown=_slowdown(gpu),
        slowdown_seconds=max(slowed) / 1e6,
        uncorrectable=sum(_number(gpu, f"ecc_errors/volatile/{name}") for name in _UNCORRECTABLE),
        remap_failed=_text(gpu, "remapped_rows/remapped_row_failure") == "Yes",
        remap_pending="Yes" in pending if pending else None,
        sram_worn_out=_text(gpu, ".//sram_threshold_exceeded") == "Yes",
        unrepairable=_text(gpu, ".//unrepairable_memory") == "Yes",
        shares_memory=_text(gpu, "c2c_mode") == "Enabled",
        recovery=_recovery(gpu),
        fabric=_fabric(gpu),
        unlicensed=_unlicensed(gpu),
        counters=_counters(gpu),
    )


def _counters(gpu: Element) -> dict[str, int | None]:
    def total(*paths: str) -> int | None:
        reported = [path for path in paths if _text(gpu, path)]
        return (
            sum(_number(gpu, p) or _text(gpu, p) == "Yes" for p in reported) if reported else None
        )

    errors = (
        ("volatile", _UNCORRECTABLE),
        ("volatile", _CORRECTABLE),
        ("aggregate", _CORRECTABLE),
        ("aggregate", _UNCORRECTABLE),
    )
    counts = [total(*(f"ecc_errors/{period}/{tag}" for tag in tags)) for period, tags in errors]
    rows = ("corr", "unc", "pending", "failure")
    counts += [total(f"remapped_rows/remapped_row_{tag}") for tag in rows]
    return dict(zip((*ECC_COUNTERS, *REMAP_COUNTERS), counts, strict=True))


def _unread(gpu: Element, failures: set[str]) -> frozenset[Topic]:
    return frozenset(
        topic
        for topic, paths in _TOPICS.items()
        for path in paths
        for element in gpu.iterfind(path)
        if any(text.strip().strip("[]") in failures for text in element.itertext())
    )


def _pcie(gpu: Element) -> PcieLink | None:
    width, most = (
        _number(gpu, f"pci/pci_gpu_link_info/link_widths/{name}_link_width")
        for name in ("current", "max")
    )
    now, fastest = (
        _number(gpu, f"pci/pci_gpu_link_info/pcie_gen/{name}_link_gen")
        for name in ("current", "max")
    )
    idle = width != most and 0 < now <= FASTEST_IDLE_GENERATION < fastest
    return PcieLink(width, most or None, idle) if width in WIDTHS else None


def _slowdown(gpu: Element) -> tuple[str, ...] | None:
    """Before driver 535, the tags say "throttle" where they now say "event"."""

    def state(cause: str) -> str:
        paths = (f"clocks_{w}_reasons/clocks_{w}_reason_{cause}" for w in ("event", "throttle"))
        return "".join(_text(gpu, path) for path in paths)

    states = {bit: state(tag) for bit, tag, _ in SLOWDOWNS}
    if not {"Active", "Not Active"} & set(states.values()):
        return None
    active = sum(bit for bit, text in states.items() if text == "Active")
    return slowdown_causes(active, idle=state("gpu_idle") == "Active")


def _recovery(gpu: Element) -> RecoveryAction | None:
    """From driver 570, the older `gpu_reset_status` holds a sentence about its own deprecation."""
    action = _text(gpu, "gpu_recovery_action").lower()
    for words, recovery in _RECOVERY_ACTIONS.items():
        if words in action:
            return recovery
    if _text(gpu, "gpu_reset_status/reset_required") == "Yes":
        return RecoveryAction.RESET
    if _text(gpu, "gpu_reset_status/drain_and_reset_recommended") == "Yes":
        return RecoveryAction.DRAIN_AND_RESET
    reported = action or _text(gpu, "gpu_reset_status/reset_required") == "No"
    return RecoveryAction.NONE if reported else None


def _fabric(gpu: Element) -> Fabric:
    state = _text(gpu, "fabric/state")
    if state != "Completed":
        return _UNFINISHED_FABRIC.get(state, Fabric.NONE)
    status = (gpu.findtext("fabric/status") or "N/A").strip()
    summary = _text(gpu, "fabric/health/summary")
    recovering = _text(gpu, "fabric/health/route_recovery_in_progress") == "True"
    bad_route = _text(gpu, "fabric/health/route_unhealthy") == "True" and not recovering
    if status not in ("Success", "NVML_SUCCESS", "N/A") or bad_route:
        return Fabric.FAILED
    if _text(gpu, "fabric/health/incorrect_configuration") not in ("", "None", "False"):
        return Fabric.MISCONFIGURED
    if _text(gpu, "fabric/health/access_timeout_recovery") == "True":
        return Fabric.TIMED_OUT
    if recovering:
        return Fabric.RECOVERING
    if summary == "Unhealthy":
        return Fabric.FAILED
    limited = summary.startswith("Limited") or _text(gpu, "fabric/health/bandwidth") == "Degraded"
    return Fabric.DEGRADED if limited else Fabric.UP


def _unlicensed(gpu: Element) -> bool:
    """Only a vGPU guest needs a licence. Older drivers call the tag `grid_licensed_product`."""
    if _text(gpu, "gpu_virtualization_mode/virtualization_mode") not in ("VGPU", ""):
        return False
    statuses = [(tag.text or "").strip() for tag in gpu.iterfind("*/license_status")]
    return bool(statuses) and all(status.startswith("Unlicensed") for status in statuses)
