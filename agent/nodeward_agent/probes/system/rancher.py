"""Finds k3s or RKE2, and the folder that it keeps its files in.

Both hide their arguments from the process list, and k3s hides those of its containerd too.
"""

import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, first_existing
from nodeward_agent.probes.system.daemons import RANCHER_PROGRAMS, Daemon, daemons, environment_of
from nodeward_agent.probes.system.options import drop_ins, option, read_options

RANCHER_SOCKET = "/run/k3s/containerd/containerd.sock"  # RKE2 uses this one too

_SERVICE = re.compile(r"/(k3s|rke2)[\w-]*\.service")
# Each release unpacks its programs into DATA-DIR/data/RELEASE/bin.
_UNPACKED = re.compile(r"(/[^:]*)/data/(?:[0-9a-f]{6,}|current|v[0-9][^/:]*)/bin(?=[/:]|$)")


@dataclass(frozen=True, slots=True)
class Rancher:
    name: str  # k3s or rke2
    data_folder: str
    options: str  # the text of its config files, its systemd unit and its visible arguments


def find_rancher(host: Host) -> Rancher | None:
    running = daemons(host, "containerd", *RANCHER_PROGRAMS)
    names = {daemon: name for daemon in running if (name := distribution_of(host, daemon))}
    if not (name := next(iter(names.values()), "") or _installed(host)):
        return None
    options = "\n".join([_read_options(host, name), *(" ".join(d.arguments) for d in names)])
    unpacked = [_unpacked_in(host, daemon) for daemon in names]
    stated = [option(options, key) for key in ("data-dir", "-d", f"{name.upper()}_DATA_DIR")]
    folder = next((each for each in (*unpacked, *stated) if each.startswith("/")), "")
    return Rancher(name, folder.rstrip("/") or f"/var/lib/rancher/{name}", options)


def _installed(host: Host) -> str:
    """Names a distribution that is set up but stopped, as it is while it restarts."""
    signs = {
        "k3s": ("/etc/systemd/system/k3s.service", "/etc/systemd/system/k3s-agent.service"),
        "rke2": (),
    }
    found = []
    for name, units in signs.items():
        config = f"/etc/rancher/{name}/config.yaml"
        if first_existing(host, (config, f"{config}.d", *units)):
            found.append(name)
    return found[0] if found and not daemons(host, "kubelet") else ""


def distribution_of(host: Host, daemon: Daemon) -> str:
    """Returns "k3s" or "rke2" if the process is part of one, and "" otherwise."""
    if daemon.name in RANCHER_PROGRAMS:
        is_client = daemon.arguments[1:2] in (("kubectl",), ("crictl",), ("ctr",))
        return "" if is_client else daemon.name.partition("-")[0]
    if service := _SERVICE.search(daemon.cgroup):
        return service[1]
    program = _program_of(host, daemon)
    if _UNPACKED.match(program):
        return "rke2" if "rke2" in program else "k3s"
    return ""


def _program_of(host: Host, daemon: Daemon) -> str:
    return host.resolve(f"/proc/{daemon.pid}/exe") or daemon.arguments[0]


def _unpacked_in(host: Host, daemon: Daemon) -> str:
    """Returns the data folder that the process's program, or else its PATH, lies in."""
    found = _UNPACKED.match(_program_of(host, daemon))
    found = found or _UNPACKED.search(environment_of(host, daemon).get("PATH", ""))
    return found[1] if found else ""


def _read_options(host: Host, name: str) -> str:
    """Reads the files from the weakest to the strongest: a flag beats the config file."""
    config = f"/etc/rancher/{name}/config.yaml"
    paths = [config, *drop_ins(host, f"{config}.d", ".yaml", ".yml")]
    for service in (name, f"{name}-agent", f"{name}-server"):
        unit = f"/etc/systemd/system/{service}.service"
        paths += [f"/etc/default/{service}", f"{unit}.env", unit]
        paths += drop_ins(host, f"{unit}.d", ".conf")
    return read_options(host, paths)
