"""Progress bars on standard error. They show only on a terminal, and leave nothing behind."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

Advance = Callable[[str, int, int | None], None]  # what is counted, how many so far, of how many
_STEP = 100


def unseen(_what: str, _done: int, _total: int | None) -> None:
    """Reports no progress: the default `Advance`."""


@contextmanager
def progress() -> Iterator[Advance]:
    """Gives the function that moves the bars."""
    if not sys.stderr.isatty():
        yield unseen
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:

        def advance(what: str, done: int, total: int | None) -> None:
            if what not in tasks:
                tasks[what] = bars.add_task(what, total=total)
            bars.update(tasks[what], completed=done, total=total)

        yield advance


def counted(items: Sequence[T], what: str, advance: Advance) -> Iterable[T]:
    """Yields the items, and reports progress as it goes."""
    for done, item in enumerate(items, 1):
        yield item
        if done % _STEP == 0 or done == len(items):
            advance(what, done, len(items))
