"""What matters of a runtime's config, in one form whether a file or the daemon told it."""

import codecs
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, NotAFileError, UnreadableError, whole_file
from nodeward_api import reasons

CONTAINERD, CRIO = "containerd", "cri-o"
CDI_FOLDERS = ("/etc/cdi", "/var/run/cdi")

Table = Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Handler:
    name: str
    binary: str = ""
    typed: bool = True
    source: str = ""  # the last file that mentions it

    @property
    def nvidia(self) -> bool:
        """By its binary: a handler that is only called `nvidia` runs plain runc."""
        return "nvidia" in self.binary.rpartition("/")[2]


@dataclass(frozen=True, slots=True)
class Problem:
    reason: reasons.Reason
    message: str
    in_syntax: bool = False


@dataclass(frozen=True, slots=True)
class Settings:
    handlers: tuple[Handler, ...] = ()
    default: str = ""
    cdi: bool = False
    cdi_folders: tuple[str, ...] = CDI_FOLDERS
    hook_folders: tuple[str, ...] = ()
    socket: str = ""
    lost_handler: Problem | None = None  # why a handler that the files have does not count

    @property
    def nvidia_handlers(self) -> list[Handler]:
        """The default first."""
        found = (handler for handler in self.handlers if handler.nvidia)
        return sorted(found, key=lambda handler: handler.name != self.default)


class ConfigError(Exception):
    def __init__(
        self,
        message: str,
        reason: reasons.Reason = reasons.CONFIG_INVALID,
        *,
        in_syntax: bool = False,
    ) -> None:
        super().__init__(message)
        self.problem = Problem(reason, message, in_syntax)


def read_toml(host: Host, path: str, *, allow_bom: bool = True) -> Table | None:
    try:
        content = whole_file(host, path)
    except NotAFileError as error:
        raise ConfigError(str(error)) from None
    except UnreadableError as error:
        raise ConfigError(str(error), reasons.CONFIG_UNREADABLE) from None
    if content is None:
        return None
    if content.startswith(codecs.BOM_UTF8) and not allow_bom:
        raise ConfigError(
            f"{path} begins with a byte-order mark, which containerd 2 refuses (line 1); "
            "save it without one"
        )
    try:
        return tomllib.loads(content.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        last = content.rstrip().count(b"\n") + 1
        cause = str(error).replace("at end of document", f"at line {last}, the last")
        raise ConfigError(f"{path} is not valid TOML: {cause}", in_syntax=True) from None


def table(parent: object, *keys: str) -> Table:
    """The table at that path; an empty one where there is none, or something else."""
    for key in keys:
        parent = parent.get(key) if isinstance(parent, Mapping) else None
    return parent if isinstance(parent, Mapping) else {}


def text(parent: Table, key: str) -> str:
    """Go's decoders match a field's name without regard to case."""
    found = (value for name, value in parent.items() if name.lower() == key.lower())
    return next((value for value in found if isinstance(value, str)), "")


def texts(parent: Table, key: str) -> tuple[str, ...]:
    values = parent.get(key)
    return tuple(v for v in values if isinstance(v, str)) if isinstance(values, list) else ()


def merged(base: Table, over: Table) -> Table:
    """Key by key, at every depth; `over` wins."""
    result = dict(base)
    for key, value in over.items():
        below = result.get(key)
        both = isinstance(below, Mapping) and isinstance(value, Mapping)
        result[key] = merged(table(below), table(value)) if both else value
    return result
