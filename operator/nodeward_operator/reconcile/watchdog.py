"""Keeps requests that hang from holding up a failing node."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nodeward_api.api_errors import UnreachableError
from nodeward_operator.work.queue import WorkQueue

_PATIENCE = 2  # in ticks of a second, so that a pause of this process is not taken for a hang


class Watchdog:
    """Where a fault waits and no worker gets on, it ends their attempts, which become retries."""

    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue
        self._under_way: set[asyncio.Timeout] = set()
        self._ticks = 0  # since an attempt last began

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        self._ticks, limit = 0, asyncio.timeout(None)
        try:
            async with limit:
                self._under_way.add(limit)
                yield
        except TimeoutError:
            raise UnreachableError("it hung while a failing node was waiting") from None
        finally:
            self._under_way.discard(limit)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._ticks += 1
            if self._ticks > _PATIENCE and self._queue.fault_waits:
                self._queue.reverse_faults()  # the next in line may well hang for the same cause
                while self._under_way:
                    self._under_way.pop().reschedule(0)
