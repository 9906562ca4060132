"""Which XIDs stand, worked out from the kernel's messages in order."""

import re
from collections import deque
from collections.abc import Iterable

from nodeward_agent.probes.gpu.bus import pci_address

# (PCI address, XID). Every number is kept, so that a change of the lists applies to the past.
Xids = frozenset[tuple[str, int]]

FALLEN_OFF = 79
_RECOVERY_CHANGED = 154

# Anchored, because other kernel messages quote names that any user can choose.
_XID = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9a-fA-F:.]+)\): ([0-9]{1,4})\b")
_FALLEN_OFF = re.compile(
    r"NVRM: (?:The NVIDIA GPU|GPU at|GPU) ([0-9a-fA-F:.]+[0-9a-fA-F]).{0,200}fallen off the bus",
    re.S,
)
_LAST_LINE = "NVRM: fallen off the bus"
_DRIVER_LOADED = re.compile(r"NVRM: loading NVIDIA ")
_DECLARED_RESET = re.compile(r"nodeward: reset ([0-9a-fA-F:.]+)")
_RECOVERED = re.compile(r"recovery action changed from 0x[12467] .* to 0x0\b")


def after(xids: Xids, messages: Iterable[str]) -> Xids:
    for message in messages:
        if found := _XID.match(message):
            address, number = pci_address(found[1]), int(found[2])
            if number == _RECOVERY_CHANGED and _RECOVERED.search(message):
                xids = after_reset(xids, address)
            elif address and (address, number) not in xids:
                xids |= {(address, number)}
        elif (found := _FALLEN_OFF.match(message)) and (address := pci_address(found[1])):
            xids |= {(address, FALLEN_OFF)}
        elif found := _DECLARED_RESET.match(message):
            xids = after_reset(xids, pci_address(found[1]))
        elif _DRIVER_LOADED.match(message):
            xids = frozenset()
    return xids


class Rejoiner:
    """The three lines of "fallen off the bus" may come as three records."""

    def __init__(self) -> None:
        self._before: deque[str] = deque(maxlen=2)

    def __call__(self, message: str) -> str:
        whole = "\n".join((*self._before, message)) if message.startswith(_LAST_LINE) else message
        self._before.append(message)
        return whole


def after_reset(xids: Xids, address: str) -> Xids:
    return frozenset(xid for xid in xids if xid[0] != address)
