"""kopf's webhook server. Every replica serves, with the certificate that is in the Secret."""

import asyncio
import logging
import tempfile
import time
from pathlib import Path
from typing import Any

import kopf
from aiohttp import web

from nodeward_api.errors import NodewardError
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import ClosedError
from nodeward_operator.webhook.registration import Registration
from nodeward_operator.webhook.review import answer

log = logging.getLogger(__name__)

_REFRESH_EVERY = 5.0


async def run_webhook(cache: Cache, registration: Registration, host: str, port: int) -> None:
    logging.getLogger("aiohttp.access").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        pem = Path(folder, "server.pem")
        following = asyncio.create_task(_follow(cache, registration, pem))
        try:
            await asyncio.gather(following, _serve(cache, pem, host, port))
        finally:
            following.cancel()


async def _follow(cache: Cache, registration: Registration, pem: Path) -> None:
    """A fault here costs only the injection, so it is logged once and tried again."""
    complaint = ""
    while True:
        seen = (cache.world.pools, registration.gate.open)
        try:
            served = await registration.refresh()
            if served and not (pem.exists() and pem.read_bytes() == served):
                pem.write_bytes(served)
            complaint = ""
        except ClosedError:
            pass
        except NodewardError as error:
            if complaint != str(error):
                log.warning("toleration injection is not up to date: %s", error)
            complaint = str(error)
        due = time.monotonic() + _REFRESH_EVERY
        while time.monotonic() < due and seen == (cache.world.pools, registration.gate.open):
            await asyncio.sleep(0.25)


async def _serve(cache: Cache, pem: Path, host: str, port: int) -> None:
    async def admit(request: Any, *, webhook: str | None = None, **_: Any) -> Any:
        try:
            return answer(request, cache.world.pools.get(webhook or ""))
        except (LookupError, TypeError, AttributeError):
            raise web.HTTPBadRequest(text="this is not the AdmissionReview of a pod\n") from None

    while not pem.exists():
        await asyncio.sleep(0.1)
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
