"""The host's own daemons and their command lines."""

import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, value_of

FABRIC_MANAGER = "nv-fabricmanage"  # the kernel keeps 15 characters of a name

# One set for every probe, so that SSH scans the processes once.
_NAMES = frozenset({"containerd", "crio", "kubelet", FABRIC_MANAGER})
_IN_A_CONTAINER = re.compile(r"kubepods|/docker[-/][0-9a-f]{12}|libpod-|lxc\.payload")


@dataclass(frozen=True, slots=True)
class Daemon:
    pid: int
    name: str
    arguments: tuple[str, ...]

    def flag(self, *names: str) -> str:
        """The last value of `--name VALUE` or `--name=VALUE`, with one dash or two."""
        value = ""
        for argument, following in zip(self.arguments, (*self.arguments[1:], ""), strict=False):
            name, equals, attached = argument.lstrip("-").partition("=")
            if argument.startswith("-") and name in names:
                value = attached if equals else following
        return value


def is_running(host: Host, name: str) -> bool:
    return any(process.name == name for process in host.processes(_NAMES))


def daemons(host: Host, *names: str) -> list[Daemon]:
    """Those in containers are left out: a pod that builds images runs a containerd of its own."""
    found = []
    for process in host.processes(_NAMES):
        if process.name in names:
            folder = f"/proc/{process.pid}"
            arguments = tuple(value_of(host, f"{folder}/cmdline").rstrip("\0").split("\0"))
            nested = _depth(host, folder) > _depth(host, "/proc/1")
            if not nested:
                found.append(Daemon(process.pid, process.name, arguments))
    return found


def _depth(host: Host, folder: str) -> int:
    """Counted, because the host may itself be a container, as a node of kind is."""
    lines = value_of(host, f"{folder}/cgroup").splitlines()
    return max((len(_IN_A_CONTAINER.findall(line)) for line in lines), default=0)
