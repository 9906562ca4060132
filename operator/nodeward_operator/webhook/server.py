"""kopf's webhook server. Every replica serves, with the certificate that is in the Secret."""

import asyncio
import logging
import tempfile
from pathlib import Path
from typing import Any

import kopf
from aiohttp import web

from nodeward_api.errors import NodewardError
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import ClosedError
from nodeward_operator.webhook.registration import Registration
from nodeward_operator.webhook.review import answer
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_REFRESH_EVERY = 5.0  # the operator has no right to watch the Secret


async def run_webhook(registration: Registration, changed: Signal, host: str, port: int) -> None:
    logging.getLogger("aiohttp.access").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        pem, written = Path(folder, "server.pem"), asyncio.Event()
        following = asyncio.create_task(_follow(registration, changed, pem, written))
        try:
            await asyncio.gather(following, _serve(registration.cache, pem, written, host, port))
        finally:
            following.cancel()


async def _follow(
    registration: Registration, changed: Signal, pem: Path, written: asyncio.Event
) -> None:
    """Keeps the certificate's file current. A failure costs only the injection, and is logged."""

    def inputs() -> object:
        return registration.cache.world.pools, registration.gate.open

    complaint, seen = "", inputs()

    def inputs_changed() -> bool:
        return inputs() != seen

    while True:
        seen = inputs()
        try:
            served = await registration.refresh()
            if served and not (pem.exists() and pem.read_bytes() == served):
                pem.write_bytes(served)
                written.set()
            complaint = ""
        except ClosedError:
            pass
        except NodewardError as error:
            if complaint != str(error):
                log.warning("toleration injection is not up to date: %s", error)
            complaint = str(error)
        await changed.until(inputs_changed, within=_REFRESH_EVERY)


async def _serve(cache: Cache, pem: Path, written: asyncio.Event, host: str, port: int) -> None:
    async def admit(request: Any, *, webhook: str | None = None, **_: Any) -> Any:
        try:
            return answer(request, cache.world.pools.get(webhook or ""))
        except (LookupError, TypeError, AttributeError):
            raise web.HTTPBadRequest(text="this is not the AdmissionReview of a pod\n") from None

    await written.wait()
    server = kopf.WebhookServer(
        addr=host, port=port, certfile=pem, pkeyfile=pem, file_check_interval=1
    )
    try:
        async for _ in server(admit):  # once more each time that the file changes
            log.info("serving the webhook on %s:%s", host, port)
    except OSError as error:
        raise NodewardError(
            f"cannot listen on {host}:{port} ({error.strerror}); pass another --webhook-listen"
        ) from error
