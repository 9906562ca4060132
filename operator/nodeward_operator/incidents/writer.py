"""Stores incidents, one at a time. It keeps only what is not written yet."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from nodeward_api.cluster import Cluster, Json
from nodeward_api.incident import (
    INCIDENTS_PATH,
    MAX_PODS,
    OPEN_LABEL,
    EvictedPod,
    Incident,
    incident_from_json,
    incident_name,
    incident_to_json,
)
from nodeward_api.report import MAX_POD_NAME
from nodeward_api.schema.nodeincident import within_bounds
from nodeward_operator.incidents.owners import Owners
from nodeward_operator.incidents.removals import PodRemoval
from nodeward_operator.incidents.story import tell
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.incidents.update import Update, moment, note

_BACKLOG = 10_000  # incidents
_MOST_UPDATES = 32  # of one incident; beyond that, those in the middle are lost


@dataclass(slots=True)
class _Unwritten:
    first: bool  # the episode has only just begun, so there is nothing to read
    updates: list[Update] = field(default_factory=list)
    pods: tuple[PodRemoval, ...] = ()

    def add(self, update: Update, pods: tuple[PodRemoval, ...]) -> None:
        if self.updates[-1:] != [update]:
            self.updates.append(update)
        if len(self.updates) > _MOST_UPDATES:
            del self.updates[_MOST_UPDATES // 2]
        self.pods = (self.pods + pods)[: 2 * MAX_PODS]


@dataclass
class IncidentWriter:
    cluster: Cluster
    turns: Turns
    owners: Owners
    on_ended: Callable[[Incident], None] = lambda _: None
    _backlog: OrderedDict[str, _Unwritten] = field(default_factory=OrderedDict)

    def post(
        self, update: Update, pods: tuple[PodRemoval, ...] = (), *, first: bool = False
    ) -> None:
        name = incident_name(update.spec)
        self._backlog.setdefault(name, _Unwritten(first)).add(update, pods)
        if len(self._backlog) > _BACKLOG:
            self._backlog.popitem(last=False)
        self.turns.wake()

    async def run(self) -> None:
        while True:
            await self.turns.wait(lambda: self._backlog)
            name, unwritten = self._backlog.popitem(last=False)
            if not await self.turns.attempt(self._write(name, unwritten)):
                unwritten.first = False
                self._put_back(name, unwritten)

    def _put_back(self, name: str, unwritten: _Unwritten) -> None:
        if newer := self._backlog.pop(name, None):
            unwritten.pods += newer.pods
            for update in newer.updates:
                unwritten.add(update, ())
        self._backlog[name] = unwritten

    async def _write(self, name: str, unwritten: _Unwritten) -> None:
        pods = [await self._evicted(pod) for pod in unwritten.pods]
        body = None if unwritten.first else await self.cluster.find(f"{INCIDENTS_PATH}/{name}")
        old = incident_from_json(body) if body else None
        if body and not old:
            return  # a newer nodeward wrote it
        new = tell(old, unwritten.updates, pods)
        if new is None or new == old:
            return
        async with self.turns.gate.writing():
            await self._store(within_bounds(incident_to_json(new)), body)
        if new.status.ended and not (old and old.status.ended):
            self.on_ended(new)

    async def _store(self, new: Json, old: Json | None) -> None:
        if old is None:
            await self.cluster.create(INCIDENTS_PATH, new)
            return
        metadata = new["metadata"]
        metadata["resourceVersion"] = old["metadata"]["resourceVersion"]
        metadata["labels"].setdefault(OPEN_LABEL, None)
        await self.cluster.merge(f"{INCIDENTS_PATH}/{metadata['name']}", new)

    async def _evicted(self, pod: PodRemoval) -> EvictedPod:
        owner = await self.owners.workload(pod.namespace, pod.owner)
        named = note(f"{owner.kind}/{owner.name}", MAX_POD_NAME) if owner else ""
        gang = note(pod.gang, MAX_POD_NAME)
        who, cost = (pod.namespace, pod.name, pod.uid), (pod.gpus, pod.lost_seconds)
        return EvictedPod(*who, moment(pod.time), pod.by, named, gang, *cost)
