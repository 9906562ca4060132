"""What the host has of the things that a runtime's config refers to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nodeward_agent.hosts.host import Host, first_existing, value_of
from nodeward_agent.probes.runtime.settings import Settings

# Searched, not parsed: the spec of eight GPUs is 100 kB of YAML, and this runs every few seconds.
_KIND = re.compile(
    r"""(?:^|[{,]\s*)["']?kind["']?\s*:\s*["']?((?:[\w.-]+\.)?nvidia\.com)/gpu\b""", re.M
)
_MAX_SPEC = 1 << 20
_MAX_SPECS = 64
_MANAGEMENT = "management.nvidia.com"


@dataclass(frozen=True, slots=True)
class Toolkit:
    binaries: frozenset[str] = frozenset()  # as the config spells them
    specs: Mapping[str, str] = field(default_factory=dict)  # an NVIDIA CDI spec for each folder
    platform: str = ""  # what gives containers the GPU with no help from the config


def find_toolkit(
    host: Host, settings: Sequence[Settings], program_folders: Sequence[str]
) -> Toolkit:
    binaries = {handler.binary for each in settings for handler in each.nvidia_handlers}
    folders = sorted({folder for each in settings for folder in each.cdi_folders})
    vendors = {folder: _spec_vendors(host, folder) for folder in folders}
    hooks = [
        f"{folder}/{name}"
        for each in settings
        for folder in each.hook_folders
        for name in host.names(folder)
        if name.endswith(".json") and "nvidia" in name
    ]
    nri = host.resolve("/run/nri/nri.sock") and any(
        _MANAGEMENT in found for found in vendors.values()
    )
    platforms = {
        "GKE's device plugin": host.resolve("/home/kubernetes/bin/nvidia"),
        "the GPU Operator's NRI plugin": nri,
        **{f"the OCI hook {hook}": _hook_works(host, hook) for hook in hooks},
    }
    return Toolkit(
        frozenset(binary for binary in binaries if _exists(host, binary, program_folders)),
        {folder: min(found.values()) for folder, found in vendors.items() if found},
        next((name for name, present in platforms.items() if present), ""),
    )


def _exists(host: Host, binary: str, folders: Sequence[str]) -> bool:
    paths = [binary] if binary.startswith("/") else [f"{folder}/{binary}" for folder in folders]
    return first_existing(host, paths) is not None


def _hook_works(host: Host, hook: str) -> bool:
    found = re.search(r'"path"\s*:\s*"([^"]+)"', value_of(host, hook))
    return bool(found and _exists(host, found[1], ()))


def _spec_vendors(host: Host, folder: str) -> dict[str, str]:
    """For each NVIDIA vendor name, a spec in this folder that has it."""
    # /var/run is a link to /run on every host, but not in every copy of one.
    places = dict.fromkeys((folder, re.sub("^/var/run/", "/run/", folder)))
    paths = [f"{at}/{n}" for at in places for n in host.names(at) if n.endswith((".json", ".yaml"))]
    paths.sort(key=lambda path: "nvidia" not in path)
    texts = {path: value_of(host, path, _MAX_SPEC).lstrip("\ufeff") for path in paths[:_MAX_SPECS]}
    kinds = {
        path: _KIND.search(text) for path, text in reversed(texts.items()) if "nvidia.com" in text
    }
    return {found[1]: path for path, found in kinds.items() if found}
