"""The client's paginator and clock, against a small HTTP server on loopback."""

import asyncio
import time
from email.utils import formatdate

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import ServerClock
from nodeward_api.cluster import Cluster


def served_by(handler, use):
    async def main():
        app = web.Application()
        app.router.add_get("/things", handler)
        async with Server(app, host="127.0.0.1") as server:
            configuration = Configuration(host=f"http://127.0.0.1:{server.port}")
            configuration.proxy = None
            configuration.client_session_kwargs = {"trust_env": False}
            async with ApiClient(configuration) as client:
                return await use(Cluster(client, timeout=30))

    return asyncio.run(main())


async def all_items(cluster):
    return [item async for item in cluster.items("/things")]


def test_page_that_meets_a_busy_server_is_asked_for_again_after_retry_after():
    asked = []

    async def handler(request):
        token = request.query.get("continue", "")
        asked.append((token, time.monotonic()))
        if len(asked) == 2:
            return web.Response(status=429, headers={"Retry-After": "1"})
        metadata = {} if token else {"continue": "second"}
        return web.json_response({"metadata": metadata, "items": [token or "first"]})

    assert served_by(handler, all_items) == ["first", "second"]
    assert [token for token, _ in asked] == ["", "second", "second"]
    assert asked[2][1] - asked[1][1] >= 1


def test_first_page_that_fails_is_reported_at_once():
    asked = []

    async def handler(request):
        asked.append(request)
        return web.Response(status=503)

    with pytest.raises(ApiError):
        served_by(handler, all_items)
    assert len(asked) == 1


@pytest.mark.parametrize("skew", [35, -1200])
def test_clock_follows_the_date_of_the_servers_answers(skew):
    async def handler(request):
        return web.json_response({}, headers={"Date": formatdate(time.time() - skew, usegmt=True)})

    async def measure(cluster):
        began = time.monotonic()
        await cluster.get("/things")
        return cluster.clock.skew(), time.monotonic() - began

    measured, took = served_by(handler, measure)
    assert abs(measured - skew) <= 1.1 + took


@pytest.mark.parametrize("date", ["", "yesterday", None], ids=["absent", "damaged", "agreeing"])
def test_clock_stays_at_this_machines_time_unless_an_answer_contradicts_it(date):
    clock, sent = ServerClock(), time.monotonic()
    date = formatdate(time.time(), usegmt=True) if date is None else date
    clock.observe(date, sent=sent, received=time.monotonic())
    assert abs(clock.skew()) < 0.5
