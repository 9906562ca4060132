"""Waiting for a cluster to get somewhere."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from nodeward_api.errors import NodewardError

T = TypeVar("T")


async def until(
    condition: Callable[[], Awaitable[T | None]], what: str, *, seconds: float = 60
) -> T:
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (result := await condition()):
        if time.monotonic() > deadline:
            raise NodewardError(f"gave up after {seconds:g} s of waiting for {what}")
        await asyncio.sleep(0.1)
    return result
