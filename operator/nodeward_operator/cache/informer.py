"""Keeps a store equal to the API server: a paged list, then a watch from its version."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

import msgspec

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import JSON, METADATA, METADATA_LIST, Cluster, Decode, Json, WatchEvent
from nodeward_api.errors import NodewardError
from nodeward_operator.cache.shapes import MetadataShape
from nodeward_operator.cache.store import Store, identify
from nodeward_operator.work.backoff import Backoff

T = TypeVar("T")

WATCH_SECONDS = 20  # each watch is renewed this often, so a silent connection cannot hide
_CHECK_VERSION_EVERY = 60.0
_ASK_FOR_AN_ABSENT_KIND_EVERY = 300.0
_ASK_AGAIN_SOON = 10.0  # for a kind that is forbidden, or whose CRD is not served yet
_PAGE_SIZE = "100"  # a decoded page sets the operator's peak of memory


class _Page(TypedDict, Generic[T]):
    metadata: Json
    items: list[T] | None


class _Identity(TypedDict):
    name: NotRequired[str]  # a bookmark has none
    namespace: NotRequired[str]
    resourceVersion: str


class _Identified(TypedDict):
    metadata: _Identity


_decode_identity = msgspec.json.Decoder(_Identified).decode


def _nothing() -> None:
    pass


class Informer(Generic[T]):
    """Fills one store, and says whether it can be trusted.

    `shape` names the fields to decode. `on_state` is called when `current` or `problem` changes.
    `on_gap` is called after a list that made up for events which no watch could deliver. An
    `optional` kind counts as current while it is not served, or is `forbidden`. One that is not
    `installed` makes no request until `set_installed` says so.
    """

    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        store: Store[T],
        *,
        shape: Any = Json,
        optional: bool = False,
        installed: bool = True,
        on_state: Callable[[], None] = _nothing,
        on_gap: Callable[[], None] = _nothing,
    ) -> None:
        self.store = store
        self.current = not installed  # it is listed in full, and changes are arriving
        self.problem = ""  # why not, once a request has failed
        self.forbidden = ""  # the API server's refusal of an optional kind
        self.listed_at = -inf  # when the last complete list began, on the monotonic clock
        self.decode: Decode = msgspec.json.Decoder(shape).decode
        self._decode_page: Decode = msgspec.json.Decoder(_Page[shape]).decode
        self._cluster, self._clock = cluster, clock
        self._metadata_only = shape is MetadataShape
        self._optional = optional
        self._installed = asyncio.Event()
        self._ask_again = _ASK_FOR_AN_ABSENT_KIND_EVERY if installed else _ASK_AGAIN_SOON
        if installed:
            self._installed.set()
        self._on_state, self._on_gap = on_state, on_gap
        self._version = 0  # where the next watch starts; 0 while a list is needed
        self._went_back = False
        self._checked_at = -inf  # when the API server was last known to have that version
        self._one_list = asyncio.Lock()
        self._held: dict[str, list[WatchEvent]] = {}

    def set_installed(self, installed: bool) -> None:
        if not installed:
            self._installed.clear()
            self._set_state(current=True)
        elif not self._installed.is_set():
            self._installed.set()
            self._set_state(current=False)

    async def run(self) -> None:
        backoff = Backoff(0.5, 5.0)
        while True:
            if not self._installed.is_set():
                self._version = 0
                self._set_state(current=True)
                await self._installed.wait()
            try:
                await self._follow()
                backoff.failures = 0
            except NodewardError as error:
                answer = error if isinstance(error, ApiError) else None
                if answer and answer.status in (403, 404) and self._optional:
                    self._version, absent = 0, answer.status == 404
                    self._set_state(current=True, forbidden="" if absent else str(error))
                    await asyncio.sleep(self._ask_again if absent else _ASK_AGAIN_SOON)
                    continue
                if answer and answer.status == 410:  # the version is too old to watch from
                    self._version = 0
                    self._set_state(current=False, problem=self.problem)
                else:
                    self._set_state(current=False, problem=str(error))
                wait = answer.retry_after if answer else 0.0
                await asyncio.sleep(backoff.fail(self._clock.monotonic(), at_least=wait))

    async def relist(self, **query: str) -> int:
        """Replaces the store's content, so no deletion is missed. Returns the list's version."""
        query["limit"] = _PAGE_SIZE
        async with self._one_list:
            began, version = self._clock.monotonic(), 0
            accept = METADATA_LIST if self._metadata_only else JSON
            with self.store.replacing() as take_page:
                async for page in self._cluster.pages(
                    self.store.path, accept=accept, decode=self._decode_page, **query
                ):
                    version = int(page["metadata"]["resourceVersion"])
                    take_page(page)
            self.listed_at = began
            return version

    async def start(self, *, cached: bool = False) -> None:
        """Makes the list that the watch will start from. A `cached` one is fast, in one page."""
        if self._went_back:
            self._went_back = False
            self.store.forget_versions()
        self._version = await (self.relist(resourceVersion="0") if cached else self.relist())
        self._on_gap()

    async def refresh(self, key: str) -> bool:
        """Reads one object from the API server into the store. False if the two still differ."""
        before = self.store.version(key)
        body = await self._cluster.find(f"{self.store.path}/{key.rpartition('/')[2]}")
        if body is None:
            return self.store.version(key) is None
        if before is not None and identify(body)[1] < before:
            self._start_over()
            return False
        self.store.observe(body)
        return self.store.version(key) is not None

    @contextmanager
    def holding_events(self, key: str) -> Iterator[None]:
        """Holds back an object's events during a write to it, so that its echo is never decoded."""
        self._held[key] = []
        try:
            yield
        finally:
            for event in self._held.pop(key):
                self._take(event)

    async def _follow(self) -> None:
        checked_at, self._checked_at = self._checked_at, -inf  # a broken watch calls for a check
        if not self._version or self._clock.monotonic() - checked_at > _CHECK_VERSION_EVERY:
            if self._version and await self._server_is_behind(self._version):
                self._start_over()
            checked_at = self._clock.monotonic()
        if self._went_back or not self._version:
            await self.start()
        query = {"resourceVersion": str(self._version), "allowWatchBookmarks": "true"}
        accept = METADATA if self._metadata_only else JSON
        began = self._clock.monotonic()
        async with self._cluster.watching(
            self.store.path, seconds=WATCH_SECONDS, query=query, accept=accept
        ) as events:
            self._set_state(current=not self._went_back)
            async for event in events:
                self._version = self._take(event)
        if self._clock.monotonic() - began > WATCH_SECONDS - 1:
            self._checked_at = checked_at

    async def _server_is_behind(self, version: int) -> bool:
        """True after an etcd restore. A watch from a future version would just stay silent."""
        page = await self._cluster.get(self.store.path, accept=METADATA_LIST, limit="1")
        return int(page["metadata"]["resourceVersion"]) < version

    def _start_over(self) -> None:
        self._went_back = True
        self._set_state(current=False, problem="resourceVersions went back, as after a restore")

    def _take(self, event: WatchEvent) -> int:
        """Passes an event on to the store. Returns its version."""
        identity: Any = _decode_identity(event.object)
        if event.type == "BOOKMARK":
            return int(identity["metadata"]["resourceVersion"])
        key, version = identify(identity)
        if key in self._held:
            self._held[key].append(event)
        elif self.store.is_news(key, version):
            self.store.update(self.decode(event.object), deleted=event.type == "DELETED")
        return version

    def _set_state(self, *, current: bool, problem: str = "", forbidden: str = "") -> None:
        if (current, problem, forbidden) != (self.current, self.problem, self.forbidden):
            self.current, self.problem, self.forbidden = current, problem, forbidden
            self._on_state()
