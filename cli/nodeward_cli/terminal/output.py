"""Results on standard output: tables in kubectl's style, or JSON and YAML.

Everything is made printable here, so callers pass text from nodes and users as it is.
"""

import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import click
import yaml

from nodeward_api.text import printable

_COLOURS = {
    **dict.fromkeys(("Pass", "Ready", "ok"), "green"),
    **dict.fromkeys(
        ("Unknown", "Pending", "Suspect", "Progressing", "Degraded", "Paused", "warning"), "yellow"
    ),
    **dict.fromkeys(("Fail", "Refused", "Drifted", "error"), "red"),
}
_NARROWEST = 30  # a last column with less room than this is left to the terminal to wrap


class _KubectlDumper(yaml.CSafeDumper):
    """Also quotes text that kubectl would read as a boolean or a number."""


_KubectlDumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"^[yYnN]$"), "yYnN")
_KubectlDumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(0[oOxXbB][0-9a-fA-F_]+|[0-9.][0-9_.]*([eE][-+]?[0-9]+)?)$"),
    "-+.0123456789",
)


def print_data(data: object, output: str) -> None:
    """Prints `data` as "json" or "yaml"."""
    if output == "json":
        click.echo(json_text(data, indent=2))
    else:
        click.echo(yaml_text(data), nl=False)


def print_outcome(text: str, data: object, output: str | None) -> None:
    """Prints what a command did: `text` for a person, or `data` if -o was given."""
    if output:
        print_data(data, output)
    else:
        print_line(text)


def json_text(data: object, indent: int | None = None) -> str:
    """`data` as JSON. A dataclass's field names become camelCase keys."""
    return json.dumps(data, indent=indent, default=_fields)


def _fields(value: Any) -> dict[str, object]:
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return {camel_case(each.name): getattr(value, each.name) for each in fields(value)}


@cache
def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join("ID" if word == "id" else word.title() for word in rest)


def yaml_text(data: object) -> str:
    plain = json.loads(json_text(data))
    return str(yaml.dump(plain, Dumper=_KubectlDumper, sort_keys=False, width=1000))


def styled(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """The text in colour, unless NO_COLOR is set. click drops colours off a terminal."""
    if not (colour or bold) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return click.style(text, fg=colour, bold=bold or None)


def print_heading(text: str) -> None:
    click.echo("\n" + styled(printable(text), bold=True))


def print_line(text: str = "", indent: str = "", colour: str | None = None) -> None:
    click.echo(indent + styled(printable(text), colour) if text else "")


def print_note(text: str) -> None:
    """On standard error, so that it never mixes with data."""
    click.echo(f"nodeward: {printable(text)}", err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Prints aligned columns. On a terminal, the last one wraps. The header may be empty."""
    lines = [[printable(str(cell)) for cell in row] for row in rows]
    if header:
        lines.insert(0, list(header))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    margin = len(indent) + sum(width + 3 for width in widths[:-1])
    room = shutil.get_terminal_size().columns - margin if sys.stdout.isatty() else 0
    text = []
    for *cells, last in lines:
        padded = (
            _coloured(cell) + " " * (width + 3 - len(cell))
            for cell, width in zip(cells, widths, strict=False)
        )
        if len(last) > room >= _NARROWEST:
            parts = textwrap.wrap(last, room, break_long_words=False, break_on_hyphens=False)
            last = ("\n" + indent.ljust(margin)).join(parts)
        text.append((indent + "".join(padded) + _coloured(last)).rstrip() + "\n")
    click.echo("".join(text), nl=False)


def _coloured(cell: str) -> str:
    return styled(cell, _COLOURS.get(cell))


def count_of(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun: `1 node`, `1,200 nodes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str], shown: int = 3) -> str:
    """The first few names: `a, b, c and 12 more`."""
    if len(names) <= shown + 1:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown:,} more"
