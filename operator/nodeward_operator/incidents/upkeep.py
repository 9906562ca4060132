"""Ends the incidents whose end no operator saw, and deletes the old ones.

It lists the incidents once in each term and once a day, and keeps only the names of the ended ones.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.incident import INCIDENTS_PATH, Incident, IncidentSpec, read_incidents
from nodeward_operator.cache.cache import Cache
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.incidents.update import unseen_end
from nodeward_operator.incidents.writer import IncidentWriter
from nodeward_operator.leader.gate import ClosedError
from nodeward_operator.leader.lease import Elector

_LIST_EVERY = 86400.0
_COUNT_LASTS = 600.0  # somebody else may have deleted incidents, so an older count deletes none
_LOOK_AT_THE_TIME_EVERY = 600.0
_PAGE_SIZE = 250

_Heap = list[tuple[float, str]]


@dataclass(frozen=True, slots=True)
class Retention:
    seconds: int  # after its end
    count: int  # of ended incidents


@dataclass
class Upkeep:
    cluster: Cluster
    cache: Cache
    elector: Elector
    turns: Turns
    writer: IncidentWriter
    retention: Retention
    is_followed: Callable[[IncidentSpec], bool]  # for one in Preview, which is in no Node's record
    # Heaps of times and names. Those of Preview come first, and go first where there are too many.
    _ended: tuple[_Heap, _Heap] = field(default_factory=lambda: ([], []))
    _listed_at: float = -inf

    def count_in(self, incident: Incident) -> None:
        """Takes note of an incident that has just ended."""
        if incident.status.ended:
            heap = self._ended[not incident.spec.preview]
            heapq.heappush(heap, (incident.status.ended.timestamp(), incident.name))
            self.turns.wake()

    async def run(self) -> None:
        while True:
            if await self.turns.wait(self._has_work, within=_LOOK_AT_THE_TIME_EVERY):
                await self.turns.attempt(self._list() if self._list_is_due() else self._delete())

    def _has_work(self) -> bool:
        return self._list_is_due() or self._too_many() or self._too_old() is not None

    def _list_is_due(self) -> bool:
        age = self.turns.clock.monotonic() - self._listed_at
        new_term = self._listed_at < self.elector.elected_at
        return new_term or age > (_COUNT_LASTS if self._too_many() else _LIST_EVERY)

    def _too_many(self) -> bool:
        return sum(map(len, self._ended)) > self.retention.count

    def _too_old(self) -> _Heap | None:
        limit = self.turns.clock.now() - self.retention.seconds
        return next((heap for heap in self._ended if heap and heap[0][0] < limit), None)

    async def _list(self) -> None:
        began, ended = self.turns.clock.monotonic(), (_Heap(), _Heap())
        self._ended = ([], [])  # gains those that end meanwhile
        async for incident in read_incidents(self.cluster, previews=True, page_size=_PAGE_SIZE):
            spec, end = incident.spec, incident.status.ended
            if end:
                ended[not spec.preview].append((end.timestamp(), incident.name))
            elif self.turns.gate.open and not self.is_followed(spec):
                node = self.cache.nodes.items.get(spec.node)
                if update := unseen_end(spec, node, self.cache.world, self.turns.clock.now()):
                    self.writer.post(update)
        for heap, listed in zip(self._ended, ended, strict=True):
            heap[:] = sorted({*heap, *listed})
        self._listed_at = began

    async def _delete(self) -> None:
        heap = self._too_old() or self._ended[0] or self._ended[1]
        oldest = heapq.heappop(heap)
        try:
            async with self.turns.gate.writing():
                await self.cluster.delete(f"{INCIDENTS_PATH}/{oldest[1]}")
        except (ClosedError, NodewardError):
            heapq.heappush(heap, oldest)
            raise
