"""Reads the driver through NVML, in a child process with a deadline."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from nodeward_agent.hosts.child import Child
from nodeward_agent.hosts.host import MAX_FILE, Ending, Host
from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.gpu.nvidia.installation import NVML, KernelModule
from nodeward_agent.probes.gpu.nvidia.isolation import child_command
from nodeward_agent.probes.gpu.nvidia.readings import (
    ECC_COUNTERS,
    HUNG_AFTER,
    HUNG_AFTER_WITHOUT_PERSISTENCE,
    IDLE_BIT,
    REMAP_COUNTERS,
    Answered,
    Code,
    Fabric,
    Garbled,
    Late,
    Library,
    NotFound,
    NvidiaGpu,
    Reading,
    RecoveryAction,
    Refused,
    slowdown_causes,
)
from nodeward_agent.probes.gpu.survey import Topic

_MIB = 1 << 20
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
# Action 5 concerns the IMEX domain, which is not this node's to repair.
_RECOVERY_ACTIONS = {
    1: RecoveryAction.RESET,
    2: RecoveryAction.REBOOT,
    3: RecoveryAction.DRAIN_PEERS,
    4: RecoveryAction.DRAIN_AND_RESET,
    6: RecoveryAction.BUS_RESET,
    7: RecoveryAction.REBOOT,
}
# What is unknown while each query fails. No verdict rests on the others.
_TOPICS = {
    **dict.fromkeys(("uncorrectable", "rows", "retiring", "sram", "unrepairable"), Topic.MEMORY),
    "recovery": Topic.RECOVERY,
    "fabric": Topic.FABRIC,
    "unlicensed": Topic.LICENCE,
    "mig": Topic.MIG,
    "nvlinks": Topic.LINKS,
    "c2c": Topic.LINKS,
    "clocks": Topic.CLOCKS,
}
_IDLE_MEMORY = 48 << 20  # less than the smallest CUDA context takes
_UNFINISHED_FABRIC = {0: Fabric.NONE, 1: Fabric.NOT_STARTED, 2: Fabric.STARTING}
_UNHEALTHY, _LIMITED_CAPACITY = 2, 3  # the fabric's health summary
_MANAGER_DISCONNECTED, _LIMITED_BY_ADMIN = 2, 3  # two fields of its health mask


class NvmlReader:
    """Asks NVML in one child at a time, which runs on across probes while the driver is slow."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: Child | None = None
        self._libraries: Sequence[Library] = ()
        self._missed = 0  # deadlines, by the present child
        self._abandoned = False  # the child was told to stop, and has not yet
        self._hung_after = 0
        self._persistent = False  # at the last answer
        self._usual_seconds = 0.0  # that the last answer took

    def __call__(self, host: Host, module: KernelModule, libraries: Sequence[Library]) -> Reading:
        if self._child and self._abandoned:
            if not self._child.stop():
                return Late(self._hung_after)
            self._child, self._abandoned = None, False
        if self._child is None:
            # The loader's own copy is a last resort, and means nothing where no module is loaded.
            self._libraries = libraries or ([Library()] if module.version else [])
            if not self._libraries:
                self._hung_after = 0
                return NotFound(NVML)
            paths = (host.root + item.path if item.path else NVML for item in self._libraries)
            try:
                self._child = Child(child_command("nvml_child", *paths), limit=MAX_FILE, env={})
            except OSError as error:
                return Garbled(f"cannot start NVML's process: {error.strerror}")
            self._missed = 0
        return self._await(self._child)

    def _await(self, child: Child) -> Reading:
        # A driver that is always slow is waited for, or the verdict would come and go.
        result = child.wait(self._timeout + self._usual_seconds)
        if result.ending is Ending.TIMED_OUT:
            return self._miss_deadline(child)
        self._hung_after = 0
        self._abandoned = not child.stop()
        self._child = child if self._abandoned else None
        try:
            answer = dict(ast.literal_eval(result.stdout.splitlines()[-1].decode()))
        except (ValueError, IndexError, SyntaxError, TypeError):
            return Garbled(f"NVML's process ended with status {result.status}: {result.last_line}")
        reading = _reading(answer, self._libraries)
        gpus = reading.gpus if isinstance(reading, Answered) else ()
        self._persistent = bool(gpus) and all(gpu.persistent for gpu in gpus)
        self._usual_seconds = min(answer["seconds"], self._timeout * HUNG_AFTER_WITHOUT_PERSISTENCE)
        return reading

    def _miss_deadline(self, child: Child) -> Late:
        self._missed += 1
        self._usual_seconds = 0.0
        if self._missed >= (HUNG_AFTER if self._persistent else HUNG_AFTER_WITHOUT_PERSISTENCE):
            self._hung_after = self._hung_after or self._missed
            self._abandoned, self._persistent = True, False
            child.stop()
        return Late(self._hung_after)


