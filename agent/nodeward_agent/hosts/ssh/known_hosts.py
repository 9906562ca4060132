"""Checks host keys. paramiko's own check matches no wildcard, and fails on `@revoked` lines."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import paramiko

from nodeward_agent.hosts.ssh.client_config import Route
from nodeward_agent.hosts.ssh.patterns import matches
from nodeward_api.errors import NodewardError


@dataclass(frozen=True, slots=True)
class _KnownKey:
    marker: str
    patterns: str
    key_type: str
    key: str
    place: str


class KnownHosts:
    def __init__(self) -> None:
        self._read = cache(_read)
        self._lock = threading.Lock()

    def key_types(self, route: Route) -> set[str]:
        """Returns the key types to ask for first. Often only one of a server's keys is known."""
        types = {entry.key_type for entry in self._entries(route) if not entry.marker}
        return types | ({"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in types else set())

    def verify(self, route: Route, key: paramiko.PKey) -> None:
        """Raises NodewardError unless the key is known, or is new and may be recorded."""
        with self._lock:
            entries = self._entries(route)
            same = [entry for entry in entries if entry.key == key.get_base64()]
            known = [entry for entry in entries if not entry.marker]
            shown = f"the host key of {route.key_name} ({key.fingerprint})"
            if revoked := [entry for entry in same if entry.marker == "@revoked"]:
                raise NodewardError(f"{shown} is revoked in {revoked[0].place}")
            if any(entry in known for entry in same):
                return
            if known:
                raise NodewardError(
                    f"{shown} is not the one in {known[0].place}; if the host was reinstalled, "
                    "remove that line, and otherwise suspect the network"
                )
            if not route.accept_new:
                raise NodewardError(
                    f"{shown} is unknown; log in once with ssh, or pass --accept-new-host-keys"
                )
            if route.user_known_hosts:
                line = f"{route.key_name} {key.get_name()} {key.get_base64()}"
                _append(route.user_known_hosts[0], line)
                self._read.cache_clear()

    def _entries(self, route: Route) -> list[_KnownKey]:
        paths = (*route.user_known_hosts, *route.system_known_hosts)
        entries = (entry for path in paths for entry in self._read(path))
        return [entry for entry in entries if _is_for(entry.patterns, route.key_name)]


def _read(path: Path) -> list[_KnownKey]:
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except FileNotFoundError:
        return []
    entries = []
    for number, line in enumerate(lines, 1):
        words = line.split() if line.lstrip().startswith("@") else ["", *line.split()]
        if len(words) >= 4 and not words[1].startswith("#"):
            entries.append(_KnownKey(words[0], words[1], words[2], words[3], f"{path}:{number}"))
    return entries


def _is_for(patterns: str, name: str) -> bool:
    if patterns.startswith("|1|"):
        with suppress(ValueError, AssertionError):  # how paramiko refuses a damaged salt
            return paramiko.HostKeys.hash_host(name, patterns) == patterns
        return False
    return matches(name, patterns.lower().split(","))


def _append(path: Path, line: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.open("a+", errors="replace") as file:
        file.seek(0)
        if file.read()[-1:] not in ("", "\n"):
            file.write("\n")
        file.write(f"{line}\n")
