"""Plain JSON calls to the API server, through the Kubernetes client.

The client brings kubeconfig, credentials and TLS. Its generated models are left out: they cost
four times the CPU of plain JSON, and 20 MiB in every agent.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypedDict

import aiohttp
import msgspec
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from nodeward_api.api_errors import ApiError, NotInstalledError, UnreachableError
from nodeward_api.clock import ServerClock
from nodeward_api.names import GROUP
from nodeward_api.retry import is_overload, is_transient, retrying

Json = dict[str, Any]
Decode = Callable[[bytes], Any]

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_PAGE_SIZE = 250
_MAX_RETRY_AFTER = 60.0


class WatchEvent(msgspec.Struct):
    """One event of a watch. Its object is not decoded yet, since many are never read."""

    type: str
    object: msgspec.Raw


class _RawPage(TypedDict):
    metadata: Json
    items: list[msgspec.Raw] | None


_decode_raw: Decode = msgspec.json.Decoder(_RawPage).decode
decode_json: Decode = msgspec.json.Decoder(Json).decode
_decode_event = msgspec.json.Decoder(WatchEvent).decode


class Cluster:
    """A client whose calls have a deadline. Only lists retry; see `nodeward_api.retry`."""

    def __init__(self, client: ApiClient, *, timeout: float) -> None:
        self.clock = ServerClock()
        self._client = client
        self._timeout = aiohttp.ClientTimeout(total=timeout, sock_connect=min(timeout, 5))

    @property
    def configuration(self) -> Configuration:
        configuration: Configuration = self._client.configuration
        return configuration

    def session(self) -> aiohttp.ClientSession:
        """For a library that makes its own requests: the same TLS, and always the newest token."""
        configuration = self.configuration
        options = configuration.client_session_kwargs or {}

        async def authorise(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            if token := await configuration.get_api_key_with_prefix("BearerToken"):
                request.headers["Authorization"] = token
            request.server_hostname = configuration.tls_server_name
            return await send(request)

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._client.rest_client.ssl_context),
            headers=options.get("headers", self._client.default_headers),
            middlewares=(authorise, *options.get("middlewares", ())),
            proxy=configuration.proxy,
        )

    async def get(self, path: str, *, accept: str = JSON, **query: str) -> Json:
        return await self.call("GET", path, accept=accept, query=query)

    async def find(self, path: str) -> Json | None:
        """The object, or None where the API server says that it does not exist."""
        try:
            return await self.get(path)
        except ApiError as error:
            if error.status == 404 and not isinstance(error, NotInstalledError):
                return None
            raise

    async def is_ready(self) -> bool:
        with self._reaching():
            response = await self._send("GET", "/readyz", None, {}, {}, self._timeout)
            return await response.read() == b"ok"

    async def pages(
        self, path: str, *, accept: str = JSON, decode: Decode = decode_json, **query: str
    ) -> AsyncIterator[Json]:
        """Lists page by page, and asks again for a page that fails, after any Retry-After.

        The first page is retried only for a busy server, so an unreachable one is reported at
        once. Each page is emptied before the next is fetched, so only one is ever in memory.
        """
        query.setdefault("limit", str(_PAGE_SIZE))
        while True:
            retry = retrying(when=is_transient if "continue" in query else is_overload)
            page: Json = await retry(
                self.call, "GET", path, accept=accept, query=query, decode=decode
            )
            token = page["metadata"].get("continue")
            yield page
            page.clear()
            if not token:
                return
            query["continue"] = token

    async def items(self, path: str, **query: str) -> AsyncIterator[Json]:
        async for page in self.pages(path, decode=decode_json, **query):
            for item in page["items"]:
                yield item

    async def items_with(self, path: str, text: str, *, accept: str = JSON) -> list[Json]:
        """The objects whose JSON holds `text`; no other is decoded.

        They come from the API server's cache, which lags by a moment and is five times faster.
        """
        wanted, found = text.encode(), list[Json]()
        async for page in self.pages(path, accept=accept, decode=_decode_raw, resourceVersion="0"):
            found += (decode_json(raw) for raw in map(bytes, page["items"] or ()) if wanted in raw)
        return found

    async def create(self, path: str, body: Json) -> Json:
        return await self.call("POST", path, body)

    async def replace(self, path: str, body: Json) -> Json:
        return await self.call("PUT", path, body)

    async def merge(self, path: str, patch: Json) -> Json:
        return await self.call("PATCH", path, patch, content_type=MERGE_PATCH)

    async def apply(self, path: str, body: Json) -> Json:
        """Server-side apply: create the object, or set these fields on it."""
        query = {"fieldManager": "nodeward", "force": "true"}
        return await self.call("PATCH", path, body, content_type=APPLY_PATCH, query=query)

    async def delete(self, path: str, options: Json | None = None) -> bool:
        """False where there was nothing to delete."""
        try:
            await self.call("DELETE", path, options)
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        return True

    async def call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        content_type: str = JSON,
        accept: str = JSON,
        query: Mapping[str, str] | None = None,
        decode: Decode = decode_json,
    ) -> Json:
        headers = {"Content-Type": content_type, "Accept": accept}
        with self._reaching():
            response = await self._send(method, path, body, headers, query or {}, self._timeout)
            answer: Json = decode(await response.read())
        return answer

    async def watch(self, path: str, *, seconds: int = 300, **query: str) -> AsyncIterator[Json]:
        """The events of one watch, which ends after `seconds`. A 410 is an ApiError."""
        async with self.watching(path, seconds=seconds, query=query) as events:
            async for event in events:
                yield {"type": event.type, "object": msgspec.json.decode(event.object)}

    @asynccontextmanager
    async def watching(
        self, path: str, *, seconds: int, query: Mapping[str, str], accept: str = JSON
    ) -> AsyncIterator[AsyncIterator[WatchEvent]]:
        """Like `watch`, but entered once the server has accepted the watch."""
        query = {**query, "watch": "true", "timeoutSeconds": str(seconds)}
        timeout = aiohttp.ClientTimeout(total=seconds + 10, sock_connect=5)
        headers = {"Accept": accept}
        with self._reaching():
            async with await self._send("GET", path, None, headers, query, timeout) as response:
                yield _events(response.content)

    async def _send(
        self,
        method: str,
        path: str,
        body: Json | None,
        headers: dict[str, str],
        query: Mapping[str, str],
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        _, url, headers, _, _ = await self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params=headers,
            auth_settings=["BearerToken"],
        )
        sent = self.clock.monotonic()
        answer = await self._client.call_api(method, url, headers, body, _request_timeout=timeout)
        response: aiohttp.ClientResponse = answer.response
        date = response.headers.get("Date", "")
        self.clock.observe(date, sent=sent, received=self.clock.monotonic())
        if response.status >= 300:
            raise _error(path, response, await response.read())
        return response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            cause = str(getattr(error, "os_error", error)) or "no answer in time"
            raise UnreachableError(
                f"cannot reach the cluster at {self.configuration.host} ({cause}); "
                "check that it is up, and check --kubeconfig and --context"
            ) from error
        except msgspec.DecodeError:
            raise UnreachableError(
                f"{self.configuration.host} does not answer like a Kubernetes API server; "
                "check --kubeconfig and --context"
            ) from None


async def _events(stream: aiohttp.StreamReader) -> AsyncIterator[WatchEvent]:
    unfinished = b""
    async for chunk in stream.iter_any():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            event = _decode_event(line)
            if event.type == "ERROR":
                status = msgspec.json.decode(event.object)
                raise ApiError(status["code"], status["message"])
            yield event


def _error(path: str, response: aiohttp.ClientResponse, raw: bytes) -> ApiError:
    status = response.status
    try:
        body = decode_json(raw)
        details = body.get("details") or {}
        message = str(body["message"])
        if status == 429:  # only the causes name the PodDisruptionBudget that refused an eviction
            message = " ".join([message, *(c["message"] for c in details.get("causes", ()))])
    except (msgspec.DecodeError, KeyError, TypeError, AttributeError):
        message, details = f"the API server answered {status} {response.reason} for {path}", {}
    if status == 404 and not details.get("name") and path.startswith(f"/apis/{GROUP}/"):
        return NotInstalledError(
            status, 'nodeward\'s CRDs are missing from this cluster; run "nodeward install"'
        )
    if status == 401:
        message = "the cluster rejected these credentials; log in again, or check --context"
    header = response.headers.get("Retry-After", "")
    retry_after = min(float(header), _MAX_RETRY_AFTER) if header.isdecimal() else 0.0
    return ApiError(status, message, retry_after=retry_after, details=details)
