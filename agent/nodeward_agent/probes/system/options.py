"""Looks an option up in the files that start a daemon: YAML, JSON, systemd units and flag files."""

import re
from collections.abc import Sequence

from nodeward_agent.hosts.host import Host, value_of

_MAX_DROP_INS = 32
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.M)


def read_options(host: Host, paths: Sequence[str]) -> str:
    """Returns the text of these files, one after the other, without comments."""
    return _COMMENT.sub("", "\n".join(value_of(host, path) for path in paths if path))


def drop_ins(host: Host, folder: str, *endings: str) -> list[str]:
    names = [name for name in host.names(folder) if name.endswith(endings)] if folder else []
    return [f"{folder}/{name}" for name in names[:_MAX_DROP_INS]]


def option(text: str, name: str) -> str:
    """Returns the last value of `name: VALUE`, `name=VALUE` or `--name VALUE`, quoted or not."""
    if name not in text:
        return ""
    separator = r"""["']?(?:[ \t]*[:=][ \t"']*|[ \t\\][\s"'\\]*)"""
    values = re.findall(rf"""(?<!\w)(?<!\w-){re.escape(name)}{separator}([^\s"',\\\]}}]+)""", text)
    return values[-1] if values else ""
