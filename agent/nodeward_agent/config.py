"""The agent's config file. Every setting has a default, and a mistake names its field."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from nodeward_api.checks import Harm, Remedy
from nodeward_api.errors import NodewardError
from nodeward_api.facts import CUSTOM_NAME_PATTERN, CUSTOM_PREFIX
from nodeward_api.textfile import read_text
from nodeward_api.units import DURATION_PATTERN, parse_duration

FATAL_XIDS = frozenset(
    {46, 48, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, *range(143, 152), 155, 156, 158}
    | {167, 169, 173}
)
DISPUTED_XIDS = frozenset({63, 68, 94, 109})
APPLICATION_XIDS = frozenset({13, 31, 43, 45})
MAX_PROBES = 32

_T = TypeVar("_T")
_NULLS = (None, "", "~", "null")


class _SettingError(ValueError):
    """A mistake in one setting. The message follows the setting's name, as in "is missing"."""


class _UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        close = difflib.get_close_matches(key, known, 1)
        advice = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
        super().__init__(f"{key} is not a setting; {advice}")


def _text(pattern: str, wanted: str, convert: Callable[[str], object] = str) -> PlainValidator:
    """Accepts text that matches the pattern, and converts it. `wanted` describes the pattern."""

    def validate(value: object) -> object:
        if isinstance(value, str) and re.fullmatch(pattern, value, re.I | re.A):
            return convert(value)
        found = repr(value[:60]) if isinstance(value, str) else "nested"
        raise _SettingError(f"is {'missing' if value is None else found}; it must be {wanted}")

    return PlainValidator(validate)


def _require_list(value: object) -> object:
    if not isinstance(value, list):
        raise _SettingError("must be a list")
    return value


def _require_command(value: object) -> object:
    if not isinstance(value, list) or not value or not value[0]:
        raise _SettingError('must be a list, such as [sh, -c, "test -d /data"]')
    return value


def _refuse_application_xids(xids: frozenset[int]) -> frozenset[int]:
    if refused := sorted(xids & APPLICATION_XIDS):
        raise _SettingError(
            f"has {refused[0]}, which any faulty program can raise, and so could evict "
            "its neighbours; move it to gpu.reportedXids"
        )
    return xids


def _limit_probes(probes: list[object]) -> list[object]:
    if len(probes) > MAX_PROBES:
        raise _SettingError(f"has {len(probes)} entries; at most {MAX_PROBES} are allowed")
    return probes


def _require_unique_names(probes: "tuple[CustomProbe, ...]") -> "tuple[CustomProbe, ...]":
    names = [probe.name for probe in probes]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two probes are named {name}; rename one")
    return probes


def _without_prefix(name: object) -> object:
    return name.removeprefix(CUSTOM_PREFIX) if isinstance(name, str) else name


_List = Annotated[_T, BeforeValidator(_require_list)]
_Seconds = Annotated[
    float, _text(f"(?=.*[1-9])(?-i:{DURATION_PATTERN})", "a time such as 30s or 5m", parse_duration)
]
_HostPath = Annotated[str, _text(r"/[^\0]*", "an absolute path on the host")]
_Xids = _List[frozenset[Annotated[int, _text("[0-9]{1,4}", "an XID number", int)]]]
_Port = Annotated[
    str, _text(r"[^/\s]+(/[0-9]+)?", "a device or a port, such as mlx5_2, mlx5_2/1 or 0000:5e:00.0")
]
_Remedy = Annotated[
    Remedy,
    _text("(?-i:RestartRuntime|ResetGPU|Reboot)", "RestartRuntime, ResetGPU or Reboot", Remedy),
]
_Harm = Annotated[Harm, _text("(?-i:Risk|Starts|GPUs|Node)", "Risk, Starts, GPUs or Node", Harm)]
_Word = Annotated[str, _text(r"[^\0]*", "text in quotes")]


