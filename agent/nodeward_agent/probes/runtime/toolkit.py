"""Looks on the host for what a runtime's settings refer to: binaries, CDI specs and hooks."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nodeward_agent.hosts.host import Host, first_existing, is_forbidden, value_of
from nodeward_agent.probes.runtime.cdi import CdiSpec, read_specs
from nodeward_agent.probes.runtime.settings import ConfigProblem, RuntimeSettings
from nodeward_agent.probes.runtime.toolkit_config import ToolkitConfig, read_toolkit_config

_GKE_DRIVER = "/home/kubernetes/bin/nvidia"
_WRITTEN_AT_BOOT = "/etc/containerd/base-runtime-spec.json"  # by EKS, before containerd starts


@dataclass(frozen=True, slots=True)
class Toolkit:
    # Each NVIDIA binary that exists, as the settings spell it, with its config if it has one.
    binaries: Mapping[str, ToolkitConfig | ConfigProblem | None] = field(default_factory=dict)
    missing_files: frozenset[str] = frozenset()  # the handlers' shims and base specs
    specs: tuple[CdiSpec, ...] = ()
    platform: str = ""  # what gives containers the GPU with no help from the config


def find_toolkit(
    host: Host, settings: Sequence[RuntimeSettings], program_folders: Sequence[str]
) -> Toolkit:
    """Looks for what any of these settings refer to."""
    handlers = [handler for each in settings for handler in each.handlers]
    binaries = {}
    for binary in sorted({handler.binary for handler in handlers if handler.is_nvidia}):
        paths = dict.fromkeys(posixpath.join(folder, binary) for folder in program_folders)
        if found := [path for path in paths if host.resolve(path)]:
            binaries[binary] = read_toolkit_config(host, found[0], program_folders)
    files = {path for handler in handlers for path in (handler.shim, handler.base_spec)}
    absent = [path for path in sorted(files) if path.startswith("/") and not host.resolve(path)]
    configs = [config for config in binaries.values() if isinstance(config, ToolkitConfig)]
    cdi_folders = {folder for each in settings for folder in each.cdi_folders}
    cdi_folders |= {folder for config in configs for folder in config.cdi_folders}
    return Toolkit(
        binaries,
        frozenset(path for path in absent if not is_forbidden(host, path)) - {_WRITTEN_AT_BOOT},
        read_specs(host, sorted(cdi_folders)),
        _platform(host, sorted({folder for each in settings for folder in each.hook_folders})),
    )


def _platform(host: Host, hook_folders: Sequence[str]) -> str:
    hooks = [
        f"{folder}/{name}"
        for folder in hook_folders
        for name in host.names(folder)
        if name.endswith(".json") and "nvidia" in name
    ]
    working = [hook for hook in hooks if _hook_program_exists(host, hook)]
    if host.resolve(_GKE_DRIVER):
        return "GKE's device plugin"
    return f"the OCI hook {working[0]}" if working else ""


def _hook_program_exists(host: Host, hook: str) -> bool:
    programs = re.findall(r'"path"\s*:\s*"(/[^"]+)"', value_of(host, hook))
    return first_existing(host, programs[:1]) is not None
