"""Proves that a pool is deleted, before its marks are removed."""

import asyncio
import logging
from urllib.parse import quote

from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.names import POOL_CRD, POOLS_PATH
from nodeward_operator.cache.cache import Cache
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_RETRY_AFTER = 1.0


class Deletions:
    """Waits out a grace period, so that deleting and applying a pool again moves no label."""

    def __init__(
        self, cluster: Cluster, clock: Clock, cache: Cache, changed: Signal, grace: float
    ) -> None:
        self._cluster, self._clock, self._cache = cluster, clock, cache
        self._changed, self._grace = changed, grace
        self._absent_since: dict[str, float] = {}

    def notice(self, pool: str) -> None:
        """Takes the name of a pool that a node's record has."""
        world = self._cache.world
        if pool not in world.pools and pool not in world.deleted and pool not in self._absent_since:
            self._absent_since[pool] = self._clock.now()
            self._changed.notify()

    async def run(self) -> None:
        while True:
            await self._changed.until(self._longest_absent)
            if pool := self._longest_absent():
                await self._settle(pool)

    def _longest_absent(self) -> str | None:
        world = self._cache.world
        for pool in self._cache.vanished:
            self._absent_since.setdefault(pool, self._clock.now())
        for pool in self._absent_since.keys() & world.pools.keys():
            del self._absent_since[pool]
        return next(iter(self._absent_since), None) if self._cache.trusted else None

    async def _settle(self, pool: str) -> None:
        since = max(self._absent_since[pool], self._cache.world.watching_since)
        if (left := since + self._grace - self._clock.now()) > 0:
            await self._changed.until(lambda: self._longest_absent() != pool, within=left + 0.01)
        elif await self._is_gone(pool):
            log.info("pool %s is deleted; releasing its nodes", pool)
            del self._absent_since[pool]
            self._cache.prove_deleted(pool)
        else:
            await asyncio.sleep(_RETRY_AFTER)

    async def _is_gone(self, pool: str) -> bool:
        """Asks the API server, also about the CRD, whose deletion takes every pool with it."""
        watching_since = self._cache.world.watching_since
        try:
            return (
                await self._cluster.find(f"{POOLS_PATH}/{quote(pool, safe='')}") is None
                and await self._cache.crd_informer.refresh(POOL_CRD)
                and self._cache.trusted
                and self._cache.world.watching_since == watching_since
                and pool not in self._cache.world.pools
            )
        except NodewardError:
            return False
