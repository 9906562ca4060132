"""Asks before a step that disturbs pods."""

import sys

import click

from nodeward_api.errors import NodewardError
from nodeward_api.text import printable

yes_flag = click.option("-y", "--yes", is_flag=True, help="Do not ask, even on a terminal.")


def confirm(question: str, *, yes: bool) -> None:
    """Ends the command unless the user agrees. Only a terminal is asked, so scripts go on."""
    if not yes and can_ask() and not click.confirm(printable(question), err=True):
        raise NodewardError("cancelled; nothing was changed")


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())
