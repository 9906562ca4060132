"""An API server in memory, on an event loop whose time passes only when all else waits.

It has what the operator's logic rests on: versions, merge patches, paged lists, and watches that
accept any version which is not compacted. tests/cluster checks the same cases on a real one.
"""

import asyncio
import copy
import json
import selectors
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import msgspec

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, WatchEvent, decode_json
from nodeward_api.names import PODS_PATH
from nodeward_api.units import format_time

EPOCH = 1_800_000_000
POD = "/api/v1/namespaces/default/pods/"  # these are kept under PODS_PATH


class _SkippingSelector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and nothing is due"
        self.now += timeout + 1e-6
        return []


class SteppedLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer instead of sleeping until it."""

    def __init__(self):
        self._skipping = _SkippingSelector()
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now


class SteppedClock:
    def __init__(self, loop):
        self.monotonic = loop.time
        self.ahead = 0.0

    def now(self):
        return EPOCH + self.monotonic()

    def skew(self):
        return self.ahead


@dataclass
class Request:
    at: float
    method: str  # or WATCH
    path: str
    body: dict | None
    query: dict

    @property
    def name(self):
        return self.path.removesuffix("/eviction").removesuffix("/status").rpartition("/")[2]


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        result[key] = merged(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


class SimulatedServer(Cluster):
    """`intercept(request)` may raise, and `delay(request)` gives the seconds until it does.

    `admit(kind, body)` is a mutating webhook for updates.
    """

    def __init__(self, clock):
        self.clock = clock
        self.objects = defaultdict(dict)  # by the path of the kind, then by name
        self.requests = []
        self.intercept = lambda request: None
        self.admit = lambda kind, body: body
        self.delay = lambda request: 0.002
        self.stalled = set()  # kinds whose watches deliver nothing
        self._version, self._oldest = 100, 0
        self._history, self._watches = [], []

    # What a test does

    def put(self, kind, body):
        self._version += 1
        name = body["metadata"]["name"]
        made = {"uid": f"uid-{name}", "creationTimestamp": format_time(EPOCH), "generation": 1}
        metadata = made | body["metadata"] | {"resourceVersion": str(self._version)}
        self.objects[kind][name] = stored = {**body, "metadata": metadata}
        self._announce(kind, "MODIFIED", stored)
        return stored

    def edit(self, kind, name, **patch):
        return self.put(kind, merged(self.objects[kind][name], patch))

    def remove(self, kind, name):
        self._version += 1
        version = {"metadata": {"resourceVersion": str(self._version)}}
        self._announce(kind, "DELETED", merged(self.objects[kind].pop(name), version))

    def cut_watches(self):
        for _, events in self._watches:
            events.put_nowait(None)

    def compact(self):
        self._version += 1
        self._oldest = self._version

    def backup(self):
        return copy.deepcopy((self.objects, self._version, self._history))

    def restore(self, backup):
        self.objects, self._version, self._history = backup
        self.cut_watches()

    def sent(self, method, prefix, since=0):
        return [
            each
            for each in self.requests
            if each.method == method and each.path.startswith(prefix) and each.at >= since
        ]

    # What the operator calls

    async def call(self, method, path, body=None, *, query=None, decode=decode_json, **_):
        request = await self._receive(method, path, body, query)
        return decode(json.dumps(self._answer(request)).encode())

    @asynccontextmanager
    async def watching(self, path, *, seconds, query, **_):
        await self._receive("WATCH", path, None, query)
        start, events = int(query["resourceVersion"]), asyncio.Queue()
        if start < self._oldest:
            raise ApiError(410, "too old resource version")
        for kind, version, event in self._history:
            if kind == path and version > start:
                events.put_nowait((version, event))

        async def stream():
            while item := await events.get():
                if item[0] > start and path not in self.stalled:
                    yield item[1]

        watch = (path, events)
        self._watches.append(watch)
        ending = asyncio.get_running_loop().call_later(seconds, events.put_nowait, None)
        try:
            yield stream()
        finally:
            ending.cancel()
            self._watches.remove(watch)

    async def watch_pools(self, store):
        """As kopf does: it never gives up, and never reports what a gap has hidden."""
        while True:
            query = {"resourceVersion": str(self._version)}
            with suppress(ApiError):
                async with self.watching(store.path, seconds=3600, query=query) as events:
                    async for event in events:
                        store.update(
                            json.loads(bytes(event.object)), deleted=event.type == "DELETED"
                        )
            await asyncio.sleep(1)

    async def _receive(self, method, path, body, query):
        request = Request(self.clock.monotonic(), method, path, body, dict(query or {}))
        self.requests.append(request)
        await asyncio.sleep(self.delay(request))
        self.intercept(request)
        return request

    def _answer(self, request):
        path, name = request.path, request.name
        if path.startswith(POD) and request.method in ("POST", "DELETE"):
            return self._remove(PODS_PATH, request)
        if request.method == "DELETE":
            return self._remove(path.rpartition("/")[0], request)
        if "limit" in request.query:
            return self._page(path, request.query)
        if request.method == "POST":
            if request.body["metadata"]["name"] in self.objects[path]:
                raise ApiError(409, "already exists")
            made = {"creationTimestamp": format_time(self.clock.now())}
            if "/namespaces/" in path:
                made["namespace"] = path.split("/")[-2]
            return self.put(path, merged(request.body, {"metadata": made}))
        kind = path.removesuffix("/status").rpartition("/")[0]
        kind = PODS_PATH if path.startswith(POD) else kind
        if (stored := self.objects[kind].get(name)) is None:
            raise ApiError(404, "not found")
        return stored if request.method == "GET" else self._write(kind, stored, request)

    def _remove(self, kind, request):
        if request.name not in self.objects[kind]:
            raise ApiError(404, "not found")
        if "dryRun" not in request.query:
            self.remove(kind, request.name)
        return {}

    def _write(self, kind, stored, request):
        version = stored["metadata"]["resourceVersion"]
        if request.body.get("metadata", {}).get("resourceVersion", version) != version:
            raise ApiError(409, "the object has been modified")
        body = request.body if request.method == "PUT" else merged(stored, request.body)
        body = self.admit(kind, body)
        return body if "dryRun" in request.query or body == stored else self.put(kind, body)

    def _page(self, kind, query):
        node = query.get("fieldSelector", "").removeprefix("spec.nodeName=")
        items = [
            each
            for each in self.objects[kind].values()
            if not node or each["spec"]["nodeName"] == node
        ]
        start = int(query.get("continue", 0))
        end = start + int(query["limit"])
        more = {"continue": str(end)} if end < len(items) else {}
        return {
            "metadata": {"resourceVersion": str(self._version), **more},
            "items": items[start:end],
        }

    def _announce(self, kind, change, body):
        event = WatchEvent(change, msgspec.Raw(json.dumps(body)))
        self._history.append((kind, self._version, event))
        for path, events in self._watches:
            if path == kind:
                events.put_nowait((self._version, event))