@dataclass(frozen=True)
class _Section:
    """A mapping in the file. Its keys are the fields' names in camelCase."""

    __pydantic_config__ = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: Any) -> dict[str, object]:
        """Refuses unknown keys, and drops those with no value so that they get their default."""
        known = [to_camel(field.name) for field in fields(cls)]
        if value in _NULLS:
            return {}
        if not isinstance(value, dict):
            raise _SettingError(f"must be a mapping with the keys {', '.join(known)}")
        for key in value:
            if key not in known:
                raise _UnknownKeyError(key, known)
        return {key: item for key, item in value.items() if item not in _NULLS}


@dataclass(frozen=True)
class GpuConfig(_Section):
    timeout: _Seconds = 10.0
    compute: bool = True
    fatal_xids: Annotated[_Xids, AfterValidator(_refuse_application_xids)] = FATAL_XIDS
    reported_xids: _Xids = DISPUTED_XIDS
    driver_folders: _List[tuple[_HostPath, ...]] = ()
    fabric_grace: _Seconds = 300.0
    slowdown_for: _Seconds = 60.0


@dataclass(frozen=True)
class RdmaConfig(_Section):
    flaps: Annotated[int, _text("[1-9][0-9]{0,2}", "a number from 1 to 999", int)] = 3
    flap_window: _Seconds = 3600.0
    ignore: _List[tuple[_Port, ...]] = ()


@dataclass(frozen=True)
class DiskConfig(_Section):
    max_errors: Annotated[int, _text("[0-9]{1,9}", "a whole number", int)] = 0


@dataclass(frozen=True)
class RepairConfig(_Section):
    allow: _List[frozenset[_Remedy]] = frozenset()


@dataclass(frozen=True)
class CustomProbe(_Section):
    # The two required fields default to None, so that their validators word the message.
    name: Annotated[
        str,
        _text(CUSTOM_NAME_PATTERN, "up to 48 letters, digits, -, _ or ."),
        BeforeValidator(_without_prefix),
        Field(default=None, validate_default=True),
    ]
    command: Annotated[
        tuple[_Word, ...],
        BeforeValidator(_require_command),
        Field(default=None, validate_default=True),
    ]
    timeout: _Seconds = 5.0
    every: _Seconds = 0.0
    output_limit: Annotated[int, _text("[1-9][0-9]{0,5}", "1 to 999999 bytes", int)] = 4096
    harm: _Harm = Harm.STARTS


@dataclass(frozen=True)
class Config(_Section):
    gpu: GpuConfig = GpuConfig()
    probes: _List[
        Annotated[
            tuple[CustomProbe, ...],
            BeforeValidator(_limit_probes),
            AfterValidator(_require_unique_names),
        ]
    ] = ()
    runtime_config: _HostPath = ""
    rdma: RdmaConfig = RdmaConfig()
    disk: DiskConfig = DiskConfig()
    repair: RepairConfig = RepairConfig()


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, so that `[true]` and `010` in a command are what was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise NodewardError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
        return super().construct_mapping(node, deep)


def read_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    text = read_text(path)
    try:
        return TypeAdapter(Config).validate_python(yaml.load(text, _TextLoader))
    except ValidationError as error:
        problem = _describe(error.errors()[0])
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"line {line}: not valid YAML: {error.problem}"
    except (yaml.YAMLError, RecursionError):
        problem = "not valid YAML; check that it is the right file"
    except NodewardError as error:
        problem = str(error)
    raise NodewardError(f"{path}: {problem}")


def _describe(details: ErrorDetails) -> str:
    """Words pydantic's error, with the setting spelled as in `probes[0].command`."""
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in details["loc"])
    setting = path.removeprefix(".")
    cause = details.get("ctx", {}).get("error", details["msg"])
    if details["type"].startswith("bool_"):
        return f"{setting} is {details['input']!r:.40}; it must be true or false"
    if isinstance(cause, _UnknownKeyError):
        return f"{setting}.{cause}".removeprefix(".")
    if isinstance(cause, _SettingError):
        if not re.fullmatch(r"probes\[\d+\]", setting):
            setting = re.sub(r"\[\d+\]$", "", setting)  # the message quotes the list's item
        return f"{setting or 'the file'} {cause}"
    return str(cause)
