"""The agent's config file. Every setting has a default, and a mistake names its field."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from nodeward_api.errors import NodewardError
from nodeward_api.facts import CUSTOM_NAME_PATTERN, CUSTOM_PREFIX
from nodeward_api.textfile import read_text
from nodeward_api.units import DURATION_PATTERN, parse_duration

FATAL_XIDS = frozenset({46, 48, 62, 64, 74, 79, 95, 110, 119, 120, 140, 143})
DISPUTED_XIDS = frozenset({63, 68, 94, 109})
APPLICATION_XIDS = frozenset({13, 31, 43, 45})
MAX_PROBES = 32


@dataclass(frozen=True, slots=True)
class GpuConfig:
    timeout: float = 10.0
    compute: bool = True
    fatal_xids: frozenset[int] = FATAL_XIDS
    reported_xids: frozenset[int] = DISPUTED_XIDS
    driver_folders: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CustomProbe:
    name: str
    command: tuple[str, ...]
    timeout: float = 5.0
    every: float = 0.0
    output_limit: int = 4096


@dataclass(frozen=True, slots=True)
class Config:
    gpu: GpuConfig = GpuConfig()
    probes: tuple[CustomProbe, ...] = ()
    runtime_config: str = ""


class _MistakeError(Exception):
    pass


class _Loader(yaml.BaseLoader):
    """Every scalar stays text, so `[true]` and `010` in a command are what was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:  # type: ignore[type-arg]
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise _MistakeError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
        return super().construct_mapping(node, deep)


def read_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        return _config(yaml.load(read_text(path), _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise NodewardError(f"{path}: line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise NodewardError(f"{path}: not valid YAML; check that it is the right file") from None
    except _MistakeError as error:
        raise NodewardError(f"{path}: {error}") from None


def _config(document: object) -> Config:
    top = _fields(document, "", "gpu", "probes", "runtimeConfig")
    items = _items(top.get("probes"), "probes")
    if len(items) > MAX_PROBES:
        raise _MistakeError(f"probes has {len(items)} entries; at most {MAX_PROBES} are allowed")
    probes = tuple(_probe(item, f"probes[{index}]") for index, item in enumerate(items))
    names = [probe.name for probe in probes]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise _MistakeError(f"two probes are named {twice}; rename one")
    runtime_config = _path(top["runtimeConfig"], "runtimeConfig") if "runtimeConfig" in top else ""
    return Config(_gpu(top.get("gpu")), probes, runtime_config)


def _gpu(value: object) -> GpuConfig:
    given = _fields(
        value, "gpu.", "timeout", "compute", "fatalXids", "reportedXids", "driverFolders"
    )
    fatal = _xids(given, "fatalXids", FATAL_XIDS)
    if own := sorted(fatal & APPLICATION_XIDS):
        raise _MistakeError(
            f"gpu.fatalXids has {own[0]}, which any faulty program can raise, and so could evict "
            "its neighbours; move it to gpu.reportedXids"
        )
    compute = _text(
        given.get("compute", "true"), "gpu.compute", "true|false|yes|no|on|off", "true or false"
    )
    folders = _items(given.get("driverFolders"), "gpu.driverFolders")
    return GpuConfig(
        timeout=_seconds(given, "gpu.", "timeout", GpuConfig().timeout),
        compute=compute.lower() in ("true", "yes", "on"),
        fatal_xids=fatal,
        reported_xids=_xids(given, "reportedXids", DISPUTED_XIDS),
        driver_folders=tuple(_path(folder, "gpu.driverFolders") for folder in folders),
    )


def _probe(value: object, field: str) -> CustomProbe:
    given = _fields(value, f"{field}.", "name", "command", "timeout", "every", "outputLimit")
    typed = given.get("name")
    name = _text(
        typed.removeprefix(CUSTOM_PREFIX) if isinstance(typed, str) else typed,
        f"{field}.name",
        CUSTOM_NAME_PATTERN,
        "up to 48 letters, digits, -, _ or .",
    )
    words = given.get("command")
    if not isinstance(words, list) or not words or not words[0]:
        raise _MistakeError(f'{field}.command must be a list, such as [sh, -c, "test -d /data"]')
    default = CustomProbe(name, ())
    limit = given.get("outputLimit", str(default.output_limit))
    return CustomProbe(
        name,
        tuple(_text(word, f"{field}.command", r"[^\0]*", "text in quotes") for word in words),
        timeout=_seconds(given, f"{field}.", "timeout", default.timeout),
        every=_seconds(given, f"{field}.", "every", default.every),
        output_limit=int(
            _text(limit, f"{field}.outputLimit", "[1-9][0-9]{0,5}", "1 to 999999 bytes")
        ),
    )


def _is_null(value: object) -> bool:
    return value in (None, "", "~", "null")


def _fields(value: object, prefix: str, *known: str) -> Mapping[str, object]:
    if _is_null(value):
        return {}
    if not isinstance(value, dict):
        where = prefix.rstrip(".") or "the file"
        raise _MistakeError(f"{where} must be a mapping with the keys {', '.join(known)}")
    for key in value:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            advice = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
            raise _MistakeError(f"{prefix}{key} is not a setting; {advice}")
    return {key: item for key, item in value.items() if not _is_null(item)}


def _items(value: object, field: str) -> list[object]:
    if value is not None and not isinstance(value, list):
        raise _MistakeError(f"{field} must be a list")
    return value or []


def _text(value: object, field: str, pattern: str, wanted: str) -> str:
    if isinstance(value, str) and re.fullmatch(pattern, value, re.I | re.A):
        return value
    found = repr(value[:60]) if isinstance(value, str) else "missing" if value is None else "nested"
    raise _MistakeError(f"{field} is {found}; it must be {wanted}")


def _path(value: object, field: str) -> str:
    return _text(value, field, r"/[^\0]*", "an absolute path on the host")


def _xids(given: Mapping[str, object], key: str, default: frozenset[int]) -> frozenset[int]:
    if key not in given:
        return default
    field = f"gpu.{key}"
    return frozenset(
        int(_text(x, field, "[0-9]{1,4}", "an XID number")) for x in _items(given[key], field)
    )


def _seconds(given: Mapping[str, object], prefix: str, key: str, default: float) -> float:
    if key not in given:
        return default
    pattern = f"(?=.*[1-9])(?-i:{DURATION_PATTERN})"
    return parse_duration(_text(given[key], prefix + key, pattern, "a time such as 30s or 5m"))
