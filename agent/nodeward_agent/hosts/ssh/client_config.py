"""What ssh_config says about a host. paramiko reads the syntax, but follows no `Include`."""

import getpass
import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import paramiko

from nodeward_agent.hosts.ssh.destination import Destination, parse_destination
from nodeward_api.errors import NodewardError
from nodeward_api.textfile import read_text

_SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")
_MAX_DEPTH = 16
_EVERY_HOST = "host *"
_SETTING = re.compile(r"\s*(\w+)(?:\s*=\s*|\s+)(\S.*)")


@dataclass(frozen=True, slots=True)
class Route:
    """How to reach one host and log in to it."""

    host: str
    port: int
    user: str
    key_name: str  # the name that its key has in known_hosts
    known_hosts: tuple[Path, ...]  # a new key goes into the first
    accept_new: bool
    identities: tuple[Path, ...]
    identities_only: bool
    timeout: float
    proxy_command: str = ""
    jump: "Route | None" = None


@dataclass(frozen=True, slots=True)
class _Include:
    block: str  # the Host or Match line that it stands under
    entries: "tuple[str | _Include, ...]"


class ClientConfig:
    def __init__(self, path: Path | None, *, accept_new: bool) -> None:
        """As with `ssh -F`, a `path` replaces both the user's file and the system's."""
        home = Path.home() / ".ssh"
        sources = (
            [(path, home)]
            if path
            else [(home / "config", home), (_SYSTEM_CONFIG, _SYSTEM_CONFIG.parent)]
        )
        self._accept_new = accept_new
        self._entries = [
            _Include(_EVERY_HOST, tuple(_entries(file, folder, _EVERY_HOST, 0)))
            for file, folder in sources
            if path or file.exists()
        ]

    def route(self, destination: Destination, jump: Route | None = None, depth: int = 0) -> Route:
        if depth > _MAX_DEPTH:
            raise NodewardError('ProxyJump leads in a circle; give the jump host "ProxyJump none"')
        try:
            found = self._lookup(destination)
            port, timeout = found.as_int("port"), found.as_int("connecttimeout")
            known_hosts = shlex.split(
                f"{found['userknownhostsfile']} {found['globalknownhostsfile']}"
            )
            if not (0 < port < 1 << 16 and 0 <= timeout < 1 << 31):
                raise ValueError("Port or ConnectTimeout is out of range")
        except (paramiko.SSHException, ValueError) as error:
            raise NodewardError(f"the SSH config cannot be used: {error}") from None
        if jump is None and (hops := found.get("proxyjump", "none")).lower() != "none":
            for hop in hops.split(","):
                jump = self.route(parse_destination(hop.strip()), jump, depth + 1)
        host = found["hostname"]
        name = host if port == 22 else f"[{host}]:{port}"
        lenient = found.get("stricthostkeychecking", "").lower() in ("accept-new", "no", "off")
        return Route(
            host,
            port,
            found["user"],
            key_name=found.get("hostkeyalias", name).lower(),
            known_hosts=tuple(Path(_from_home(file)) for file in known_hosts if file != "none"),
            accept_new=self._accept_new or lenient,
            identities=tuple(map(Path, found.get("identityfile", ()))),
            identities_only=found.get("identitiesonly", "").lower() == "yes",
            timeout=timeout or 10,
            proxy_command=found.get("proxycommand") or "",
            jump=jump,
        )

    def _lookup(self, destination: Destination) -> paramiko.SSHConfigDict:
        """The first value of a setting wins, so what was typed goes first and the defaults last."""
        typed = (("User", destination.user), ("Port", destination.port))
        lines = [f"{key} {value}" for key, value in typed if value]
        _add(lines, self._entries, destination.host)
        lines += [
            f"User {getpass.getuser()}",
            "Port 22",
            "ConnectTimeout 0",
            "UserKnownHostsFile ~/.ssh/known_hosts ~/.ssh/known_hosts2",
            "GlobalKnownHostsFile /etc/ssh/ssh_known_hosts",
        ]
        return _settings(lines, destination.host)


def _settings(lines: list[str], host: str) -> paramiko.SSHConfigDict:
    return paramiko.SSHConfig.from_text("\n".join(lines)).lookup(host)


def _add(lines: list[str], entries: Iterable[str | _Include], host: str) -> None:
    """A file that is included under a block of other hosts counts for nothing, blocks and all."""
    for entry in entries:
        if isinstance(entry, str):
            lines.append(entry)
        elif entry.block == _EVERY_HOST or "reached" in _settings([*lines, "Reached yes"], host):
            _add(lines, entry.entries, host)
            lines.append(entry.block)


def _entries(path: Path, folder: Path, block: str, depth: int) -> Iterator[str | _Include]:
    """With comments dropped. `block` is the Host line in force."""
    if depth > _MAX_DEPTH:
        raise NodewardError(f"{path} includes itself; remove that Include")
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        if not (line := raw.strip()) or line.startswith("#"):
            continue
        found = None if "\0" in line else _SETTING.fullmatch(line)
        if not found or (line.count('"') % 2 and " #" not in line):
            raise NodewardError(f"{path}: line {number} is not a keyword and a value; correct it")
        key = found[1].lower()
        value = found[2] if key == "proxycommand" else re.sub(r"\s+#.*", "", found[2])
        if key == "include":
            for file in _included(value, folder):
                yield _Include(block, tuple(_entries(file, folder, block, depth + 1)))
        else:
            block = f"{key} {value}" if key in ("host", "match") else block
            yield f"{key} {value}"


def _from_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - pathlib's raises on an unknown user


def _included(patterns: str, folder: Path) -> Iterator[Path]:
    for pattern in re.findall(r'(?:"[^"]*"|[^\s"])+', patterns):
        whole = folder / _from_home(pattern.replace('"', ""))
        matches = glob.glob(str(whole))  # noqa: PTH207
        yield from (Path(match) for match in sorted(matches) if Path(match).is_file())
