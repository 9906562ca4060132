"""Which runtime serves the kubelet, and where its config and socket are."""

import posixpath
import re
from dataclasses import dataclass, replace

from nodeward_agent.hosts.host import Host, is_forbidden
from nodeward_agent.probes.runtime.settings import CONTAINERD, CRIO
from nodeward_agent.probes.system.daemons import Daemon, daemons
from nodeward_agent.probes.system.kubelet import runtime_socket

PROGRAM_FOLDERS = (
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
    "/opt/bin",
)


@dataclass(frozen=True, slots=True)
class Installation:
    name: str
    config: str
    socket: str
    folders: tuple[str, ...] = ()  # where it keeps its own programs
    drop_ins: str = ""
    socket_is_certain: bool = False  # from a command line, which beats the config's


_K3S_SOCKET = "/run/k3s/containerd/containerd.sock"
_STOCK = Installation(CONTAINERD, "/etc/containerd/config.toml", "/run/containerd/containerd.sock")
_CRIO = Installation(
    CRIO, "/etc/crio/crio.conf", "/run/crio/crio.sock", drop_ins="/etc/crio/crio.conf.d"
)
# Before the stock path, which on these hosts belongs to Docker's containerd, if to any.
_DISTRIBUTIONS = (
    Installation(
        CONTAINERD,
        "/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
        _K3S_SOCKET,
        ("/var/lib/rancher/k3s/data/current/bin",),
    ),
    Installation(
        CONTAINERD,
        "/var/lib/rancher/rke2/agent/etc/containerd/config.toml",
        _K3S_SOCKET,
        ("/var/lib/rancher/rke2/bin",),
    ),
    Installation(
        CONTAINERD,
        "/var/snap/microk8s/current/args/containerd.toml",
        "/var/snap/microk8s/common/run/containerd.sock",
        ("/snap/microk8s/current/bin", "/snap/microk8s/current/usr/bin"),
    ),
    Installation(
        CONTAINERD, "/etc/k0s/containerd.toml", "/run/k0s/containerd.sock", ("/var/lib/k0s/bin",)
    ),
    Installation(CONTAINERD, "/etc/cri/containerd.toml", _STOCK.socket),  # Talos
)
# Docker's private containerd, and the one for Talos's own services.
_NOT_FOR_PODS = re.compile(r"/run/(snap\.)?docker/|/run/user/|^/system/run/")


def find_runtime(host: Host, config: str = "") -> Installation | None:
    """`config` is the admin's word for where the config file is."""
    wanted = _plain(runtime_socket(host))
    candidates = _candidates(host)
    if "docker" in posixpath.basename(wanted) and not config:  # cri-dockerd
        return None
    found = next((c for c in candidates if c.socket == wanted), next(iter(candidates), None))
    if config:
        kind = _CRIO if "crio" in posixpath.basename(config) or "/crio/" in config else _STOCK
        found = replace(found if found and found.name == kind.name else kind, config=config)
    return replace(found, socket=wanted, socket_is_certain=True) if found and wanted else found


def _candidates(host: Host) -> list[Installation]:
    """Best first: what a command line names, a distribution's own, what runs, what is installed."""
    running = [
        d
        for d in daemons(host, "containerd", "crio")
        if not any(map(_NOT_FOR_PODS.search, d.arguments))
    ]
    started = [_started_as(daemon) for daemon in running]
    distributions = [
        each
        for each in _DISTRIBUTIONS
        if any([host.resolve(each.config), is_forbidden(host, each.config)])
    ]
    signs = {
        _CRIO: (_CRIO.config, _CRIO.drop_ins, _CRIO.socket),
        _STOCK: (_STOCK.config, _STOCK.socket, "/etc/containerd", "/usr/bin/containerd"),
    }
    installed = [each for each, paths in signs.items() if [p for p in paths if host.resolve(p)]]
    # Docker starts the stock containerd too, so a host that also has CRI-O runs its pods there.
    ordinary = sorted(started, key=lambda each: each.name != CRIO)
    named = [each for each in started if each.config not in (_STOCK.config, _CRIO.config)]
    return [*named, *distributions, *ordinary, *installed]


def _started_as(daemon: Daemon) -> Installation:
    config = daemon.flag("config", "c")
    config = posixpath.join("/", config) if config else ""
    if daemon.name == "crio":
        base = replace(_CRIO, drop_ins=daemon.flag("config-dir", "d") or _CRIO.drop_ins)
        socket = daemon.flag("listen")
    else:
        unversioned = re.sub(r"(?<=/microk8s/)x?\d+/", "current/", config)
        base = next((each for each in _DISTRIBUTIONS if each.config == unversioned), _STOCK)
        socket = daemon.flag("address", "a")
    return replace(
        base,
        config=config or base.config,
        socket=_plain(socket) or base.socket,
        socket_is_certain=bool(socket),
    )


def _plain(socket: str) -> str:
    return re.sub(r"^(unix://)?/var/run/", "/run/", socket)
