"""Serves the page on loopback, and refuses requests from any other site."""

import asyncio
import hashlib
import os
import re
import socket
from collections.abc import Callable
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_cli.commands.dashboard.board import Board
from nodeward_cli.commands.dashboard.mirror import Mirror
from nodeward_cli.terminal.output import json_text

MOST_BYTES = 1 << 20

# Any port, so that `ssh -L` works. A name that an outsider's DNS points here is not among them.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def serve(cluster: Cluster, port: int, announce: Callable[[str], None]) -> None:
    with _listen(port) as listener:
        mirror = Mirror(cluster)
        await mirror.fill()
        runner = web.AppRunner(_application(Board(mirror)), access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            announce(f"http://127.0.0.1:{listener.getsockname()[1]}/")
            await mirror.follow()
        finally:
            await asyncio.shield(runner.cleanup())


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise NodewardError(
            f"cannot listen on 127.0.0.1:{port} ({os.strerror(error.errno or 0)}); "
            "pass another --port, or --port 0 for any free one"
        ) from error


def _application(board: Board) -> web.Application:
    async def fleet(request: web.Request) -> web.Response:
        return _answer(request, await board.fleet())

    async def node(request: web.Request) -> web.Response:
        return _answer(request, await board.node(request.match_info["name"]))

    async def pending(request: web.Request) -> web.Response:
        return _answer(request, await board.pending())

    async def history(request: web.Request) -> web.Response:
        return _answer(request, await board.history())

    async def plan(request: web.Request) -> web.Response:
        text = (await request.read()).decode("utf-8-sig", "replace")
        return _answer(request, await board.plan(text, request.query.getall("delete", [])))

    async def secure(_request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    application = web.Application(middlewares=[_guard], client_max_size=MOST_BYTES)
    application.on_response_prepare.append(secure)
    application.add_routes(
        [
            web.get("/api/fleet", fleet),
            web.get("/api/nodes/{name:[a-z0-9][-a-z0-9.]*}", node),
            web.get("/api/pending", pending),
            web.get("/api/history", history),
            web.post("/api/plan", plan),
            *(
                _file(each.name, each.read_bytes())
                for each in (files(__package__) / "static").iterdir()
                if each.name.endswith(tuple(_TYPES))
            ),
        ]
    )
    return application


def _file(name: str, content: bytes) -> web.RouteDef:
    async def send(_request: web.Request) -> web.Response:
        kind = _TYPES[name[name.rindex(".") :]]
        return web.Response(body=content, content_type=kind, charset="utf-8")

    return web.get("/" if name == "index.html" else f"/{name}", send)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        return _refusal(403, "the dashboard answers only at 127.0.0.1 and localhost")
    foreign = request.headers.get("Origin", f"http://{host}") != f"http://{host}"
    embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if foreign or (embedded and request.path != "/"):
        return _refusal(403, "only the dashboard's own page may ask")
    try:
        return await handler(request)
    except web.HTTPRequestEntityTooLarge:
        return _refusal(413, 'the text is over 1 MiB; use "nodeward plan -f FILE"')
    except NodewardError as error:
        return _refusal(422, str(error))


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def _answer(request: web.Request, data: object) -> web.Response:
    """Sends `data` as JSON, or 304 if the page already has it, so that it is not drawn again."""
    text = json_text(data)
    tag = f'"{hashlib.sha256(text.encode()).hexdigest()[:24]}"'
    if request.headers.get("If-None-Match") == tag:
        return web.Response(status=304, headers={"ETag": tag})
    return web.json_response(text=text, headers={"ETag": tag})
