"""Waits for a condition, with a time limit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError

T = TypeVar("T")


class GaveUpError(NodewardError):
    def __init__(self, seconds: float | None, what: str) -> None:
        super().__init__(f"gave up after {seconds:g} s of waiting for {what}")


async def until(
    condition: Callable[[], Awaitable[T | None]], what: str, *, seconds: float = 60
) -> T:
    """Polls `condition`, and returns the first true value that it gives."""
    deadline = time.monotonic() + seconds
    while not (result := await condition()):
        if time.monotonic() > deadline:
            raise GaveUpError(seconds, what)
        await asyncio.sleep(0.1)
    return result


async def until_object(
    cluster: Cluster,
    path: str,
    selector: str,
    test: Callable[[Json | None], object],
    what: str,
    *,
    seconds: float | None = 60,
) -> None:
    """Watches the objects that match a field selector, until one passes `test`.

    `test` gets None when an object is deleted, or if none matches at the start.
    """
    try:
        async with asyncio.timeout(seconds):
            while True:
                page = await cluster.get(path, fieldSelector=selector)
                if any(map(test, page["items"] or [None])):
                    return
                version = page["metadata"]["resourceVersion"]
                events = cluster.watch(path, fieldSelector=selector, resourceVersion=version)
                async for event in events:
                    if test(None if event["type"] == "DELETED" else event["object"]):
                        return
    except TimeoutError:
        raise GaveUpError(seconds, what) from None
