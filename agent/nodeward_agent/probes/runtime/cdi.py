"""Reads NVIDIA's CDI specs, and finds the ones that no longer fit the host."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, is_forbidden, value_of
from nodeward_agent.quantities import dotted

# The `kind` of a spec says who wrote it.
TOOLKIT_KIND = "nvidia.com/gpu"
DEVICE_PLUGIN_KIND = "k8s.device-plugin.nvidia.com/gpu"
MANAGEMENT_KIND = "management.nvidia.com/gpu"  # for the GPU Operator's own pods only

# The text is searched and not parsed: a spec for eight GPUs is 100 kB of YAML, and a probe runs
# every few seconds.
_KIND = re.compile(r"""kind["']?\s*:\s*["']?((?:[\w.-]+\.)?nvidia\.com/gpu)\b""")
_HOST_FILE = re.compile(r"""(?:hostPath|path)["']?\s*:\s*["']?(/[^\s"',}]+)""")
_DRIVER_LIBRARY = re.compile(r"/lib(?:cuda|nvidia-ml)\.so\.([0-9]{3}\.[0-9.]+)$")
_MAX_SPEC = 1 << 20
_MAX_SPECS = 64
_MAX_HOST_FILES = 512


@dataclass(frozen=True, slots=True)
class CdiSpec:
    path: str
    folder: str  # as the config spells it
    kind: str
    defect: str = ""  # why no container can start with it, as the end of a sentence

    @property
    def is_automatic(self) -> bool:
        """True if it may be the spec that the toolkit writes at boot, unasked, from 1.18 on."""
        return self.kind == TOOLKIT_KIND and self.path.endswith("/run/cdi/nvidia.yaml")


def read_specs(host: Host, folders: Iterable[str]) -> tuple[CdiSpec, ...]:
    specs = []
    for folder in folders:
        for path in _spec_paths(host, folder):
            kind, host_files = parse_spec(value_of(host, path, _MAX_SPEC))
            if kind:
                specs.append(CdiSpec(path, folder, kind, _defect(host, host_files)))
    return tuple(specs)


def parse_spec(text: str) -> tuple[str, list[str]]:
    """Returns the kind of an NVIDIA GPU spec, and the host's files that it mounts or runs."""
    if "nvidia.com/gpu" not in text:
        return "", []
    if "#" in text:
        text = re.sub(r"#.*", "", text)
    kind = _KIND.search(text)
    if kind is None:
        return "", []
    if len(text) >= _MAX_SPEC - 1:  # the last path may be cut short
        text = text.rpartition(",")[0].rpartition("\n")[0]
    # Device nodes are left out: the driver makes some only on first use.
    paths = [path for path in dict.fromkeys(_HOST_FILE.findall(text)) if "/dev/" not in path]
    return kind[1], paths[:_MAX_HOST_FILES]


def _spec_paths(host: Host, folder: str) -> list[str]:
    # /var/run is a link to /run on every host, but not in every copy of one.
    place = folder if host.names(folder) else re.sub("^/var/run/", "/run/", folder)
    names = [
        name
        for name in host.names(place)
        # The DRA driver writes a spec for each claim, and none of them says anything of the node.
        if name.endswith((".json", ".yaml")) and "nvidia.com-claim" not in name
    ]
    names.sort(key=lambda name: "nvidia" not in name)
    return [f"{place}/{name}" for name in names[:_MAX_SPECS]]


def _defect(host: Host, host_files: list[str]) -> str:
    libraries = [found for path in host_files if (found := _DRIVER_LIBRARY.search(path))]
    driver = _driver_version(host) if libraries else ""
    if driver and all(library[1] != driver for library in libraries):
        return f"mounts {libraries[0].string}, but the driver is {driver}"
    absent = [path for path in host_files if not host.resolve(path)]
    missing = [path for path in absent if not is_forbidden(host, path)]
    return f"needs {missing[0]}, which does not exist" if missing else ""


def _driver_version(host: Host) -> str:
    first_line = value_of(host, "/proc/driver/nvidia/version").partition("\n")[0]
    return dotted(first_line) or dotted(value_of(host, "/sys/module/nvidia/version"))
