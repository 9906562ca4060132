"""Reads the NVIDIA driver's kernel messages: XIDs, the NVSwitches' SXids, and what clears them."""

import re
from collections import deque

from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.kernel_log.events import Cleared, EventKind, LogChange, LoggedEvent

# The NVLink errors of Blackwell and later. Each line says whether it is fatal.
SELF_RATED_XIDS = range(144, 151)
CLEARED_BY_RESET = (
    EventKind.XID,
    EventKind.NONFATAL_XID,
    EventKind.FATAL_SXID,
    EventKind.RESET_DEMANDED,
)

_FALLEN_OFF_XID = 79
_RECOVERY_ACTION_XID = 154

# All are matched at the start, because other kernel messages quote names that any user can choose.
# Under MIG the address is followed by the instance, as in "(PCI:0000:01:00 GPU-I:05)".
_ADDRESS = r"\((?:PCI:)?([0-9a-fA-F:.]+)(?: [^)]{1,40})?\)"
_XID = re.compile(rf"NVRM: Xid {_ADDRESS}: ([0-9]{{1,4}})\b")
_FATAL_SXID = re.compile(rf"(?:nvidia-nvswitch\d+: )?SXid {_ADDRESS}: ([0-9]{{1,6}}), +[Ff]atal\b")
_SEVERITY = re.compile(r"\b(?:Non-?)?fatal\b", re.I)
_DEMAND_WITHDRAWN = re.compile(r"recovery action changed from 0x[12467] .* to 0x0\b")
_FALLEN_OFF = re.compile(
    r"NVRM: (?:The NVIDIA GPU|GPU at|GPU) ([0-9a-fA-F:.]+[0-9a-fA-F]).{0,200}fallen off the bus",
    re.S,
)
_FALLEN_OFF_LAST_LINE = "NVRM: fallen off the bus"
_DRIVER_LOADED = "NVRM: loading NVIDIA "
_DECLARED_RESET = re.compile(r"nodeward: reset ([0-9a-fA-F:.]+)")


class XidParser:
    """Remembers the last two messages, since "fallen off the bus" may come as three."""

    def __init__(self) -> None:
        self._before: deque[str] = deque(maxlen=2)

    def __call__(self, message: str) -> list[LogChange]:
        if message.startswith(_FALLEN_OFF_LAST_LINE):
            return _parse("\n".join((*self._before, message)))
        if message.startswith("NVRM:"):
            self._before.append(message)
        return _parse(message)


def _parse(message: str) -> list[LogChange]:
    if found := _XID.match(message):
        address = pci_address(found[1])
        return _xid(address, int(found[2]), message) if address else []
    if (found := _FATAL_SXID.match(message)) and (address := pci_address(found[1])):
        return [LoggedEvent(EventKind.FATAL_SXID, address, int(found[2]))]
    if (found := _FALLEN_OFF.match(message)) and (address := pci_address(found[1])):
        return [LoggedEvent(EventKind.XID, address, _FALLEN_OFF_XID)]
    if found := _DECLARED_RESET.match(message):
        return [Cleared(CLEARED_BY_RESET, pci_address(found[1]))]
    if message.startswith(_DRIVER_LOADED):
        loaded = EventKind.NVIDIA_LOADED
        return [Cleared((*CLEARED_BY_RESET, loaded)), LoggedEvent(loaded)]
    return []


def _xid(address: str, number: int, message: str) -> list[LogChange]:
    if number in SELF_RATED_XIDS:
        # The last rating is the driver's: the process's name comes before it.
        ratings = _SEVERITY.findall(message)
        if not ratings or ratings[-1].lower() != "fatal":
            return [LoggedEvent(EventKind.NONFATAL_XID, address, number)]
    if number == _RECOVERY_ACTION_XID and _DEMAND_WITHDRAWN.search(message):
        return [Cleared(CLEARED_BY_RESET, address)]
    return [LoggedEvent(EventKind.XID, address, number)]
