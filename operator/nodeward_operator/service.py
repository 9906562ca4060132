"""The operator process: builds the parts and runs them until it is told to stop."""

import asyncio
import gc
import logging
import signal
from contextlib import AsyncExitStack
from dataclasses import dataclass

import uvloop
from prometheus_client import REGISTRY

from nodeward_api.cluster import Cluster
from nodeward_api.connection import Target, connect
from nodeward_api.names import POOLS_PATH, REPORTS_PATH
from nodeward_api.retry import retrying
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.health import Liveness, serve_health
from nodeward_operator.leader.gate import Gate
from nodeward_operator.leader.lease import Elector
from nodeward_operator.metrics.gauges import Gauges
from nodeward_operator.policy.ledger import Ledger
from nodeward_operator.reconcile.reconciler import Reconciler
from nodeward_operator.status.events import Events
from nodeward_operator.status.pools import Statuses
from nodeward_operator.webhook.registration import Registration
from nodeward_operator.webhook.server import run_webhook
from nodeward_operator.work.queue import WorkQueue

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Settings:
    max_writes: int
    deletion_grace: float
    dead_watch_after: float
    listen: tuple[str, int] | None
    node_condition: bool
    webhook_listen: tuple[str, int] | None
    webhook_url: str | None


def run_operator(target: Target, settings: Settings) -> None:
    # A full collection stops the world for as long as it takes to walk every cached node.
    gc.freeze()
    gc.set_threshold(10_000, 20, 20)
    uvloop.run(_lead_or_stand_by(target, settings))


async def _lead_or_stand_by(target: Target, settings: Settings) -> None:
    logging.getLogger("kopf").setLevel(logging.CRITICAL)  # `watches` says it once, not each second
    async with connect(target, agent="nodeward-operator", timeout=10) as cluster:
        for path in (POOLS_PATH, REPORTS_PATH):  # a wrong set-up ends here, in one line
            await retrying()(cluster.get, path, limit="1")
        elector = Elector(cluster)
        await elector.campaign()
        try:
            await _serve(cluster, elector, settings)
        finally:
            await elector.resign()


async def _serve(cluster: Cluster, elector: Elector, settings: Settings) -> None:
    queue, ledger = WorkQueue(), Ledger()
    cache = Cache(cluster, queue)
    gate = Gate(elector, cache, settings.max_writes)
    events = Events(cluster, gate, queue)
    statuses = Statuses(cluster, cache, gate, queue, ledger, events)
    deletions = Deletions(cluster, cache, gate, settings.deletion_grace)
    reconciler = Reconciler(
        cluster, cache, gate, queue, ledger, statuses, events, deletions, settings.node_condition
    )
    REGISTRY.register(Gauges(cache, elector, queue, statuses))
    liveness = Liveness(cache, elector, settings.dead_watch_after)
    stop = asyncio.Event()

    def claim_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)

    claim_signals()
    loops = [
        stop.wait(),
        elector.run(),
        cache.watches.run(after_start=claim_signals),  # kopf takes them each time it starts
        events.run(),
        statuses.run(),
        deletions.run(),
        liveness.run(),
        reconciler.wake_the_waiting(),
        *(reconciler.work() for _ in range(settings.max_writes)),
    ]
    if settings.webhook_listen:
        registration = Registration(cluster, cache, gate, settings.webhook_url)
        loops.append(run_webhook(cache, registration, *settings.webhook_listen))
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        async with AsyncExitStack() as stack:
            if settings.listen:
                await stack.enter_async_context(
                    serve_health(*settings.listen, live=liveness.live, ready=lambda: cache.trusted)
                )
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()  # a loop ends only by a fault of ours, and then so does the process
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