def _reading(answer: Mapping[str, Any], libraries: Sequence[Library]) -> Reading:
    if "unloadable" in answer:
        return Garbled(answer["unloadable"]) if libraries[0].path else NotFound(NVML)
    library = libraries[answer["library"]]
    if "error" in answer:
        return Refused(answer["error"], library)
    cuda = answer["cuda"]
    return Answered(
        tuple(map(_gpu, answer["devices"])),
        driver_version=answer["driver"] or "",
        cuda_version=f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else "",
        library=library,
    )


def _gpu(raw: Mapping[str, Any]) -> NvidiaGpu:
    address = pci_address(raw.get("address", ""))
    if "error" in raw:
        return NvidiaGpu(address=address, error=raw["error"], uuid=raw.get("uuid") or "")
    _, _, pending, failed = raw["rows"] or (0, 0, raw["retiring"], 0)
    clocks, recovery, c2c = raw["clocks"], raw["recovery"], raw["c2c"] or ()
    shares_memory = bool(c2c) or raw["numa"] not in (None, -1)
    busy = _is_busy(raw, shares_memory=shares_memory)
    whole_mib = (raw["memory"] or 0) // _MIB  # as nvidia-smi has it
    return NvidiaGpu(
        address=address,
        answers=True,
        uuid=raw["uuid"] or "",
        product=raw["product"] or "",
        serial=raw["serial"] or "",
        vbios=raw["vbios"] or "",
        memory=whole_mib * _MIB or None,
        family=_FAMILIES.get(raw["architecture"], ""),
        compute_capability=".".join(map(str, raw["capability"] or ())),
        mig_devices=None if raw["mig"] is None else len(raw["mig"]),
        mig_uuids=tuple(filter(None, raw["mig"] or ())),
        unread=_unread(raw),
        busy=busy,
        working=bool(busy) and clocks is not None and not clocks & IDLE_BIT,
        shares_memory=shares_memory,
        c2c_down=tuple(link for link, state in enumerate(c2c) if state == 0),
        nvlinks=None if raw["nvlinks"] is None else frozenset(raw["nvlinks"]),
        slowdown=None if clocks is None else slowdown_causes(clocks, idle=bool(clocks & IDLE_BIT)),
        persistent=bool(raw["persistent"]),
        uncorrectable=raw["uncorrectable"] or 0,
        remap_failed=bool(failed),
        remap_pending=None if pending is None else bool(pending or raw["retiring"]),
        sram_worn_out=bool(raw["sram"]),
        unrepairable=bool(raw["unrepairable"]),
        recovery=None if recovery is None else _RECOVERY_ACTIONS.get(recovery, RecoveryAction.NONE),
        fabric=_fabric(*raw["fabric"]) if raw["fabric"] else Fabric.NONE,
        inforom_corrupt=bool(raw["inforom"]),
        unlicensed=bool(raw["unlicensed"]),
        counters={
            **dict(zip(ECC_COUNTERS, (raw["uncorrectable"], *raw["other_errors"]), strict=True)),
            **dict(zip(REMAP_COUNTERS, raw["rows"] or (), strict=False)),
        },
    )


def _unread(raw: Mapping[str, Any]) -> frozenset[Topic]:
    """Under MIG, and in a vGPU's guest, a healthy GPU denies some queries."""
    is_shared = raw["mig"] is not None or raw["vgpu"]
    return frozenset(
        _TOPICS[name]
        for name, code in raw["failed"].items()
        if name in _TOPICS and not (is_shared and code == Code.NO_PERMISSION)
    )


def _is_busy(raw: Mapping[str, Any], *, shares_memory: bool) -> bool | None:
    """Newer drivers hide the processes of other pods from the agent, but not their memory.

    On Grace the kernel manages that memory, and keeps its own pages there.
    """
    used = None if shares_memory else raw["used"]
    if used is None and raw["processes"] is None:
        return None
    return bool(raw["processes"]) or (used or 0) > _IDLE_MEMORY


def _fabric(state: int, status: int, mask: int, summary: int) -> Fabric:
    """Decodes the health mask, as nvml.h lays it out.

    It has four fields of two bits, in which 1 is a fault and 2 is fine, and then four bits for the
    configuration, in which 1 is fine and each higher number is a mistake.
    """
    if state in _UNFINISHED_FABRIC:
        return _UNFINISHED_FABRIC[state]
    bandwidth_low, recovering, route_bad, timed_out = (mask >> n & 3 == 1 for n in (0, 2, 4, 6))
    limited = summary == _LIMITED_CAPACITY or bandwidth_low
    states = {
        Fabric.STARTING: status == Code.NOT_READY,
        Fabric.FAILED: status or (route_bad and not recovering),
        Fabric.MISCONFIGURED: mask >> 8 & 0xF > 1,
        Fabric.TIMED_OUT: timed_out,
        Fabric.RECOVERING: recovering or mask >> 14 & 3 == _MANAGER_DISCONNECTED,
        Fabric.DEGRADED: limited and summary != _UNHEALTHY and mask >> 18 & 7 != _LIMITED_BY_ADMIN,
    }
    otherwise = Fabric.FAILED if summary == _UNHEALTHY else Fabric.UP
    return next((state for state, applies in states.items() if applies), otherwise)
