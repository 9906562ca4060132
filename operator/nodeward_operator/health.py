"""Whether the operator is well, and the routes that say so to the kubelet and to Prometheus."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from nodeward_api.clock import Clock
from nodeward_api.errors import NodewardError
from nodeward_api.names import CLOCK_SKEW_ANNOTATION, TROUBLE_ANNOTATION
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.text import printable
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.lease import DEADLINE, Annotations, Elector
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_SKEW_WORTH_A_WARNING = 10


@dataclass
class Health:
    clock: Clock
    cache: Cache
    elector: Elector
    changed: Signal
    dead_watch_after: float
    write_problems: Callable[[], Sequence[str]]
    live: bool = True
    _warned_of_skew: bool = False

    @property
    def read_problem(self) -> str:
        """Why this replica could not lead or serve the webhook. Empty if it could."""
        if self.cache.trusted:
            return ""
        return self.cache.problem or "the cluster is not yet read in full"

    @property
    def trouble(self) -> str:
        """How this replica is failing to act. Empty if it is not."""
        if self.cache.problem:
            return f"writing nothing, since {self.cache.problem}"
        if self.clock.monotonic() - self.elector.answered_at > DEADLINE:
            return self.elector.problem
        problems = self.write_problems() if self.elector.leading else ()
        return next(filter(None, problems), "")

    def lease_annotations(self) -> Annotations:
        """What `nodeward doctor` reads. Also logs a wrong clock, once."""
        skew = round(self.clock.skew())
        skewed = abs(skew) >= _SKEW_WORTH_A_WARNING
        if skewed and not self._warned_of_skew:
            log.warning(
                "this machine's clock is %d s %s the API server's, whose time is used instead; "
                "check the node's time synchronisation",
                abs(skew),
                "ahead of" if skew > 0 else "behind",
            )
        self._warned_of_skew = skewed
        return {
            TROUBLE_ANNOTATION: printable(self.trouble)[:MAX_MESSAGE] or None,
            CLOCK_SKEW_ANNOTATION: str(skew) if skewed else None,
        }

    async def run(self) -> None:
        """Fails liveness for a dead watch, which a restart may revive, but not in an outage."""

        def excused() -> bool:
            return self.cache.watching or bool(self.elector.problem)

        while True:
            await self.changed.until(lambda: not excused())
            self.live = await self.changed.until(excused, within=self.dead_watch_after)
            await self.changed.until(excused)
            self.live = True


@asynccontextmanager
async def serve_health(health: Health, host: str, port: int) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        return _verdict("" if health.live else "the API server answers, but a watch is dead")

    async def readyz(request: web.Request) -> web.Response:
        # The kubelet excludes writes. Each new leader would fail in the same way, so no rolling
        # update could finish.
        with_writes = request.query.get("exclude") != "writes"
        return _verdict(health.read_problem or (health.trouble if with_writes else ""))

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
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


def _verdict(problem: str) -> web.Response:
    return web.Response(status=503 if problem else 200, text=f"{printable(problem) or 'ok'}\n")
