"""Reads the driver through nvidia-smi: run on the host, or from its saved output."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nodeward_agent.hosts.host import CommandResult, Ending, Host, first_existing
from nodeward_agent.probes.gpu.bus import NVIDIA, Bus, BusGpu, pci_address
from nodeward_agent.probes.gpu.nvidia.installation import DRIVER_CONTAINER, Module
from nodeward_agent.probes.gpu.nvidia.readings import (
    HUNG_AFTER,
    Answered,
    Code,
    Garbled,
    Late,
    Library,
    NotFound,
    NvidiaGpu,
    Reading,
    Refused,
)
from nodeward_agent.probes.gpu.nvidia.smi_xml import MAX_XML, parse_smi
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_api.errors import NodewardError
from nodeward_api.textfile import read_text

_SYSTEM_FOLDERS = ("/usr/bin", "/usr/local/bin", "/bin", "/opt/bin", "/run/current-system/sw/bin")
# Its exit status is 255 for much that its words tell apart.
_REFUSALS = {
    "version mismatch": Code.LIB_RM_VERSION_MISMATCH,
    "couldn't communicate with the NVIDIA driver": Code.DRIVER_NOT_LOADED,
    "Insufficient Permissions": Code.NO_PERMISSION,
    "blocked by the operating system": Code.OPERATING_SYSTEM,
}
_NO_HANDLE = re.compile(
    r"Unable to determine the device handle for GPU ?(?:\d+: )?([0-9A-Fa-f:.]+\d): (.*)"
)


def saved_survey(path: Path) -> GpuSurvey:
    reading = parse_smi(read_text(path, MAX_XML))
    if isinstance(reading, Garbled):
        raise NodewardError(f'{path} is {reading.cause}; save it with "nvidia-smi -q -x > FILE"')
    devices = [replace(d, address=d.address or f"#{n}") for n, d in enumerate(reading.devices)]
    bus = Bus(tuple(BusGpu(device.address, NVIDIA, NVIDIA) for device in devices))
    return GpuSurvey(bus, Module(reading.driver_version), replace(reading, devices=tuple(devices)))


class SmiReader:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout * HUNG_AFTER  # there is only this one try

    def __call__(self, host: Host, module: Module, libraries: Sequence[Library]) -> Reading:
        library = libraries[0] if libraries else Library()
        if (command := _command(host, library)) is None:
            return (
                Refused(Code.DRIVER_NOT_LOADED)
                if libraries and not module.version
                else NotFound("nvidia-smi")
            )
        reading = self._query(host, command, library)
        if not isinstance(reading, Answered):
            return reading
        if any(device.error for device in reading.devices):
            # One lost GPU makes nvidia-smi give up on the rest.
            for address in sorted(
                module.addresses - {device.address for device in reading.devices}
            ):
                if isinstance(
                    one := self._query(host, (*command, "-i", address), library), Answered
                ):
                    reading = replace(one, devices=(*reading.devices, *one.devices))
        return self._with_capabilities(host, command, reading)

    def _query(self, host: Host, command: Sequence[str], library: Library) -> Reading:
        result = host.run((*command, "-q", "-x"), timeout=self._timeout, limit=MAX_XML)
        return Late(HUNG_AFTER) if result.ending is Ending.TIMED_OUT else _reading(result, library)

    def _with_capabilities(self, host: Host, command: Sequence[str], reading: Answered) -> Answered:
        """The XML lacks them."""
        query = ("--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader")
        result = host.run((*command, *query), timeout=self._timeout, limit=1 << 16)
        rows = re.findall(r"(?m)^(\S+), (\d+\.\d+)\s*$", result.stdout.decode(errors="replace"))
        known = {pci_address(address): capability for address, capability in rows}
        devices = (replace(d, compute_capability=known.get(d.address, "")) for d in reading.devices)
        return replace(reading, devices=tuple(devices))


def _command(host: Host, library: Library) -> tuple[str, ...] | None:
    """The nvidia-smi that came with that library. Outside the system's folders it needs telling."""
    if library.path.startswith(DRIVER_CONTAINER):
        beside = f"{DRIVER_CONTAINER}/usr/bin"
    else:
        beside = re.sub(r"/lib(64)?(/[^/]*-linux-gnu)?/[^/]*$", "/bin", library.path)
    own = host.resolve(f"{beside}/nvidia-smi") if library.path else None
    system = first_existing(host, [f"{folder}/nvidia-smi" for folder in _SYSTEM_FOLDERS])
    if own and own != system:
        return ("env", f"LD_PRELOAD={host.root}{library.path}", host.root + own)
    return (host.root + system,) if system else None


def _reading(result: CommandResult, library: Library) -> Reading:
    stdout = result.stdout.decode(errors="replace")
    words = stdout + result.stderr.decode(errors="replace")
    lost = tuple(
        NvidiaGpu(pci_address(address), Code.GPU_IS_LOST if "is lost" in cause else Code.UNKNOWN)
        for address, cause in _NO_HANDLE.findall(words)
    )
    parsed = parse_smi(_NO_HANDLE.sub("", stdout))
    if isinstance(parsed, Answered):
        corrupt = result.status == Code.CORRUPTED_INFOROM
        devices = (
            replace(d, inforom_corrupt=corrupt and _blamed(d, words)) for d in parsed.devices
        )
        return replace(parsed, devices=(*lost, *devices), library=library)
    if lost or "No devices were found" in words:
        return Answered(lost, library=library)
    if code := next((code for text, code in _REFUSALS.items() if text in words), 0):
        return Refused(code, library)
    if "Failed to initialize NVML" in words or result.status in tuple(Code):
        known = result.status in tuple(Code)
        return Refused(result.status if result.status and known else Code.UNKNOWN, library)
    return Garbled(f"nvidia-smi's answer is {parsed.cause}")


def _blamed(device: NvidiaGpu, words: str) -> bool:
    return f"inforom is corrupted at gpu {device.address}" in words.lower()
