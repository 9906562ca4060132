"""Turns what ssh_config says about a host into a route to it."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nodeward_agent.hosts.ssh.config_lines import read_lines
from nodeward_agent.hosts.ssh.config_lookup import MAX_DEPTH, HostLookup, from_home
from nodeward_agent.hosts.ssh.destination import Destination, parse_destination
from nodeward_api.errors import NodewardError

_SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")
_USER_KNOWN_HOSTS = ("~/.ssh/known_hosts", "~/.ssh/known_hosts2")
_SYSTEM_KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")
_DEFAULT_TIMEOUT = 10
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True, slots=True)
class Route:
    """How to reach one host and log in to it."""

    host: str
    port: int
    user: str
    key_name: str  # the name that its key has in known_hosts
    user_known_hosts: tuple[Path, ...]  # a new key goes into the first
    system_known_hosts: tuple[Path, ...]
    accept_new: bool
    identities: tuple[Path, ...]
    identities_only: bool
    timeout: float
    proxy_command: str = ""
    jump: "Route | None" = None


class ClientConfig:
    def __init__(self, path: Path | None, *, accept_new: bool) -> None:
        """Reads the user's config and the system's, or, as `ssh -F` does, only `path`."""
        home = Path.home() / ".ssh"
        usual = [(home / "config", home), (_SYSTEM_CONFIG, _SYSTEM_CONFIG.parent)]
        self._sources = [(path, home)] if path else [each for each in usual if each[0].exists()]
        self._accept_new = accept_new
        self._read = cache(read_lines)
        for file, _ in self._sources:  # a mistake in these is reported once, not for each host
            self._read(file)

    def route(self, destination: Destination, jump: Route | None = None, depth: int = 0) -> Route:
        """Returns the route to a host. `jump` is the hop before it, if it is in a ProxyJump."""
        if depth > MAX_DEPTH:
            raise NodewardError('ProxyJump leads in a circle; give the jump host "ProxyJump none"')
        lookup = HostLookup(destination, self._read)
        try:
            lookup.apply(self._sources)
            if jump is None and (hops := lookup.unless_none("proxyjump")):
                for hop in lookup.expand(hops).split(","):
                    jump = self.route(parse_destination(hop), jump, depth + 1)
            return self._route(lookup, jump)
        except (OSError, ValueError) as error:
            raise NodewardError(f"the SSH config cannot be used: {error}") from None

    def _route(self, lookup: HostLookup, jump: Route | None) -> Route:
        host, port = lookup.host, lookup.port
        key_name = lookup.value("hostkeyalias", host if port == 22 else f"[{host}]:{port}")
        checking = lookup.value("stricthostkeychecking").lower()
        user_files = _without_none(lookup.values("userknownhostsfile", *_USER_KNOWN_HOSTS))
        system_files = _without_none(lookup.values("globalknownhostsfile", *_SYSTEM_KNOWN_HOSTS))
        identities = _without_none(tuple(lookup.identity_files))
        return Route(
            host,
            port,
            lookup.user,
            key_name.lower(),
            user_known_hosts=tuple(Path(lookup.expand_path(file)) for file in user_files),
            system_known_hosts=tuple(Path(from_home(file)) for file in system_files),
            accept_new=self._accept_new or checking in ("accept-new", "no", "off", "false"),
            identities=tuple(Path(lookup.expand_path(file)) for file in identities),
            identities_only=lookup.value("identitiesonly").lower() in ("yes", "true"),
            timeout=_seconds(lookup.unless_none("connecttimeout")) or _DEFAULT_TIMEOUT,
            proxy_command="" if jump else lookup.expand(lookup.unless_none("proxycommand")),
            jump=jump,
        )


def _without_none(files: tuple[str, ...]) -> list[str]:
    return [file for file in files if file.lower() != "none"]


def _seconds(text: str) -> int:
    """Parses a time such as `90`, `1m` or `1m30s`."""
    if re.fullmatch(r"(?:[0-9]{1,10}+[smhdw]?){0,5}", text.lower()):
        parts = re.findall(r"([0-9]+)([smhdw]?)", text.lower())
        total = sum(int(number) * _SECONDS[unit] for number, unit in parts)
        if total < 1 << 31:
            return total
    raise ValueError(f"ConnectTimeout {text[:40]!r} is not a time; write it like 30 or 1m")
