"""Turns what `ssh -G` says about a host into a route to it. That command connects nowhere."""

import getpass
import hashlib
import os
import re
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nodeward_agent.hosts.ssh.destination import Destination, parse_destination
from nodeward_api.errors import NodewardError
from nodeward_api.textfile import read_text

_SSH = ("ssh", "-G", "-T", "-oIgnoreUnknown=*")
_MOST_HOPS = 16
_DEFAULT_TIMEOUT = 10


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
        """Uses the user's config and the system's, or, as `ssh -F` does, only `path`."""
        self._path, self._text = path, read_text(path) if path else ""
        self._accept_new = accept_new

    def route(self, destination: Destination, jump: Route | None = None, depth: int = 0) -> Route:
        """Returns the route to a host. `jump` is the hop before it, if it is in a ProxyJump."""
        if depth > _MOST_HOPS:
            raise NodewardError('ProxyJump leads in a circle; give the jump host "ProxyJump none"')
        lines = self._settings(destination)
        found = dict(lines)
        expand = _expander(found, destination.host)
        if jump is None and (hops := found.get("proxyjump")):
            for hop in expand(hops).split(","):
                jump = self.route(parse_destination(hop), jump, depth + 1)
        host, port = found["hostname"], int(found["port"])
        identities = (file for key, file in lines if key == "identityfile" and file != "none")
        return Route(
            host,
            port,
            found["user"],
            found.get("hostkeyalias", host if port == 22 else f"[{host}]:{port}").lower(),
            user_known_hosts=_files(found["userknownhostsfile"]),
            system_known_hosts=_files(found["globalknownhostsfile"]),
            accept_new=self._accept_new
            or found["stricthostkeychecking"] in ("accept-new", "false"),
            identities=tuple(_path(os.path.expandvars(expand(file))) for file in identities),
            identities_only=found["identitiesonly"] == "yes",
            timeout=int(found["connecttimeout"].replace("none", "0")) or _DEFAULT_TIMEOUT,
            proxy_command="" if jump else expand(found.get("proxycommand", "")),
            jump=jump,
        )

    def _settings(self, to: Destination) -> list[tuple[str, str]]:
        # ssh gets a copy in plain UTF-8, so that the file reads however it was saved.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as copy:
            print(*self._text.splitlines(), sep="\n", file=copy, flush=True)
            flags = {"-F": self._path and copy.name, "-l": to.user, "-p": to.port}
            command = [*_SSH, *(f"{flag}{value}" for flag, value in flags.items() if value)]
            try:
                ran = subprocess.run(
                    [*command, "--", to.host],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    errors="replace",
                )
            except FileNotFoundError:
                raise NodewardError("ssh is not installed; install OpenSSH's client") from None
        if ran.returncode:
            said = ran.stderr.strip().partition("\n")[0].strip().replace(copy.name, str(self._path))
            raise NodewardError(f"the SSH config cannot be used: {said}")
        return [line.partition(" ")[::2] for line in ran.stdout.split("\n")]


def _files(line: str) -> tuple[Path, ...]:
    """ssh prints them without quotes, so a space ends a name only if a path follows it."""
    return tuple(_path(file) for file in re.split(" (?=[/~])", line) if file != "none")


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises on an unknown user


def _expander(found: Mapping[str, str], typed_host: str) -> Callable[[str], str]:
    """Replaces the `%` tokens that ssh leaves in keys and proxies until it connects."""
    local = socket.gethostname()
    tokens = {
        "%": "%",
        "d": str(Path.home()),
        "h": found["hostname"],
        "i": str(os.getuid()),
        "j": found.get("proxyjump", "").rpartition(",")[2].rpartition("@")[2],
        "k": found.get("hostkeyalias", typed_host),
        "L": local.partition(".")[0],
        "l": local,
        "n": typed_host,
        "p": found["port"],
        "r": found["user"],
        "u": getpass.getuser(),
    }
    connection = "".join(tokens[each] for each in "lhprj").encode()
    tokens["C"] = hashlib.sha1(connection, usedforsecurity=False).hexdigest()

    def replacement(token: re.Match[str]) -> str:
        if token[1] not in tokens:
            raise NodewardError(f"in the SSH config, {token[0]} is not a token; write %% for %")
        return tokens[token[1]]

    return lambda text: re.sub("%(.?)", replacement, text)
