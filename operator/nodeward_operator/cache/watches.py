"""kopf, running the watches that keep the stores current.

Only `on.event` handlers are used: every other kind puts an annotation or a finalizer on the object.

kopf does not say when a list is complete, and after a 410 it never reports what was deleted in
the gap. Acting on half a list is how a fleet gets unlabelled, so kopf's HTTP session has a
middleware. When kopf asks for a list, the store lists for itself, and kopf gets an empty list at
that same version to watch from. The middleware also sees each watch begin, which is how a dead
one is noticed.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

import aiohttp
import kopf
from yarl import URL

from nodeward_api.cluster import METADATA, Cluster
from nodeward_api.errors import NodewardError
from nodeward_operator.cache.store import Store

log = logging.getLogger(__name__)

WATCH_SECONDS = 20  # each watch is renewed this often, so a silent connection cannot hide
_OVERDUE = WATCH_SECONDS + 4
_ABANDONED = 3 * WATCH_SECONDS


@dataclass
class _Watch:
    store: Store[Any]
    began: float = 0.0  # 0 while it is down
    asked: float = 0.0  # when kopf last sent, or finished, a request for it
    listing: bool = False
    complained: bool = False


class Watches:
    def __init__(
        self, cluster: Cluster, stores: Sequence[Store[Any]], on_resume: Callable[[], None]
    ) -> None:
        self._cluster = cluster
        self._watches = {store.path.rpartition("/")[2]: _Watch(store) for store in stores}
        self._on_resume = on_resume

    @property
    def current(self) -> bool:
        """Every kind is listed in full and is being watched."""
        oldest = min(watch.began for watch in self._watches.values())
        return time.time() - oldest < _OVERDUE

    async def run(self, *, after_start: Callable[[], None]) -> None:
        while True:
            async with self._cluster.session(self._middleware) as session:
                await self._run_kopf(session, after_start)
            for watch in self._watches.values():
                watch.began = 0.0
            await asyncio.sleep(1)

    async def _run_kopf(
        self, session: aiohttp.ClientSession, after_start: Callable[[], None]
    ) -> None:
        for watch in self._watches.values():
            watch.asked = time.time()
        # In a task of its own, because kopf keeps its state in context variables.
        tasks = await asyncio.create_task(self._spawn(session))
        after_start()
        try:
            while not self._abandoned():
                done, _ = await asyncio.wait(tasks, timeout=5, return_when=asyncio.FIRST_COMPLETED)
                if done:
                    break
        finally:
            for task in tasks:
                task.cancel()
            ends = await asyncio.gather(*tasks, return_exceptions=True)
        cause = next((end for end in ends if isinstance(end, Exception)), "a watch is silent")
        log.warning("restarting the watches: %s", cause)

    def _spawn(self, session: aiohttp.ClientSession) -> Coroutine[Any, Any, Any]:
        registry = kopf.OperatorRegistry()
        for plural, watch in self._watches.items():
            _handle(registry, plural, watch.store)
        login = kopf.AiohttpSession(
            server=self._cluster.configuration.host, aiohttp_session=session
        )

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession:
            return login

        return kopf.spawn_tasks(
            registry=registry, settings=_settings(), standalone=True, clusterwide=True
        )

    def _abandoned(self) -> bool:
        return any(
            time.time() - watch.asked > _ABANDONED and not watch.listing
            for watch in self._watches.values()
        )

    async def _middleware(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        watch = self._watches.get(request.url.name)
        if watch is None:
            return await send(request)  # discovery
        watching = "watch" in request.url.query
        try:
            await self._redirect(request, watch, watching=watching)
            response = await send(request)
            if response.status >= 400 and response.status != 410:
                response.release()
                raise NodewardError(f"the API server answered {response.status} {response.reason}")
        except BaseException as error:
            watch.began = 0.0
            if not watch.complained and isinstance(error, Exception):
                watch.complained = True
                log.warning("writing nothing until %s can be watched: %s", watch.store.path, error)
            if isinstance(error, NodewardError):
                raise aiohttp.ClientConnectionError(str(error)) from error  # which kopf retries
            raise
        finally:
            watch.asked, watch.listing = time.time(), False
        if watching:
            was_current = self.current
            watch.began, watch.complained = time.time(), False
            if self.current and not was_current:
                self._on_resume()
        return response

    async def _redirect(
        self, request: aiohttp.ClientRequest, watch: _Watch, *, watching: bool
    ) -> None:
        # The store's own path, which may be narrower than kopf's: one namespace, not all.
        url = URL(self._cluster.configuration.host.rstrip("/") + watch.store.path)
        if watching:
            request.url = url.with_query(request.url.query)
            if watch.store.metadata_only:
                request.headers["Accept"] = METADATA
            return
        watch.began, watch.listing = 0.0, True
        request.url = url.with_query(
            resourceVersion=await watch.store.relist(self._cluster),
            resourceVersionMatch="Exact",
            fieldSelector="metadata.name=-",  # no object can have this name
        )


def _handle(registry: kopf.OperatorRegistry, plural: str, store: Store[Any]) -> None:
    parts = store.path.split("/")
    group, version = ("", parts[2]) if parts[1] == "api" else parts[2:4]

    def is_news(event: Any, **_: Any) -> bool:
        return store.is_news(event["object"])  # in a rollout, nearly all are echoes of our writes

    @kopf.on.event(
        group=group, version=version, plural=plural, id=plural, when=is_news, registry=registry
    )
    async def on_event(event: Any, **_: Any) -> None:
        store.update(event["object"], deleted=event["type"] == "DELETED")


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf would copy and compare every object, for handlers of kinds that are not used here."""

    def build(self, **_: Any) -> Any:
        return None

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.process.ultimate_exiting_timeout = None
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.queueing.idle_timeout = 0.05
    settings.queueing.exit_timeout = 0.1
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = _OVERDUE + 1
    settings.networking.connect_timeout = 5
    settings.networking.error_backoffs = itertools.repeat(1.0)
    return settings
