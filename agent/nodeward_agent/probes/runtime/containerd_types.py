"""Finds a value of the wrong type, such as `enable_cdi = "true"`, which stops containerd."""

from collections.abc import Mapping, Sequence

from nodeward_agent.probes.runtime.containerd_files import TYPE_NAMES, ConfigFile
from nodeward_agent.probes.runtime.tables import Table, table
from nodeward_agent.quantities import Version

# The keys that every supported release has. One that it does not know may be of any type.
_TOP = {
    "imports": list,
    "disabled_plugins": list,
    "root": str,
    "state": str,
    "oom_score": int,
    "required_plugins": list,
    "grpc": dict,
}
_GRPC = {"address": str, "uid": int, "gid": int}
_CRI = {
    "containerd": dict,
    "enable_selinux": bool,
    "enable_unprivileged_ports": bool,
    "enable_unprivileged_icmp": bool,
    "device_ownership_from_security_context": bool,
    "max_container_log_line_size": int,
}
_CDI = {"enable_cdi": bool, "cdi_spec_dirs": list}  # from 1.7 on
_SECTION = {"default_runtime_name": str, "runtimes": dict}
_HANDLER = {
    "runtime_type": str,
    "runtime_path": str,
    "base_runtime_spec": str,
    "options": dict,
    "pod_annotations": list,
    "container_annotations": list,
    "privileged_without_host_devices": bool,
}


def wrong_type(files: Sequence[ConfigFile], cri: Table, release: Version) -> str:
    """Describes the first value of the wrong type, or returns "". `cri` is the merged table."""
    section = table(cri, "containerd")
    runtimes = table(section, "runtimes")
    tables: list[tuple[Table, Mapping[str, type]]] = [
        *((file.body, _TOP) for file in files),
        *((table(file.body, "grpc"), _GRPC) for file in files),
        (cri, _CRI | _CDI if release >= (1, 7) else _CRI),
        (section, _SECTION),
        (runtimes, dict.fromkeys(runtimes if release >= (2,) else (), dict)),
        *((table(entry), _HANDLER) for entry in runtimes.values()),
    ]
    for values, types in tables:
        for key, wanted in types.items():
            value = values.get(key, wanted())
            if type(value) is not wanted:
                return f'"{key}" must be {TYPE_NAMES[wanted]}'
            if isinstance(value, list) and not all(isinstance(each, str) for each in value):
                return f'each entry of "{key}" must be {TYPE_NAMES[str]}'
    return ""
