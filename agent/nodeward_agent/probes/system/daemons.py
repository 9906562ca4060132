"""Finds the daemons that run on the host, and reads how they were started."""

import posixpath
import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, value_of

# Process names, of which the kernel keeps 15 characters.
FABRIC_MANAGER = "nv-fabricmanage"
DEVICE_PLUGIN = "nvidia-device-p"
RANCHER_PROGRAMS = ("k3s", "k3s-agent", "k3s-server", "rke2")

# Every probe asks for the same set, so that SSH scans the processes once.
_NAMES = frozenset(
    {"containerd", "crio", "kubelet", FABRIC_MANAGER, DEVICE_PLUGIN, *RANCHER_PROGRAMS}
)
_IN_A_CONTAINER = re.compile(r"kubepods|/docker[-/][0-9a-f]{12}|libpod-|lxc\.payload")


@dataclass(frozen=True, slots=True)
class Daemon:
    pid: int
    name: str
    arguments: tuple[str, ...]
    cgroup: str

    def flag(self, *names: str) -> str:
        """Returns the last value of `--name VALUE` or `--name=VALUE`, with one dash or two."""
        value = ""
        for argument, following in zip(self.arguments, (*self.arguments[1:], ""), strict=False):
            name, equals, attached = argument.lstrip("-").partition("=")
            if argument.startswith("-") and name in names:
                value = attached if equals else following
        return value


def is_running(host: Host, name: str) -> bool:
    return any(process.name == name for process in host.processes(_NAMES))


def daemons(host: Host, *names: str) -> list[Daemon]:
    """Lists the host's own processes of these names. A pod may run a containerd too."""
    found = daemons_and_pods(host, *names)
    if not found:
        return []
    host_depth = _container_depth(value_of(host, "/proc/1/cgroup"))
    return [daemon for daemon in found if _container_depth(daemon.cgroup) <= host_depth]


def daemons_and_pods(host: Host, *names: str) -> list[Daemon]:
    """Lists the processes of these names, whether or not they run in a container."""
    found = []
    for process in host.processes(_NAMES):
        if process.name in names:
            folder = f"/proc/{process.pid}"
            arguments = tuple(value_of(host, f"{folder}/cmdline").rstrip("\0").split("\0"))
            cgroup = value_of(host, f"{folder}/cgroup")
            found.append(Daemon(process.pid, process.name, arguments, cgroup))
    return found


def environment_of(host: Host, daemon: Daemon) -> dict[str, str]:
    """Returns the daemon's environment, which is empty to anyone but root."""
    entries = value_of(host, f"/proc/{daemon.pid}/environ").split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def path_flag(host: Host, daemon: Daemon, *names: str) -> str:
    """Returns a flag's value as an absolute path, or "" if the flag was not given."""
    path = daemon.flag(*names)
    if not path or path.startswith("/"):
        return path
    return posixpath.normpath(posixpath.join(host.resolve(f"/proc/{daemon.pid}/cwd") or "/", path))


def _container_depth(cgroup: str) -> int:
    """Counts the containers around a process. The host may be one itself, as a kind node is."""
    return max((len(_IN_A_CONTAINER.findall(line)) for line in cgroup.splitlines()), default=0)
