"""Every write passes through here: only the leader, with a cache it can trust, and so many."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nodeward_api.cluster import ApiError
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.lease import Elector


class ClosedError(Exception):
    """The write was not sent."""


class Gate:
    def __init__(self, elector: Elector, cache: Cache, max_writes: int) -> None:
        self._elector = elector
        self._cache = cache
        self._slots = asyncio.Semaphore(max_writes)
        self._term = 0.0
        self._not_before = 0.0

    @property
    def open(self) -> bool:
        if not (self._elector.leading and self._cache.trusted):
            return False
        if self._term != self._elector.elected_at:
            self._term = self._elector.elected_at
            self._cache.start_afresh()
        return True

    @property
    def caught_up(self) -> bool:
        """The Nodes were listed in this term, so no slot that the last leader gave is missed."""
        return self._cache.nodes.listed_at >= self._elector.elected_at

    async def wait(self) -> None:
        while not self.open:
            await asyncio.sleep(0.05)

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        async with self._slots:
            while (pause := self._not_before - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if not self.open:
                raise ClosedError
            try:
                yield
            except ApiError as error:
                if error.status == 429:  # the server is busy, so every writer waits
                    self._not_before = time.monotonic() + (error.retry_after or 1.0)
                raise
