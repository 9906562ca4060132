"""The routes that the kubelet probes and Prometheus scrapes."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from nodeward_api.errors import NodewardError
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.lease import Elector


class Liveness:
    """A restart may revive a watch. It cannot end an outage, so then the operator stays alive."""

    def __init__(self, cache: Cache, elector: Elector, patience: float) -> None:
        self._cache, self._elector, self._patience = cache, elector, patience
        self._excused_at = time.monotonic()

    def live(self) -> bool:
        return time.monotonic() - self._excused_at < self._patience

    async def run(self) -> None:
        while True:
            if self._cache.watches.current or time.time() - self._elector.answered_at > 5:
                self._excused_at = time.monotonic()
            await asyncio.sleep(0.5)


@asynccontextmanager
async def serve_health(
    host: str, port: int, *, live: Callable[[], bool], ready: Callable[[], bool]
) -> AsyncIterator[None]:
    def route(
        test: Callable[[], bool], no: str
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def answer(_: web.Request) -> web.Response:
            return web.Response(text="ok\n") if test() else web.Response(status=503, text=no)

        return answer

    app = web.Application()
    app.router.add_get("/healthz", route(live, "the API server answers, but a watch is dead\n"))
    app.router.add_get("/readyz", route(ready, "the cluster is not yet read in full\n"))
    app.router.add_get("/metrics", make_aiohttp_handler())
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise NodewardError(
                f"cannot listen on {host}:{port} ({error.strerror}); pass another --listen"
            ) from error
        yield
    finally:
        await runner.cleanup()
