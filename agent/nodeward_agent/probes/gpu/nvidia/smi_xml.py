"""Reads the output of `nvidia-smi -q -x`, of any schema version."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.gpu.nvidia.readings import Answered, Code, Fabric, Garbled, NvidiaGpu
from nodeward_agent.quantities import dotted

MAX_XML = 16 << 20

_START, _END = "<nvidia_smi_log", "</nvidia_smi_log>"
_FAULT_TEXTS = {"GPU is lost": Code.GPU_IS_LOST, "GPU requires reset": Code.RESET_REQUIRED}
_RESETS = re.compile("reset|reboot", re.I)
_UNCORRECTABLE = (
    "sram_uncorrectable",
    "sram_uncorrectable_parity",
    "sram_uncorrectable_secded",
    "dram_uncorrectable",
    "double_bit/total",
)


def parse_smi(text: str) -> Answered | Garbled:
    """Warnings before and after the document are passed over."""
    if _START not in text:
        said = text.strip().partition("\n")[0].strip()[:200]
        return Garbled(
            f'not the output of "nvidia-smi -q -x": it {f"begins {said!r}" if said else "is empty"}'
        )
    start = min(at for mark in ("<?xml", "<!DOCTYPE", _START) if (at := text.find(mark)) >= 0)
    document, end, _ = text[start:].partition(_END)
    try:
        root = fromstring(document + end)
    except DefusedXmlException:
        return Garbled("XML that declares entities, which nvidia-smi never writes")
    except (ParseError, ValueError, LookupError) as error:
        return Garbled(f"XML that is damaged or cut short: {error}")
    return Answered(
        tuple(map(_device, root.findall("gpu"))),
        driver_version=dotted(_text(root, "driver_version") or _text(root, "kmd_version")),
        cuda_version=dotted(_text(root, "cuda_version") or _text(root, "cuda_umd_version")),
    )


def _text(element: Element, path: str) -> str:
    text = " ".join((element.findtext(path) or "").split())
    return (
        ""
        if text in ("N/A", "Unknown Error", "Insufficient Permissions", "Not Supported")
        else text
    )


def _number(element: Element, path: str) -> int:
    found = re.match(r"[0-9]{1,15}\b", _text(element, path))
    return int(found[0]) if found else 0


def _device(gpu: Element) -> NvidiaGpu:
    address = pci_address(gpu.get("id", "")) or pci_address(_text(gpu, "pci/pci_bus_id"))
    texts = {text.strip() for text in gpu.itertext()}
    if error := next((code for text, code in _FAULT_TEXTS.items() if text in texts), 0):
        return NvidiaGpu(address, error)
    in_mig_mode = _text(gpu, "mig_mode/current_mig") == "Enabled"
    pending = ("remapped_rows/remapped_row_pending", "retired_pages/pending_retirement")
    return NvidiaGpu(
        address,
        uuid=_text(gpu, "uuid"),
        product=_text(gpu, "product_name"),
        memory=_number(gpu, "fb_memory_usage/total") << 20 or None,
        family=_text(gpu, "product_architecture").lower().replace(" ", "-"),
        mig_devices=len(gpu.findall("mig_devices/mig_device")) if in_mig_mode else None,
        uncorrectable=sum(_number(gpu, f"ecc_errors/volatile/{name}") for name in _UNCORRECTABLE),
        remap_failed=_text(gpu, "remapped_rows/remapped_row_failure") == "Yes",
        remap_pending=any(_text(gpu, path) == "Yes" for path in pending),
        recovery=_recovery(gpu),
        fabric=_fabric(gpu),
    )


def _recovery(gpu: Element) -> str:
    """From driver 570, `reset_required` holds a sentence about its own deprecation."""
    if _RESETS.search(action := _text(gpu, "gpu_recovery_action")):
        return action.lower()
    return "GPU reset" if _text(gpu, "gpu_reset_status/reset_required") == "Yes" else ""


def _fabric(gpu: Element) -> Fabric:
    state = _text(gpu, "fabric/state")
    if state != "Completed":
        return {"Not Started": Fabric.NOT_STARTED, "In Progress": Fabric.STARTING}.get(
            state, Fabric.NONE
        )
    status = (gpu.findtext("fabric/status") or "N/A").strip()
    summary = _text(gpu, "fabric/health/summary")
    bad_route = _text(gpu, "fabric/health/route_unhealthy") == "True"
    if status not in ("Success", "NVML_SUCCESS", "N/A") or summary == "Unhealthy" or bad_route:
        return Fabric.FAILED
    limited = summary.startswith("Limited") or _text(gpu, "fabric/health/bandwidth") == "Degraded"
    return Fabric.DEGRADED if limited else Fabric.UP
