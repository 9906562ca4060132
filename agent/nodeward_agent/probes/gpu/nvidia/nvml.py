"""Reads the driver through NVML, in a child process with a deadline."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from nodeward_agent.hosts.child import Child
from nodeward_agent.hosts.host import MAX_FILE, CommandResult, Ending, Host
from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.gpu.nvidia.installation import NVML, Module
from nodeward_agent.probes.gpu.nvidia.isolation import child_command
from nodeward_agent.probes.gpu.nvidia.readings import (
    HUNG_AFTER,
    Answered,
    Fabric,
    Garbled,
    Late,
    Library,
    NotFound,
    NvidiaGpu,
    Reading,
    Refused,
)

_FAMILIES = {
    2: "kepler",
    3: "maxwell",
    4: "pascal",
    5: "volta",
    6: "turing",
    7: "ampere",
    8: "ada-lovelace",
    9: "hopper",
    10: "blackwell",
    13: "rubin",
}
# Actions 3 and 5 concern peer traffic and IMEX, and demand no reset.
_RESETS = {1: "GPU reset", 2: "node reboot", 4: "drain and reset", 6: "bus reset", 7: "reboot"}
_UNFINISHED = {0: Fabric.NONE, 1: Fabric.NOT_STARTED, 2: Fabric.STARTING}


class NvmlReader:
    """There is never more than one child, however long the driver hangs."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: Child | None = None
        self._libraries: Sequence[Library] = ()
        self._missed = 0
        self._abandoned = False

    def __call__(self, host: Host, module: Module, libraries: Sequence[Library]) -> Reading:
        if self._child and self._abandoned:
            if not self._child.stop():
                return Late(self._missed)
            self._child, self._abandoned = None, False
        if self._child is None:
            # The loader's own copy is a last resort, and means nothing where no module is loaded.
            self._libraries = libraries or ([Library()] if module.version else [])
            if not self._libraries:
                self._missed = 0
                return NotFound(NVML)
            paths = (host.root + item.path if item.path else NVML for item in self._libraries)
            try:
                self._child = Child(child_command("nvml_child", *paths), limit=MAX_FILE, env={})
            except OSError as error:
                return Garbled(f"cannot start NVML's process: {error.strerror}")
        return self._await(self._child)

    def _await(self, child: Child) -> Reading:
        result = child.wait(self._timeout)
        if result.ending is Ending.TIMED_OUT:
            # Until then the same child runs on: without persistence mode, a healthy start is slow.
            self._missed = min(self._missed + 1, HUNG_AFTER)
            if self._missed == HUNG_AFTER:
                self._abandoned = True
                child.stop()
            return Late(self._missed)
        self._missed = 0
        self._abandoned = not child.stop()
        self._child = child if self._abandoned else None
        return _reading(result, self._libraries)


def _reading(result: CommandResult, libraries: Sequence[Library]) -> Reading:
    """From the last line, as the library may print, too."""
    try:
        answer = dict(ast.literal_eval(result.stdout.splitlines()[-1].decode()))
    except (ValueError, IndexError, SyntaxError, TypeError):
        return Garbled(f"NVML's process ended with status {result.status}: {result.last_line}")
    if "unloadable" in answer:
        return Garbled(answer["unloadable"]) if libraries[0].path else NotFound(NVML)
    library = libraries[answer["library"]]
    if "error" in answer:
        return Refused(answer["error"], library)
    cuda = answer["cuda"]
    return Answered(
        tuple(map(_device, answer["devices"])),
        driver_version=answer["driver"] or "",
        cuda_version=f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else "",
        library=library,
    )


def _device(raw: Mapping[str, Any]) -> NvidiaGpu:
    address = pci_address(raw.get("address", ""))
    if "error" in raw:
        return NvidiaGpu(address, raw["error"])
    _, _, pending, failed = raw["rows"] or (0, 0, 0, 0)
    return NvidiaGpu(
        address,
        uuid=raw["uuid"] or "",
        product=raw["product"] or "",
        memory=(raw["memory"] or 0) >> 20 << 20 or None,  # whole MiB, as nvidia-smi has it
        family=_FAMILIES.get(raw["architecture"], ""),
        compute_capability=".".join(map(str, raw["capability"] or ())),
        mig_devices=raw["mig"],
        busy=raw["busy"],
        uncorrectable=raw["uncorrectable"] or 0,
        remap_failed=bool(failed),
        remap_pending=bool(pending or raw["retiring"]),
        recovery=None if raw["recovery"] is None else _RESETS.get(raw["recovery"], ""),
        fabric=_fabric(*raw["fabric"]) if raw["fabric"] else Fabric.NONE,
        inforom_corrupt=raw["inforom"],
    )


def _fabric(state: int, status: int, mask: int, summary: int) -> Fabric:
    """The mask holds two-bit fields, in which 1 is a fault and 2 is fine."""
    if state in _UNFINISHED:
        return _UNFINISHED[state]
    bandwidth_low, recovering, route_bad, timed_out = (mask >> n & 3 == 1 for n in (0, 2, 4, 6))
    if status or summary == 2 or route_bad:
        return Fabric.FAILED
    lesser = summary == 3 or bandwidth_low or recovering or timed_out
    return Fabric.DEGRADED if lesser else Fabric.UP
