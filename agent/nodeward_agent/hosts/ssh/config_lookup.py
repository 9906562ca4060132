"""Works out which lines of ssh_config apply to one host, as OpenSSH does.

paramiko's own reader follows no `Include`, refuses `Match final all`, and forgets which of two
settings came first.
"""

import getpass
import glob
import hashlib
import ipaddress
import os
import re
import socket
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from nodeward_agent.hosts.ssh.config_lines import ConfigLine
from nodeward_agent.hosts.ssh.destination import Destination
from nodeward_agent.hosts.ssh.patterns import matches
from nodeward_api.errors import NodewardError

MAX_DEPTH = 16

# A config file, and the folder in which its relative Include paths start.
ConfigSource = tuple[Path, Path]


class HostLookup:
    """The settings of one host. The first value of each one wins. Bad values raise ValueError."""

    def __init__(self, destination: Destination, read: Callable[[Path], list[ConfigLine]]) -> None:
        self.identity_files: list[str] = []
        self._typed_host = destination.host
        self._read = read
        self._values: dict[str, tuple[str, ...]] = {}
        self._final_host = ""  # set for the second pass
        self._wants_final_pass = False
        if destination.user:
            self._values["user"] = (destination.user,)
        if destination.port:
            self._values["port"] = (str(destination.port),)

    def apply(self, sources: Sequence[ConfigSource]) -> None:
        """Reads the files, and reads them again if `Match final` or canonicalization asks to."""
        for path, folder in sources:
            self._apply_file(path, folder, applies=True, depth=0)
        host = self.host if _is_address(self.host) else self.host.lower()
        canonicalizes = self.value("canonicalizehostname", "no").lower() not in ("no", "false")
        self._final_host = self._canonical(host) if canonicalizes else host
        if self._wants_final_pass or canonicalizes:
            for path, folder in sources:
                self._apply_file(path, folder, applies=True, depth=0)

    def value(self, keyword: str, default: str = "") -> str:
        return self.values(keyword, default)[0]

    def values(self, keyword: str, *default: str) -> tuple[str, ...]:
        return self._values.get(keyword, default)

    def unless_none(self, keyword: str) -> str:
        value = self.value(keyword)
        return "" if value.lower() == "none" else value

    @property
    def host(self) -> str:
        if self._final_host:
            return self._final_host
        return _replace_tokens(self.value("hostname", "%h"), {"h": self._typed_host})

    @property
    def user(self) -> str:
        return self.value("user") or getpass.getuser()

    @property
    def port(self) -> int:
        text = self.value("port", "22")
        with suppress(OSError, ValueError):
            port = int(text) if text.isdecimal() else socket.getservbyname(text, "tcp")
            if 0 < port < 1 << 16:
                return port
        raise ValueError(f"{text[:40]!r} is not a port")

    def expand(self, text: str) -> str:
        """Replaces the `%` tokens that ssh_config(5) lists."""
        if "%" not in text:
            return text
        local = socket.gethostname()
        tokens = {
            "d": str(Path.home()),
            "h": self.host,
            "i": str(os.getuid()),
            "j": self.unless_none("proxyjump").rpartition(",")[2].rpartition("@")[2],
            "k": self.value("hostkeyalias", self._typed_host),
            "L": local.partition(".")[0],
            "l": local,
            "n": self._typed_host,
            "p": str(self.port),
            "r": self.user,
            "u": getpass.getuser(),
        }
        connection = "".join(tokens[each] for each in "lhprj").encode()
        tokens["C"] = hashlib.sha1(connection, usedforsecurity=False).hexdigest()
        return _replace_tokens(text, tokens)

    def expand_path(self, text: str) -> str:
        """Replaces `~`, `%` tokens and `${VARIABLES}`."""
        # Every second part is a variable's name. Its value is not searched for tokens.
        parts = re.split(r"\$\{([^}]*)\}", from_home(text))
        if unset := [name for name in parts[1::2] if name not in os.environ]:
            raise ValueError(f"the variable {unset[0]} is not set")
        return "".join(
            os.environ[part] if index % 2 else self.expand(part) for index, part in enumerate(parts)
        )

    def _apply_file(self, path: Path, folder: Path, *, applies: bool, depth: int) -> None:
        """A file that is included for other hosts is still read, for its `Match final`."""
        if depth > MAX_DEPTH:
            raise NodewardError(f"{path} includes itself; remove that Include")
        active = applies
        for line in self._read(path):
            if line.keyword == "host":
                active = applies and matches(self._final_host or self._typed_host, line.arguments)
            elif line.keyword == "match":
                active = self._is_matched(line, applies=applies)
            elif line.keyword == "include":
                for pattern in line.arguments:
                    for file in _included_files(self.expand_path(pattern), folder):
                        self._apply_file(file, folder, applies=active, depth=depth + 1)
            elif active:
                self._set(line.keyword, line.arguments)

    def _set(self, keyword: str, arguments: tuple[str, ...]) -> None:
        if keyword == "identityfile":
            if arguments[0] not in self.identity_files:
                self.identity_files.append(arguments[0])
            return
        # The first kind of proxy wins. Only `ProxyJump none` leaves room for the other kind.
        if keyword == "proxyjump" and "proxycommand" in self._values:
            return
        if keyword == "proxycommand" and self.unless_none("proxyjump"):
            return
        self._values.setdefault(keyword, arguments)

    def _is_matched(self, line: ConfigLine, *, applies: bool) -> bool:
        result = applies
        words = iter(line.arguments)
        for word in words:
            criterion, equals, argument = word.removeprefix("!").partition("=")
            criterion = criterion.lower()
            if criterion == "final":
                self._wants_final_pass = True
            if criterion not in ("all", "final", "canonical") and not equals:
                if (following := next(words, None)) is None:
                    raise ValueError(f'{line.place}: "Match {criterion}" needs a value')
                argument = following
            # Once a criterion has failed, the rest are skipped, so no `exec` runs in vain.
            result = result and self._holds(line, criterion, argument) != word.startswith("!")
        return result

    def _holds(self, line: ConfigLine, criterion: str, argument: str) -> bool:
        if criterion == "all":
            return True
        if criterion in ("final", "canonical"):
            return bool(self._final_host)
        if criterion == "exec":
            command = [os.environ.get("SHELL") or "/bin/sh", "-c", self.expand(argument)]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            return done.returncode == 0
        if criterion in ("host", "originalhost"):
            name = self.host if criterion == "host" else self._typed_host
            return matches(name.lower(), argument.lower().split(","))
        subjects = {
            "user": self.user,
            "localuser": getpass.getuser(),
            "tagged": self.value("tag"),
            "sessiontype": "exec",
            "command": "sh",
            "version": "nodeward",
        }
        if criterion not in subjects:
            raise ValueError(
                f'{line.place}: "Match {criterion}" is not supported; '
                "give --ssh-config a file without it"
            )
        return matches(subjects[criterion], argument.split(","))

    def _canonical(self, host: str) -> str:
        """Returns the name with the first of CanonicalDomains in which it resolves."""
        has_proxy = self.unless_none("proxyjump") or self.unless_none("proxycommand")
        if _is_address(host) or (has_proxy and self.value("canonicalizehostname") != "always"):
            return host
        if host.count(".") > int(self.value("canonicalizemaxdots", "1")) or host.endswith("."):
            return host.removesuffix(".")
        for domain in self.values("canonicaldomains"):
            with suppress(socket.gaierror):
                socket.getaddrinfo(f"{host}.{domain}.", None)
                return f"{host}.{domain}".lower()
        if self.value("canonicalizefallbacklocal").lower() in ("no", "false"):
            raise ValueError(f"{host} is in none of the CanonicalDomains")
        return host


def from_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - pathlib's raises on an unknown user


def _included_files(pattern: str, folder: Path) -> list[Path]:
    found = glob.glob(str(folder / pattern))  # noqa: PTH207 - pathlib's takes no absolute pattern
    return [Path(each) for each in sorted(found) if Path(each).is_file()]


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _replace_tokens(text: str, tokens: dict[str, str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        if found[1] != "%" and found[1] not in tokens:
            raise ValueError(f"{found[0]} is not a token here, in {text[:80]!r}; write %% for %")
        return tokens.get(found[1], "%")

    return re.sub("%(.?)", replacement, text)
