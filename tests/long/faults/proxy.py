"""A proxy in front of the real API server that loses, refuses and stalls requests."""

import asyncio
import inspect
import ssl
from collections import Counter
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from nodeward_cli.sandbox.processes import free_ports

_PASSED_ON = ("Authorization", "Accept", "Content-Type", "User-Agent")


class Proxy:
    """`choose(request)` names each request's fault: a status, silent, lost, cut, or None."""

    def __init__(self, sandbox):
        self.choose = lambda request: None
        self.delay = lambda request: asyncio.sleep(0)
        self.seen = Counter()
        self._sandbox = sandbox
        self._streams = {}  # the path of each open watch
        self._stalled = set()
        [self._port] = free_ports(1)

    def stall_watches(self, kind):
        """Those that are open stay open, and deliver nothing more."""
        self._stalled |= {t for t, path in list(self._streams.items()) if path.endswith(kind)}

    def cut_watches(self):
        for transport in list(self._streams):
            transport.abort()

    def kubeconfig(self, name, user):
        path = self._sandbox.folder.state / name
        return self._sandbox.plane.write_kubeconfig(path, user, self._port)

    @asynccontextmanager
    async def serving(self):
        authority = self._sandbox.folder.state / "certificates" / "apiserver.crt"
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # no client sends a token without it
        tls.load_cert_chain(authority, authority.with_suffix(".key"))
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=authority)),
            timeout=aiohttp.ClientTimeout(),
        ) as self._session:
            server = web.Server(self._handle, handler_cancellation=True)
            runner = web.ServerRunner(server, shutdown_timeout=0.1)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", self._port, ssl_context=tls).start()
            try:
                yield self
            finally:
                await runner.cleanup()

    async def _handle(self, request):
        fault, transport = self.choose(request), request.transport
        if inspect.isawaitable(fault):
            fault = await fault
        self.seen[fault] += 1
        await self.delay(request)
        if isinstance(fault, int):
            body = {"kind": "Status", "code": fault, "message": "injected"}
            return web.json_response(body, status=fault, headers={"Retry-After": "1"})
        if fault == "silent":
            await asyncio.Event().wait()
        if fault != "cut":
            with suppress(aiohttp.ClientError, OSError):
                response = await self._forward(request, answer=fault != "lost")
                if response is not None:
                    return response
        transport.abort()
        return web.Response()

    async def _forward(self, request, *, answer):
        async with self._session.request(
            request.method,
            f"https://127.0.0.1:{self._sandbox.plane.port}{request.raw_path}",
            headers={key: request.headers[key] for key in _PASSED_ON if key in request.headers},
            data=await request.read() or None,
        ) as upstream:
            self.seen[upstream.status] += upstream.status == 410
            if not answer:
                self.seen["forwarded and lost"] += 1
                return None
            kind = {"Content-Type": upstream.headers["Content-Type"]}
            response = web.StreamResponse(status=upstream.status, headers=kind)
            await response.prepare(request)
            transport = request.transport
            if "watch" in request.query:
                self._streams[transport] = request.path
            try:
                async for chunk in upstream.content.iter_any():
                    self.seen[410] += b'"code":410' in chunk
                    if transport in self._stalled:
                        await asyncio.Event().wait()
                    await response.write(chunk)
            finally:
                self._streams.pop(transport, None)
            return response
