"""The objects of one kind, as slim values. It makes no request itself; see `informer`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from nodeward_api.cluster import Json

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(eq=False)
class Store(Generic[T]):
    """Keeps the newest version of each object, in whatever order lists, events and answers come."""

    path: str
    parse: Callable[[Json], T | None]  # None leaves the object out of `items`
    on_change: Callable[[str, T | None, T | None], None]
    items: dict[str, T] = field(default_factory=dict)

    _versions: dict[str, int] = field(default_factory=dict)
    _listed_version: int = 0  # the last list covers every event up to this
    _seen_during_list: dict[str, int] | None = None

    @property
    def listing(self) -> bool:
        return self._seen_during_list is not None

    def version(self, key: str) -> int | None:
        return self._versions.get(key)

    def is_news(self, key: str, version: int) -> bool:
        return version > self._listed_version and version > self._versions.get(key, 0)

    def update(self, body: Json, *, deleted: bool = False) -> None:
        """Takes a watch event, unless a list or a write has already shown something newer."""
        key, version = identify(body)
        if self.is_news(key, version):
            if self._seen_during_list is not None:
                self._seen_during_list[key] = version
            self._put(key, version, None if deleted else body)

    def observe(self, body: Json) -> None:
        """Takes the answer to a read or a write. It never brings back what was deleted since."""
        if identify(body)[0] in self._versions:
            self.update(body)

    def confirm(self, key: str, version: int, value: T) -> None:
        """Takes the result of the operator's own write, without calling `on_change`."""
        if self._versions.get(key, version) < version:
            if self._seen_during_list is not None:
                self._seen_during_list[key] = version
            self._versions[key], self.items[key] = version, value

    def forget_versions(self) -> None:
        """Lets the next list replace every object, also with an older version."""
        self._listed_version = 0
        self._versions = dict.fromkeys(self._versions, 0)

    @contextmanager
    def replacing(self) -> Iterator[Callable[[Json], None]]:
        """Yields a function that takes each page of a list. What no page had is then deleted."""
        self._seen_during_list = newer = dict[str, int]()
        seen, listed_version = set[str](), 0

        def take_page(page: Json) -> None:
            nonlocal listed_version
            listed_version = int(page["metadata"]["resourceVersion"])
            for body in page["items"] or ():
                key, version = identify(body)
                seen.add(key)
                if version > newer.get(key, 0) and version != self._versions.get(key):
                    self._put(key, version, body)

        try:
            yield take_page
            for key in self._versions.keys() - seen:
                if newer.get(key, 0) <= listed_version:
                    self._put(key, listed_version, None)
            self._listed_version = listed_version
        finally:
            self._seen_during_list = None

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


def identify(body: Json) -> tuple[str, int]:
    """The object's key in a store, and its resourceVersion."""
    metadata = body["metadata"]
    namespace = metadata.get("namespace")
    key = f"{namespace}/{metadata['name']}" if namespace else metadata["name"]
    return key, int(metadata["resourceVersion"])
