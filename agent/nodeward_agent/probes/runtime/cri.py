"""Asks the running daemon for its version and settings. Its answer may hold registry passwords."""

import json
from dataclasses import dataclass

from nodeward_agent.hosts.grpc import UNIMPLEMENTED
from nodeward_agent.hosts.host import CallError, Host
from nodeward_agent.probes.runtime.containerd import binary_of
from nodeward_agent.probes.runtime.protobuf import fields, string
from nodeward_agent.probes.runtime.settings import (
    CDI_FOLDERS,
    Handler,
    Settings,
    table,
    text,
    texts,
)
from nodeward_agent.quantities import dotted

VERSION = "/runtime.v1.RuntimeService/Version"
STATUS = "/runtime.v1.RuntimeService/Status"
_VERBOSE = b"\x08\x01"


@dataclass(frozen=True, slots=True)
class Running:
    name: str
    version: str
    settings: Settings | None  # containerd tells these
    handler_names: tuple[str, ...]  # CRI-O tells only these, and only from 1.30


@dataclass(frozen=True, slots=True)
class Silent:
    cause: str
    without_cri: bool = False


def ask_daemon(host: Host, socket: str) -> Running | Silent:
    """Both calls are made even if the first fails, so that SSH needs one round trip."""
    answers, failure = [], None
    for method, request in ((VERSION, b""), (STATUS, _VERBOSE)):
        try:
            answers.append(host.call(socket, method, request))
        except CallError as error:
            failure = failure or Silent(str(error), without_cri=error.code == UNIMPLEMENTED)
    return failure or parse_answers(*answers)


def parse_answers(version: bytes, status: bytes) -> Running | Silent:
    try:
        info = {string(entry, 1): string(entry, 2) for entry in fields(status, 2)}
        names = {string(handler, 1) for handler in fields(status, 3)} - {""}
        settings = _settings(json.loads(info.get("config", "{}")))
        return Running(
            string(version, 2), dotted(string(version, 3)), settings, tuple(sorted(names))
        )
    except (ValueError, RecursionError):
        return Silent("its answer cannot be understood")


def _settings(config: object) -> Settings | None:
    runtimes = table(config, "containerd", "runtimes")
    if not runtimes:
        return None
    return Settings(
        tuple(_handler(name, runtimes[name]) for name in sorted(runtimes)),
        default=text(table(config, "containerd"), "defaultRuntimeName"),
        cdi=table(config).get("enableCDI") is True,
        cdi_folders=texts(table(config), "cdiSpecDirs") or CDI_FOLDERS,
    )


def _handler(name: str, runtime: object) -> Handler:
    binary = binary_of(table(runtime, "options")) or text(table(runtime), "runtimeEngine")
    return Handler(name, binary, typed=bool(text(table(runtime), "runtimeType")))
