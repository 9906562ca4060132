"""`-o csv`: rows whose text a spreadsheet keeps as text."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import click

from nodeward_api.text import printable
from nodeward_api.units import format_time

Cell = str | int | float | datetime | None

rows_output_flag = click.option(
    "-o",
    "--output",
    type=click.Choice(["json", "yaml", "csv"]),
    help="Print data instead of a table.",
)

# A spreadsheet runs `=…`, rounds a long serial, and takes `0000:01:00.0` for a time.
_REINTERPRETED = re.compile(r"[^a-z]|(true|false)\s*$", re.I)
# Where the list separator is a semicolon, a new cell begins after each one.
_AFTER_A_SEMICOLON = re.compile(r';(?=[\s"]*[-+=@])')


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Cell) -> object:
    if isinstance(value, datetime):
        return format_time(value.timestamp())
    if not isinstance(value, str):
        return value
    text = _AFTER_A_SEMICOLON.sub(";'", printable(value))
    return f"'{text}" if _REINTERPRETED.match(text) else text
