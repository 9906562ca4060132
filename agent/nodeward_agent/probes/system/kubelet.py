"""Finds the kubelet's folder, its runtime endpoint and its cgroup driver."""

import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, value_of
from nodeward_agent.probes.system.daemons import Daemon, daemons, path_flag
from nodeward_agent.probes.system.options import drop_ins, option, read_options
from nodeward_agent.probes.system.rancher import RANCHER_SOCKET, Rancher, find_rancher

DEFAULT_FOLDER = "/var/lib/kubelet"
SYSTEMD, CGROUPFS = "systemd", "cgroupfs"

_MICROK8S_FOLDER = "/var/snap/microk8s/common/var/lib/kubelet"
_MICROK8S_FLAGS = "/var/snap/microk8s/current/args/kubelet"
_K0S_FOLDER = "/var/lib/k0s/kubelet"
_K3S_DOCKER_SOCKET = "/run/k3s/cri-dockerd/cri-dockerd.sock"
# A pod's token is a tmpfs, so this finds the folder itself and no bind mount of it.
_POD_VOLUME = re.compile(r" / (/\S*)/pods/[0-9a-f-]{32,36}/volumes/kubernetes\.io~")
_MAX_MOUNTS = 256 << 10  # bytes; the first pods' mounts are enough


@dataclass(frozen=True, slots=True)
class KubeletOptions:
    folder: str = DEFAULT_FOLDER
    endpoint: str = ""  # the runtime's socket; empty if nothing names it
    cgroup_driver: str = ""  # as configured; a kubelet from 1.31 on prefers containerd 2's


@dataclass(frozen=True, slots=True)
class PodCgroups:
    """What the cgroup tree shows of the running kubelet."""

    driver: str = ""  # empty if it has no pods' cgroup, or one of each driver
    is_v1: bool = False


def kubelet_folder(host: Host) -> str:
    return find_kubelet(host).folder


def find_kubelet(host: Host) -> KubeletOptions:
    if kubelets := daemons(host, "kubelet"):
        return _from_process(host, kubelets[0])
    if rancher := find_rancher(host):
        return _inside_rancher(host, rancher)
    mounted = _folder_of_mounts(host)
    present = [folder for folder in (_MICROK8S_FOLDER, _K0S_FOLDER) if host.resolve(folder)]
    if _MICROK8S_FOLDER in present:  # its kubelet is part of another program
        moved = option(read_options(host, [_MICROK8S_FLAGS]), "root-dir")
        return KubeletOptions(moved if moved.startswith("/") else mounted or _MICROK8S_FOLDER)
    if present:
        return KubeletOptions(mounted or present[0])
    kubeadm_config = read_options(host, [f"{DEFAULT_FOLDER}/config.yaml"])
    cgroup_driver = option(kubeadm_config, "cgroupDriver")
    return KubeletOptions(mounted or DEFAULT_FOLDER, cgroup_driver=cgroup_driver)


def _folder_of_mounts(host: Host) -> str:
    """Returns the folder under which pods' volumes are mounted. They outlast a kubelet restart."""
    volume = _POD_VOLUME.search(value_of(host, "/proc/1/mountinfo", _MAX_MOUNTS))
    return volume[1].replace("\\040", " ") if volume else ""


def _from_process(host: Host, kubelet: Daemon) -> KubeletOptions:
    """A flag beats a drop-in, which beats the config file."""
    more = drop_ins(host, path_flag(host, kubelet, "config-dir"), ".conf")
    config = read_options(host, [path_flag(host, kubelet, "config"), *more])
    return KubeletOptions(
        path_flag(host, kubelet, "root-dir") or DEFAULT_FOLDER,
        kubelet.flag("container-runtime-endpoint") or option(config, "containerRuntimeEndpoint"),
        kubelet.flag("cgroup-driver") or option(config, "cgroupDriver"),
    )


def _inside_rancher(host: Host, rancher: Rancher) -> KubeletOptions:
    """Reads the options of a kubelet that is part of k3s. `data-dir` does not move its folder."""
    options = rancher.options
    more = drop_ins(host, f"{rancher.data_folder}/agent/etc/kubelet.conf.d", ".conf")
    config = read_options(host, more)
    uses_docker = option(options, "docker") == "true" or re.search(r"--docker(?![\w=-])", options)
    folder = option(options, "root-dir")
    if not folder.startswith("/"):
        folder = _folder_of_mounts(host) or DEFAULT_FOLDER
    return KubeletOptions(
        folder,
        option(options, "container-runtime-endpoint")
        or option(config, "containerRuntimeEndpoint")
        or (_K3S_DOCKER_SOCKET if uses_docker else RANCHER_SOCKET),
        option(options, "cgroup-driver") or option(config, "cgroupDriver"),
    )


def read_pod_cgroups(host: Host) -> PodCgroups:
    is_v1 = host.resolve("/sys/fs/cgroup/memory") is not None
    top = "/sys/fs/cgroup/memory" if is_v1 else "/sys/fs/cgroup"
    names = {SYSTEMD: "kubepods.slice", CGROUPFS: "kubepods"}
    drivers = [driver for driver, name in names.items() if host.resolve(f"{top}/{name}")]
    return PodCgroups(drivers[0] if len(drivers) == 1 else "", is_v1)
