"""Finds the systemd unit that runs the kubelet's container runtime."""

import re

from nodeward_agent.hosts.host import Host
from nodeward_agent.probes.runtime.discovery import RuntimeInstallation, daemon_of, find_runtime
from nodeward_agent.probes.runtime.settings import ConfigProblem
from nodeward_agent.probes.runtime.survey import survey_runtime
from nodeward_agent.probes.system.daemons import RANCHER_PROGRAMS, Daemon, daemons
from nodeward_agent.probes.system.rancher import RANCHER_SOCKET, distribution_of
from nodeward_agent.repair.errors import RefusedError

# The first name that is no slice, in systemd's own hierarchy of cgroup v2 or v1. From another
# cgroup namespace the path begins with `/..`.
_UNIT = re.compile(
    r"^[0-9]+:(?:name=systemd)?:(?:/\.\.|/[^/\n]+\.slice)*/([\w@.:-]+\.service)(?:/|$)", re.M | re.A
)
# A daemon that was started by hand or by a script sits in a unit that must not be restarted.
_RUNTIME_UNIT = re.compile(r"containerd|crio|cri-o|k3s|rke2|k0s")
_UNIT_BY_CONFIG = {
    "/etc/containerd/config.toml": "containerd.service",
    "/etc/crio/crio.conf": "crio.service",
    "/var/snap/microk8s/current/args/containerd.toml": "snap.microk8s.daemon-containerd.service",
}


def runtime_unit(host: Host, config: str = "") -> str:
    """Returns the unit to restart. `config` is the agent's `runtimeConfig`. Raises RefusedError."""
    survey, found = survey_runtime(host, config), find_runtime(host, config)
    if survey is None or found is None:
        raise RefusedError("the kubelet uses neither containerd nor CRI-O")
    if survey.doubt:
        raise RefusedError(f"it is not known which runtime the kubelet uses: {survey.doubt}")
    problems = [each for each in survey.by_release.values() if isinstance(each, ConfigProblem)]
    if problems and len(problems) == len(survey.by_release):
        raise RefusedError(f"{found.name} might not start again: {problems[0].message}")
    if daemon := daemon_of(host, found) or _rancher_process(host, found):
        return _unit_of(daemon)
    if found.config in _UNIT_BY_CONFIG:
        return _UNIT_BY_CONFIG[found.config]
    raise RefusedError(f"{found.name} does not run, so its systemd unit is not known")


def _rancher_process(host: Host, found: RuntimeInstallation) -> Daemon | None:
    """k3s and RKE2 start containerd themselves, so any of their processes shows the unit."""
    if found.socket != RANCHER_SOCKET:
        return None
    running = daemons(host, "containerd", *RANCHER_PROGRAMS)
    return next((daemon for daemon in running if distribution_of(host, daemon)), None)


def _unit_of(daemon: Daemon) -> str:
    unit = _UNIT.search(daemon.cgroup)
    if unit is None or not _RUNTIME_UNIT.search(unit[1]):
        raise RefusedError(
            f"{daemon.name} (process {daemon.pid}) has no systemd service of its own; "
            "restart it by hand"
        )
    return unit[1]
