"""Reads TOML files, and looks values up in tables whose shape is not known in advance."""

import codecs
import tomllib
from collections.abc import Mapping
from functools import lru_cache

from nodeward_agent.hosts.host import Host, NotAFileError, UnreadableError, whole_file
from nodeward_agent.probes.runtime.settings import RuntimeConfigError
from nodeward_api import reasons

Table = Mapping[str, object]


def read_toml(host: Host, path: str, *, allow_bom: bool = True) -> Table | None:
    """Returns the file's top table, or None if there is no file. Raises RuntimeConfigError."""
    try:
        content = whole_file(host, path)
    except NotAFileError as error:
        raise RuntimeConfigError(str(error)) from None
    except UnreadableError as error:
        raise RuntimeConfigError(str(error), reasons.CONFIG_UNREADABLE) from None
    if content is None:
        return None
    if content.startswith(codecs.BOM_UTF8) and not allow_bom:
        raise RuntimeConfigError(
            f"{path} begins with a byte-order mark, which containerd 2 refuses (line 1); "
            "save it without one"
        )
    try:
        return _parse(content)
    except (ValueError, RecursionError) as error:
        last = content.rstrip().count(b"\n") + 1
        cause = str(error).replace("at end of document", f"at line {last}, the last")
        raise RuntimeConfigError(f"{path} is not valid TOML: {cause}", in_syntax=True) from None


@lru_cache(maxsize=8)  # the files seldom change, and parsing them costs more than all else here
def _parse(content: bytes) -> Table:
    return tomllib.loads(content.decode("utf-8-sig", errors="replace"))


def table(parent: object, *keys: str) -> Table:
    """Returns the table under these keys, or an empty one if no table is there."""
    for key in keys:
        parent = parent.get(key) if isinstance(parent, dict) else None
    return parent if isinstance(parent, dict) else {}


def value(parent: Table, key: str) -> object:
    """Returns a key's value or None, ignoring the key's case as Go's decoders do."""
    if key in parent:
        return parent[key]
    key = key.lower()
    return next((found for name, found in parent.items() if name.lower() == key), None)


def text(parent: Table, key: str) -> str:
    found = value(parent, key)
    return found if isinstance(found, str) else ""


def texts(parent: Table, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
    found = parent.get(key)
    if not isinstance(found, list):
        return default
    return tuple(each for each in found if isinstance(each, str))


def merged(base: Table, over: Table) -> Table:
    """Merges two tables key by key, at every depth. `over` wins."""
    result = dict(base)
    for key, new in over.items():
        old = result.get(key)
        result[key] = merged(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
    return result
