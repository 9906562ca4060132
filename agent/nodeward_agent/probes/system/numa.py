"""NUMA nodes. Those without a CPU hold a GPU's or a CXL device's memory, and do not count."""

import re

from nodeward_agent.hosts.host import Host, UnreadableError

_NODES = "/sys/devices/system/node"


def numa_nodes(host: Host) -> tuple[list[str], list[str]]:
    """Returns the sysfs folders of the nodes with CPUs, and of those without."""
    folders = [f"{_NODES}/{name}" for name in host.names(_NODES) if re.fullmatch(r"node\d+", name)]
    without = [folder for folder in folders if _has_no_cpu(host, folder)]
    return [folder for folder in folders if folder not in without], without


def _has_no_cpu(host: Host, folder: str) -> bool:
    try:
        cpus = host.read(f"{folder}/cpulist", 16)
    except UnreadableError:
        return False
    return cpus is not None and not cpus.strip()
