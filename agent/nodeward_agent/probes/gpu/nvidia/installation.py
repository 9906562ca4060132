"""Where NVIDIA's driver is on a host: its kernel module, its libraries and nvidia-smi."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, value_of
from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_agent.probes.gpu.nvidia.readings import Library
from nodeward_agent.quantities import dotted

NVML = "libnvidia-ml.so.1"
DRIVER_CONTAINER = "/run/nvidia/driver"

_SYSTEM_FOLDERS = [
    f"{usr}/{lib}"
    for usr in ("/usr", "")
    for lib in ("lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib")
]
_FOLDERS = (
    *(DRIVER_CONTAINER + folder for folder in _SYSTEM_FOLDERS),
    *_SYSTEM_FOLDERS,
    "/home/kubernetes/bin/nvidia/lib64",  # GKE
    "/usr/local/nvidia/lib64",
    "/usr/local/glibc/usr/lib",  # Talos, in three generations
    "/usr/local/glibc/lib",
    "/usr/local/lib",
    "/opt/nvidia/current/usr/lib64",  # Flatcar
    "/run/opengl-driver/lib",  # NixOS
)


@dataclass(frozen=True, slots=True)
class Module:
    """The loaded kernel module's own account of itself."""

    version: str = ""
    addresses: frozenset[str] = frozenset()


def read_module(host: Host) -> Module:
    texts = [
        value_of(host, path)
        for path in ("/proc/driver/nvidia/version", "/sys/module/nvidia/version")
    ]
    return Module(
        dotted(texts[0].partition("\n")[0]) or dotted(texts[1]),
        frozenset(map(pci_address, host.names("/proc/driver/nvidia/gpus"))),
    )


def find_libraries(host: Host, module: Module, folders: Sequence[str]) -> list[Library]:
    """Every copy of NVML. Those that fit the module come first, as an old one may linger."""
    paths = dict.fromkeys(host.resolve(f"{folder}/{NVML}") for folder in (*folders, *_FOLDERS))
    found = [Library(path, dotted(path.rpartition(".so.")[2])) for path in paths if path]
    return sorted(found, key=lambda library: library.version != module.version)
