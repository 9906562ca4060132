"""What the kubelet was told: where its folder is, and which runtime to use."""

import re

from nodeward_agent.hosts.host import Host, value_of
from nodeward_agent.probes.system.daemons import daemons

_FOLDERS = ("/var/snap/microk8s/common/var/lib/kubelet", "/var/lib/k0s/kubelet")
_DEFAULT_FOLDER = "/var/lib/kubelet"
_ENDPOINT = re.compile(r"""\bcontainerRuntimeEndpoint["']?\s*:\s*["']?([^\s"',]+)""")


def kubelet_folder(host: Host) -> str:
    present = [folder for folder in _FOLDERS if host.resolve(folder)]
    told = [daemon.flag("root-dir") for daemon in daemons(host, "kubelet")]
    return next(filter(None, (*told, *present)), _DEFAULT_FOLDER)


def runtime_socket(host: Host) -> str:
    """Empty where no kubelet runs, or it is part of another program, as in k3s."""
    for kubelet in daemons(host, "kubelet"):
        if endpoint := kubelet.flag("container-runtime-endpoint"):
            return endpoint.removeprefix("unix://")
        config = value_of(host, path) if (path := kubelet.flag("config")) else ""
        if found := _ENDPOINT.search(re.sub(r"(?m)^\s*#.*", "", config)):
            return found[1].removeprefix("unix://")
    return ""
