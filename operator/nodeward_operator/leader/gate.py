"""Admits writes: only from the leader, with a cache that it trusts, and only so many at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.lease import Elector
from nodeward_operator.work.signal import Signal


class ClosedError(Exception):
    """The write was not sent."""


class Gate:
    """All waiting is done in `turn`, and `check` never waits.

    So a caller that decides within its turn sends its write with no wait after the decision.
    """

    def __init__(
        self, clock: Clock, elector: Elector, cache: Cache, changed: Signal, max_writes: int
    ) -> None:
        self._clock, self._elector, self._cache, self._changed = clock, elector, cache, changed
        self._turns = asyncio.Semaphore(max_writes)
        self._not_before = -inf

    @property
    def leading(self) -> bool:
        return self._elector.leading

    @property
    def open(self) -> bool:
        return self._elector.leading and self._cache.trusted

    @property
    def caught_up(self) -> bool:
        """True if the Nodes were listed in this term, so the last leader's slots are all known."""
        return self._cache.node_informer.listed_at >= self._elector.elected_at

    async def wait(self) -> None:
        """Waits until the gate is open, and any Retry-After of a busy server has passed."""
        if not self.open:
            await self._changed.until(lambda: self.open)
        await self._wait_for_the_server()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """The right to have one write in flight. If the server is busy, every later turn waits."""
        async with self._turns:
            await self._wait_for_the_server()
            try:
                yield
            except ApiError as error:
                if error.overloaded:
                    self._not_before = self._clock.monotonic() + (error.retry_after or 1.0)
                raise

    def check(self) -> None:
        """Raises ClosedError unless a write may be sent at this moment."""
        if not self.open or self._clock.monotonic() < self._not_before:
            raise ClosedError

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """A turn for one write whose content cannot go stale in a way that does harm."""
        async with self.turn():
            self.check()
            yield

    async def _wait_for_the_server(self) -> None:
        while (pause := self._not_before - self._clock.monotonic()) > 0:
            await asyncio.sleep(pause)
