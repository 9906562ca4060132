"""Parses the hosts that a user names, on the command line or in a file."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_api.textfile import read_text

# No shell syntax and no leading dash: these words can end up in a ProxyCommand.
_FORM = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[\w.@-]*)@)?"
    r"(?:(?P<name>\w[\w.-]*)|\[(?P<address>[\w:.%]*:[\w:.%]*)\])(?::(?P<port>[0-9]{1,5}))?",
    re.A,
)


@dataclass(frozen=True, slots=True)
class Destination:
    label: str  # as it was typed
    host: str
    user: str = ""
    port: int = 0


def parse_destination(text: str) -> Destination:
    user, at, host = text.rpartition("@")
    found = _FORM.fullmatch(f"{user}{at}[{host}]" if _is_ipv6(host) else text)
    if not found or not 0 < int(found["port"] or 22) < 1 << 16:
        raise NodewardError(f"{text[:80]!r} is not a host; write [USER@]HOST[:PORT]")
    return Destination(
        text, found["name"] or found["address"], found["user"] or "", int(found["port"] or 0)
    )


def _is_ipv6(text: str) -> bool:
    try:
        return ipaddress.ip_address(text).version == 6
    except ValueError:
        return False


def read_hosts_file(path: Path) -> list[Destination]:
    destinations = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        # A spreadsheet's one column comes with quotes, and with separators for its empty ones.
        if entry := line.partition("#")[0].strip().rstrip(",;").strip("\"'").strip():
            try:
                destinations.append(parse_destination(entry))
            except NodewardError as error:
                raise NodewardError(f"{path}: line {number}: {error}, one on each line") from None
    if not destinations:
        raise NodewardError(f"{path} names no host; write one [USER@]HOST[:PORT] on each line")
    return destinations
