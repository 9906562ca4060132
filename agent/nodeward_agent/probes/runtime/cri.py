"""Asks the running daemon for its version and settings, over CRI.

The answer may hold registry passwords, so it is never logged.
"""

import json
from dataclasses import dataclass

from nodeward_agent.hosts.grpc import UNIMPLEMENTED
from nodeward_agent.hosts.host import CallError, Host
from nodeward_agent.probes.runtime.containerd_rules import parse_handler
from nodeward_agent.probes.runtime.protobuf import fields, string
from nodeward_agent.probes.runtime.settings import DEFAULT_CDI_FOLDERS, RuntimeSettings
from nodeward_agent.probes.runtime.tables import Table, table, text, texts
from nodeward_agent.quantities import Version, dotted, version_of

VERSION = "/runtime.v1.RuntimeService/Version"
STATUS = "/runtime.v1.RuntimeService/Status"

_VERBOSE_REQUEST = b"\x08\x01"
# A handler's keys in the daemon's JSON, and in the config file.
_TOML_KEYS = {
    "runtimeType": "runtime_type",
    "runtimePath": "runtime_path",
    "runtimeEngine": "runtime_engine",
    "options": "options",
}


@dataclass(frozen=True, slots=True)
class Running:
    """What a daemon that answered says of itself."""

    name: str
    version: str
    settings: RuntimeSettings | None  # only containerd tells these
    handler_names: tuple[str, ...]  # CRI-O tells only these, and only from 1.30


@dataclass(frozen=True, slots=True)
class Silent:
    """A daemon that gave no usable answer."""

    cause: str
    without_cri: bool = False


def ask_daemon(host: Host, socket: str) -> Running | Silent:
    """Calls Version and Status. The second is made in any case, so SSH needs one round trip."""
    answers, failure = [], None
    for method, request in ((VERSION, b""), (STATUS, _VERBOSE_REQUEST)):
        try:
            answers.append(host.call(socket, method, request))
        except CallError as error:
            failure = failure or Silent(str(error), without_cri=error.code == UNIMPLEMENTED)
    return failure or parse_answers(*answers)


def parse_answers(version: bytes, status: bytes) -> Running | Silent:
    """Decodes a VersionResponse and a StatusResponse. The field numbers are those of api.proto."""
    try:
        name, release = string(version, 2), dotted(string(version, 3))
        info = {string(entry, 1): string(entry, 2) for entry in fields(status, 2)}
        handler_names = {string(handler, 1) for handler in fields(status, 3)} - {""}
        settings = _settings(table(json.loads(info.get("config", "{}"))), version_of(release))
    except (ValueError, RecursionError):
        return Silent("its answer cannot be understood")
    return Running(name, release, settings, tuple(sorted(handler_names)))


def _settings(config: Table, release: Version) -> RuntimeSettings | None:
    runtimes = table(config, "containerd", "runtimes")
    if not runtimes:
        return None
    return RuntimeSettings(
        tuple(
            parse_handler(name, _as_in_toml(table(runtimes, name)), release)
            for name in sorted(runtimes)
        ),
        default=text(table(config, "containerd"), "defaultRuntimeName"),
        cdi=config.get("enableCDI") is True,
        cdi_folders=texts(config, "cdiSpecDirs", DEFAULT_CDI_FOLDERS),
        data_folder=text(config, "containerdRootDir"),
    )


def _as_in_toml(entry: Table) -> Table:
    return {toml: entry[key] for key, toml in _TOML_KEYS.items() if entry.get(key) is not None}
