"""The operator process: runs the controller and its servers until it is told to stop."""

import asyncio
import gc
import logging
import signal
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import uvloop
from prometheus_client import REGISTRY

from nodeward_api.cluster import Cluster
from nodeward_api.connection import connect
from nodeward_api.connection.kubeconfig import Target
from nodeward_api.names import POOLS_PATH, REPORTS_PATH
from nodeward_api.retry import retrying
from nodeward_operator.cache.pool_informer import watch_with_kopf
from nodeward_operator.controller import Controller, OperatorOptions
from nodeward_operator.health import serve_health
from nodeward_operator.webhook.registration import Registration
from nodeward_operator.webhook.server import run_webhook

log = logging.getLogger(__name__)

_CALL_TIMEOUT = 15  # above an admission webhook's default of 10 s, so that its failure is heard


def run_operator(target: Target, options: OperatorOptions) -> None:
    logging.getLogger("kopf").setLevel(logging.CRITICAL)  # the cache reports an outage once
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # never shown
    # A full collection stops the world for as long as it takes to walk every cached node.
    gc.freeze()
    gc.set_threshold(10_000, 20, 20)
    uvloop.run(_lead_or_stand_by(target, options))


async def _lead_or_stand_by(target: Target, options: OperatorOptions) -> None:
    asyncio.get_running_loop().set_exception_handler(log_loop_error)
    stop = asyncio.Event()

    def claim_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with connect(target, agent="nodeward-operator", timeout=_CALL_TIMEOUT) as cluster:
        for path in (POOLS_PATH, REPORTS_PATH):  # a wrong set-up ends here, in one line
            await retrying()(cluster.get, path, limit="1")
        pool_watcher = partial(watch_with_kopf, cluster, claim_signals)
        controller = Controller(cluster, cluster.clock, pool_watcher, options)
        REGISTRY.register(controller.gauges)
        claim_signals()
        async with AsyncExitStack() as stack:
            if options.listen:  # first, so that a port in use stops it before it leads or writes
                await stack.enter_async_context(serve_health(controller.health, *options.listen))
            stack.push_async_callback(controller.elector.resign)
            await controller.elector.campaign(controller.health.lease_annotations())
            await _serve(cluster, controller, options, stop)


def log_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Keeps a connection's own errors out of the log, since its request fails and says why.

    uvloop reports one with a traceback when a request is cancelled during the TLS handshake.
    """
    if "transport" in context:
        log.debug("%s: %r", context["message"], context.get("exception"))
    else:
        loop.default_exception_handler(context)


async def _serve(
    cluster: Cluster, controller: Controller, options: OperatorOptions, stop: asyncio.Event
) -> None:
    loops = [stop.wait(), *controller.loops()]
    if options.webhook_listen:
        registration = Registration(cluster, controller.cache, controller.gate, options.webhook_url)
        loops.append(run_webhook(registration, controller.changed, *options.webhook_listen))
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()  # a loop ends only by a fault of ours, and then so does the process
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
