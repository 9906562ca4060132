"""One kind of object, as slim values that follow the API server."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from nodeward_api.cluster import JSON, METADATA_LIST, Cluster, Json

log = logging.getLogger(__name__)

T = TypeVar("T")

_PAGE_SIZE = "100"  # a decoded page sets the operator's peak of memory


@dataclass(eq=False)
class Store(Generic[T]):
    path: str
    parse: Callable[[Json], T | None]
    on_change: Callable[[str, T | None, T | None], None]
    metadata_only: bool = False
    items: dict[str, T] = field(default_factory=dict)
    listed_at: float = 0.0  # when the last complete list began

    _versions: dict[str, int] = field(default_factory=dict)
    _floor: int = 0  # the last list's version, which covers every event up to it
    _during_list: dict[str, int] | None = None
    _listing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def is_news(self, body: Json) -> bool:
        key, version = _identify(body)
        return version > max(self._floor, self._versions.get(key, 0))

    def update(self, body: Json, *, deleted: bool = False) -> None:
        """A watch event. It may be older than a list or a write that has already been seen."""
        if not self.is_news(body):
            return
        key, version = _identify(body)
        if self._during_list is not None:
            self._during_list[key] = version
        self._put(key, version, None if deleted else body)

    def observe(self, body: Json) -> None:
        """The answer to a read or a write, which must not bring back what was deleted since."""
        if _identify(body)[0] in self._versions:
            self.update(body)

    def confirm(self, key: str, version: str, value: T) -> None:
        """The known result of our own write. Its echo then costs nothing, and wakes nobody."""
        if self._versions.get(key, int(version)) < int(version):
            if self._during_list is not None:
                self._during_list[key] = int(version)
            self._versions[key], self.items[key] = int(version), value

    async def is_current(self, cluster: Cluster, key: str) -> bool:
        """Asks the API server, for the few decisions that cannot be taken back."""
        body = await cluster.find(f"{self.path}/{key.rpartition('/')[2]}")
        return (_identify(body)[1] if body else None) == self._versions.get(key)

    async def relist(self, cluster: Cluster) -> str:
        """Replaces the content, so deletions in a gap are seen. Returns the list's version."""
        async with self._listing:
            began = time.time()
            self._during_list = newer = dict[str, int]()
            seen, listed = set(), 0
            accept = METADATA_LIST if self.metadata_only else JSON
            try:
                async for page in cluster.pages(self.path, accept=accept, limit=_PAGE_SIZE):
                    listed = int(page["metadata"]["resourceVersion"])
                    for body in page["items"] or ():
                        key, version = _identify(body)
                        seen.add(key)
                        if newer.get(key, 0) < version != self._versions.get(key):
                            self._put(key, version, body)
            finally:
                self._during_list = None
            for key in self._versions.keys() - seen:
                if newer.get(key, 0) <= listed:
                    self._put(key, listed, None)
            self._floor, self.listed_at = listed, began
            return str(listed)

    def _put(self, key: str, version: int, body: Json | None) -> None:
        old, new = self.items.pop(key, None), None
        if body is None:
            self._versions.pop(key, None)
        else:
            self._versions[key] = version
            try:
                new = self.parse(body)
            except Exception as error:  # one odd object must not hold up the others
                log.error("ignoring %s/%s, which cannot be read: %r", self.path, key, error)
        if new is not None:
            self.items[key] = new
        if new != old:
            self.on_change(key, old, new)


def _identify(body: Json) -> tuple[str, int]:
    metadata = body["metadata"]
    namespace = metadata.get("namespace")
    key = f"{namespace}/{metadata['name']}" if namespace else metadata["name"]
    return key, int(metadata["resourceVersion"])
