"""Keeps the store of NodePools current, with kopf.

Only an `on.event` handler is used: every other kind puts an annotation or a finalizer on the pool.
kopf does not say when a list is complete or a watch is down, and it never reports what was deleted
while it was not watching. So the pools are also listed, at the start and every few seconds.
"""

import asyncio
import itertools
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import kopf

from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.names import GROUP, VERSION
from nodeward_operator.cache.informer import WATCH_SECONDS, Informer
from nodeward_operator.cache.store import Store
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

T = TypeVar("T")

# Feeds events to a store until it is cancelled or fails.
PoolWatcher = Callable[[Store[Any]], Coroutine[Any, Any, None]]

LIST_EVERY = 10.0


class PoolInformer(Informer[T]):
    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        store: Store[T],
        watcher: PoolWatcher,
        *,
        on_state: Callable[[], None],
    ) -> None:
        super().__init__(cluster, clock, store, on_state=on_state)
        self._watcher = watcher
        self._wake = Signal()
        self._doubted = False

    def doubt(self) -> None:
        """Distrusts the pools until they are listed again, since an event may have been missed."""
        self._doubted = True
        self._wake.notify()
        self._set_state(current=False, problem=self.problem)

    async def _follow(self) -> None:
        self._doubted = False
        await self.start()
        watching = asyncio.create_task(self._watcher(self.store))
        watching.add_done_callback(lambda _: self._wake.notify())
        try:
            while not (watching.done() or self._went_back):
                self._set_state(current=not self._doubted)
                await self._wake.until(lambda: self._doubted or watching.done(), within=LIST_EVERY)
                await self._list_again()
        finally:
            watching.cancel()
            [end] = await asyncio.gather(watching, return_exceptions=True)
        if isinstance(end, NodewardError):
            log.warning("%s", end)
            await asyncio.sleep(1)
        elif isinstance(end, Exception):
            raise end

    async def _list_again(self) -> None:
        self._doubted = False
        version = await self.relist()
        if version < self._version:
            self._start_over()
        self._version = version


async def watch_with_kopf(
    cluster: Cluster, after_start: Callable[[], None], store: Store[Any]
) -> None:
    """Runs kopf, embedded. It takes over SIGINT and SIGTERM; `after_start` can take them back."""
    registry = kopf.OperatorRegistry()

    @kopf.on.event(group=GROUP, version=VERSION, plural="nodepools", registry=registry)
    async def on_pool_event(event: Any, **_: Any) -> None:
        store.update(event["object"], deleted=event["type"] == "DELETED")

    async with cluster.session() as session:

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession:
            return kopf.AiohttpSession(server=cluster.configuration.host, aiohttp_session=session)

        tasks = await kopf.spawn_tasks(
            registry=registry, settings=_settings(), standalone=True, clusterwide=True
        )
        after_start()
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            ends = await asyncio.gather(*tasks, return_exceptions=True)
    cause = next((end for end in ends if isinstance(end, Exception)), "it ended")
    raise NodewardError(f"restarting the watch on NodePools: {cause}")


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.process.ultimate_exiting_timeout = None
    settings.queueing.exit_timeout = 0.1
    settings.watching.initial_streaming = False  # with etcd 3.4 the API server answers 500
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = WATCH_SECONDS + 10
    settings.networking.connect_timeout = 5
    settings.networking.request_timeout = 15
    settings.networking.error_backoffs = itertools.repeat(1.0)
    return settings
