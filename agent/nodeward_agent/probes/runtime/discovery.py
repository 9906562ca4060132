"""Finds the runtime that the kubelet uses, with its config file and its socket."""

import posixpath
import re
from dataclasses import dataclass, replace

from nodeward_agent.hosts.host import Host, is_forbidden
from nodeward_agent.probes.runtime.settings import CONTAINERD, CRIO
from nodeward_agent.probes.system.daemons import Daemon, daemons, path_flag
from nodeward_agent.probes.system.kubelet import KubeletOptions, find_kubelet
from nodeward_agent.probes.system.rancher import RANCHER_SOCKET, distribution_of, find_rancher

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
class RuntimeInstallation:
    name: str
    config: str
    socket: str
    program_folders: tuple[str, ...] = ()  # where a distribution keeps its own programs
    drop_in_folder: str = ""
    config_is_named: bool = False  # by the admin or the daemon's command line; else it is a guess
    socket_is_named: bool = False  # by a command line or the kubelet, which beats the config
    own_socket: str = ""  # set if the kubelet uses another socket than this installation's
    takes_root_from_config: bool = False  # it runs, and has no --root flag


def rancher_installation(data_folder: str) -> RuntimeInstallation:
    """Returns the containerd of a k3s or an RKE2 with this data folder."""
    config = f"{data_folder}/agent/etc/containerd/config.toml"
    programs = (f"{data_folder}/data/current/bin", f"{data_folder}/bin")
    return RuntimeInstallation(CONTAINERD, config, RANCHER_SOCKET, programs)


STOCK_CONFIG = "/etc/containerd/config.toml"
_STOCK = RuntimeInstallation(CONTAINERD, STOCK_CONFIG, "/run/containerd/containerd.sock")
_CRIO = RuntimeInstallation(
    CRIO, "/etc/crio/crio.conf", "/run/crio/crio.sock", drop_in_folder="/etc/crio/crio.conf.d"
)
# These come before the stock path, which on such a host is Docker's, if it is in use at all.
_DISTRIBUTIONS = (
    rancher_installation("/var/lib/rancher/k3s"),
    rancher_installation("/var/lib/rancher/rke2"),
    RuntimeInstallation(
        CONTAINERD,
        "/var/snap/microk8s/current/args/containerd.toml",
        "/var/snap/microk8s/common/run/containerd.sock",
        ("/snap/microk8s/current/bin", "/snap/microk8s/current/usr/bin"),
    ),
    RuntimeInstallation(
        CONTAINERD, "/etc/k0s/containerd.toml", "/run/k0s/containerd.sock", ("/var/lib/k0s/bin",)
    ),
    RuntimeInstallation(CONTAINERD, "/etc/cri/containerd.toml", _STOCK.socket),  # Talos
)
_RANCHER_CONFIG = re.compile(r"(.*)/agent/etc/containerd/config\.toml")
# Docker's private containerd, a rootless one, and the one for Talos's own services.
_NOT_FOR_PODS = re.compile(r"/run/(snap\.)?docker/|/run/user/|^/system/run/")


def find_runtime(
    host: Host, config: str = "", kubelet: KubeletOptions | None = None
) -> RuntimeInstallation | None:
    """Returns the kubelet's runtime. `config` is the path of its config, if the admin named it."""
    endpoint = socket_path((kubelet or find_kubelet(host)).endpoint)
    if "docker" in posixpath.basename(endpoint) and not config:  # cri-dockerd
        return None
    candidates = _candidates(host)
    on_endpoint = [each for each in candidates if _same_socket(host, each.socket, endpoint)]
    found = next(iter(on_endpoint or candidates), None)
    if found and endpoint and not on_endpoint:
        found = replace(found, own_socket=found.socket)
    if config:
        stock = _CRIO if "crio" in posixpath.basename(config) or "/crio/" in config else _STOCK
        if found is None or found.name != stock.name:
            found = stock
        found = replace(found, config=config, config_is_named=True, own_socket="")
    if found and endpoint:
        return replace(found, socket=endpoint, socket_is_named=True)
    return found


