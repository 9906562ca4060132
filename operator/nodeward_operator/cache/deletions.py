"""Proves that a pool is deleted, before its marks are removed."""

import asyncio
import logging
import time
from urllib.parse import quote

from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.names import POOL_CRD, POOLS_PATH
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import Gate

log = logging.getLogger(__name__)


class Deletions:
    """The grace lets a pool be replaced by deleting and applying it, with no label moving."""

    def __init__(self, cluster: Cluster, cache: Cache, gate: Gate, grace: float) -> None:
        self._cluster, self._cache, self._gate, self._grace = cluster, cache, gate, grace
        self._absent_since: dict[str, float] = {}

    def notice(self, pool: str) -> None:
        """A node's record names this pool."""
        world = self._cache.world
        if pool in world.pools:
            self._absent_since.pop(pool, None)
        elif pool not in world.deleted:
            self._absent_since.setdefault(pool, time.time())

    async def run(self) -> None:
        while True:
            await asyncio.sleep(0.25)
            for pool, since in list(self._absent_since.items()):
                waited = time.time() - max(since, self._cache.world.watching_since)
                if pool in self._cache.world.pools:
                    self._absent_since.pop(pool, None)
                elif waited >= self._grace and self._gate.open and await self._is_gone(pool):
                    log.info("pool %s is deleted; releasing its nodes", pool)
                    self._absent_since.pop(pool, None)
                    self._cache.prove_deleted(pool)

    async def _is_gone(self, pool: str) -> bool:
        try:
            return (
                await self._cluster.find(f"{POOLS_PATH}/{quote(pool, safe='')}") is None
                and await self._cache.crds.is_current(self._cluster, POOL_CRD)
                and self._gate.open
                and pool not in self._cache.world.pools
            )
        except NodewardError:
            return False
