"""Reads amdgpu's kernel messages. Ring timeouts and page faults are mostly a program's own."""

import re

from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.kernel_log.events import Cleared, EventKind, LogChange, LoggedEvent

# Matched at the start of the text, because amdgpu also quotes process names that a user can choose.
_MESSAGE = re.compile(
    r"amdgpu ([0-9a-f:.]+): "
    r"(?:amdgpu: |\[drm[^\]]*\]+ |\*ERROR\* |\{\d+\}|socket: \d+,? die: \d+,? )*(.*)"
)
_EVENTS = {
    EventKind.AMD_LOST: re.compile(r"device lost from bus"),
    EventKind.AMD_RESETTING: re.compile(r"GPU reset begin"),
    EventKind.AMD_RESET_FAILED: re.compile(
        r"GPU reset\(\d+\) failed|ASIC reset failed with error|GPU Recovery Failed"
        r"|hw_init of IP block <\w+> failed"
    ),
    EventKind.AMD_UNCORRECTABLE: re.compile(
        r"uncorrectable hardware error ?\(ERREVENT_ATHUB_INTERRUPT\)"
        r"|[1-9]\d* (?:new )?uncorrectable hardware errors detected"
    ),
    EventKind.AMD_BAD_PAGES: re.compile(
        r"RAS records:\d+ exceed threshold|Saved bad pages \d+ reaches threshold"
    ),
}
_RESET_SUCCEEDED = re.compile(r"GPU reset\(\d+\) succeeded")
_DRIVER_STARTED = re.compile(r"(?:amdgpu \S+ )?\[drm\] Initialized amdgpu .* for ([0-9a-f:.]+) ")
_DECLARED_RESET = re.compile(r"nodeward: reset ([0-9a-fA-F:.]+)")
# Bad pages are recorded on the card, and outlast any reset.
_CLEARED_BY_RESET = tuple(kind for kind in _EVENTS if kind is not EventKind.AMD_BAD_PAGES)


def parse_amd_message(message: str) -> list[LogChange]:
    if found := _DRIVER_STARTED.match(message) or _DECLARED_RESET.match(message):
        return [Cleared(_CLEARED_BY_RESET, pci_address(found[1]))]
    if not (found := _MESSAGE.match(message)) or not (address := pci_address(found[1])):
        return []
    if _RESET_SUCCEEDED.match(found[2]):
        return [Cleared(_CLEARED_BY_RESET, address)]
    return [LoggedEvent(kind, address) for kind, words in _EVENTS.items() if words.match(found[2])]