def daemon_of(host: Host, found: RuntimeInstallation) -> Daemon | None:
    """Returns the installation's process. The containerd inside k3s does not show what it is."""
    started = _started(host).items()
    by_config = [daemon for daemon, each in started if each.config == found.config]
    by_socket = [daemon for daemon, each in started if each.socket == found.socket]
    return next(iter(by_config or by_socket), None)


def socket_path(endpoint: str) -> str:
    return re.sub(r"^/var/run/", "/run/", endpoint.removeprefix("unix://"))


def _same_socket(host: Host, one: str, other: str) -> bool:
    if one == other or not other:
        return one == other
    real = host.resolve(one)
    return real is not None and real == host.resolve(other)


def _candidates(host: Host) -> list[RuntimeInstallation]:
    """Lists the runtimes on the host, the likeliest first."""
    started = list(_started(host).values())
    with_own_config = [each for each in started if each.config not in (STOCK_CONFIG, _CRIO.config)]
    rancher = find_rancher(host)
    running_rancher = [rancher_installation(rancher.data_folder)] if rancher else []
    distributions = [each for each in _DISTRIBUTIONS if _may_exist(host, each.config)]
    if host.resolve(RANCHER_SOCKET):  # with its folder moved; the daemon can say where to
        distributions.append(_DISTRIBUTIONS[0])
    # Docker starts the stock containerd too, so a host that also has CRI-O runs its pods there.
    crio_first = sorted(started, key=lambda each: each.name != CRIO)
    return [*with_own_config, *running_rancher, *distributions, *crio_first, *_installed(host)]


def _started(host: Host) -> dict[Daemon, RuntimeInstallation]:
    """Returns the daemons that may run pods and show their command line, each as it was started."""
    return {
        daemon: _started_as(host, daemon)
        for daemon in daemons(host, "containerd", "crio")
        if not any(map(_NOT_FOR_PODS.search, daemon.arguments))
        and (daemon.flag("config", "c") or not distribution_of(host, daemon))
    }


def _may_exist(host: Host, path: str) -> bool:
    exists, forbidden = host.resolve(path), is_forbidden(host, path)
    return bool(exists or forbidden)


def _installed(host: Host) -> list[RuntimeInstallation]:
    signs = {
        _CRIO: (_CRIO.config, _CRIO.drop_in_folder, _CRIO.socket),
        _STOCK: (_STOCK.config, _STOCK.socket, "/etc/containerd", "/usr/bin/containerd"),
    }
    # Every path is asked for at once, so that SSH needs one round trip.
    found = {each: [host.resolve(path) for path in paths] for each, paths in signs.items()}
    return [each for each, paths in found.items() if any(paths)]


def _started_as(host: Host, daemon: Daemon) -> RuntimeInstallation:
    config = path_flag(host, daemon, "config", "c")
    if daemon.name == "crio":
        folder = path_flag(host, daemon, "config-dir", "d") or _CRIO.drop_in_folder
        base, socket = replace(_CRIO, drop_in_folder=folder), daemon.flag("listen")
    else:
        base, socket = _installation_with(config), daemon.flag("address", "a")
    return replace(
        base,
        config=config or base.config,
        socket=socket_path(socket) or base.socket,
        config_is_named=bool(config),
        socket_is_named=bool(socket),
        takes_root_from_config=not daemon.flag("root"),
    )


def _installation_with(config: str) -> RuntimeInstallation:
    if rancher := _RANCHER_CONFIG.fullmatch(config):
        return rancher_installation(rancher[1])
    current = re.sub(r"(?<=/microk8s/)x?\d+/", "current/", config)  # a snap's revision
    return next((each for each in _DISTRIBUTIONS if each.config == current), _STOCK)
