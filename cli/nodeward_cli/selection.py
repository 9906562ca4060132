"""The three ways in which a command is told its nodes: by name, by labels, or by pool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from nodeward_cli.completion import pool_names
from nodeward_cli.terminal.options import object_name

_Command = TypeVar("_Command", bound=Callable[..., Any])


def selection_flags(command: _Command) -> _Command:
    selector = click.option(
        "-l", "--selector", metavar="SELECTOR", help="Every node that has these labels."
    )
    pool = click.option(
        "--pool",
        metavar="POOL",
        shell_complete=pool_names,
        help="Every member of this pool, also one that has lost its labels.",
    )
    return selector(pool(command))


@dataclass(frozen=True, slots=True)
class Selection:
    """Exactly one of the three. An empty selector, which matches all nodes, is refused."""

    names: tuple[str, ...] = ()
    selector: str | None = None
    pool: str | None = None

    def __post_init__(self) -> None:
        if bool(self.names) + (self.selector is not None) + (self.pool is not None) != 1:
            raise click.UsageError("name one node, or pass either -l SELECTOR or --pool POOL")
        if self.selector is not None and not self.selector.strip():
            raise click.UsageError("the selector is empty; write it like -l rack=r1")
        for name in self.names if self.pool is None else (self.pool,):
            object_name(None, None, name)
