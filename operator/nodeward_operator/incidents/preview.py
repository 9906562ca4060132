"""Records what pools in Preview would have closed and evicted.

The policy runs a second time as if they were enforced, on Node records that are only in memory.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf

import msgspec

from nodeward_api.checks import Check
from nodeward_api.cluster import Cluster
from nodeward_api.incident import IncidentEnding, IncidentSpec
from nodeward_api.record import Record
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.parse import shared_record
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.incidents.removals import removal
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.incidents.update import Update, in_words, moment
from nodeward_operator.incidents.writer import IncidentWriter
from nodeward_operator.leader.lease import Elector
from nodeward_operator.policy import Decision, Ledger, Node, Pod, World, step
from nodeward_operator.policy.events import Failed
from nodeward_operator.policy.preview import as_enforced, with_record, without_work
from nodeward_operator.status.events import Event, Events, Subject

_TIMERS_EVERY = 5.0


@dataclass(slots=True)
class _Episode:
    last: Update
    evicted: set[str] = field(default_factory=set)  # the uids of pods that really run on


@dataclass
class PreviewRecorder:
    cluster: Cluster
    cache: Cache
    elector: Elector
    turns: Turns
    writer: IncidentWriter
    events: Events
    describe: Callable[[Node, Record, tuple[Check, ...]], Update]

    _records: dict[str, Record] = field(default_factory=dict)
    _episodes: dict[str, _Episode] = field(default_factory=dict)
    _ledger: Ledger = field(default_factory=Ledger)
    _worlds: tuple[World, World] | None = None  # the real one, and that as if enforced
    _now: dict[str, None] = field(default_factory=dict)
    _later: dict[str, float] = field(default_factory=dict)
    _term: float = -inf
    _asked_at: int = 0  # the ledger's revision

    def notice(self, node: str) -> None:
        """Takes a node that the operator has just looked at."""
        if self.cache.world.previews or node in self._records:
            self._now[node] = None
            self.turns.wake()

    def follows(self, spec: IncidentSpec) -> bool:
        episode = self._episodes.get(spec.node)
        return bool(episode and spec.preview and episode.last.spec.started == spec.started)

    async def run(self) -> None:
        while True:
            within = _TIMERS_EVERY if self._later else None
            if await self.turns.wait(lambda: self._now, within=within):
                del self._now[node := next(iter(self._now))]
                if not await self.turns.attempt(self._look(node)):
                    self._later[node] = 0
            if not self._now:
                now = self.turns.clock.now()
                self._now = {node: None for node, due in self._later.items() if due <= now}
            if not self._now and self._asked_at != self._ledger.revision:
                self._asked_at = self._ledger.revision
                self._now = dict.fromkeys(self._ledger.to_ask)

    async def _look(self, name: str) -> None:
        self._later.pop(name, None)
        if self._term != self.elector.elected_at:  # another leader may have seen more
            self._term = self.elector.elected_at
            for other in list(self._records):
                self._forget(other, IncidentEnding.UNWATCHED)
        if name not in self.cache.nodes.items:
            return self._forget(name, IncidentEnding.NODE_DELETED)
        real = self.cache.node(name)
        if not (self.cache.world.previews and isinstance(real.record, Record)):
            return self._forget(name, IncidentEnding.UNWATCHED)
        record = self._records.get(name) or replace(real.record, episode=0)
        node = with_record(real, without_work(record), self.turns.clock.now())
        decision = self._step(node, None)
        pods = await self._pods(name, decision.record) if decision.record.episode else ()
        if decision.needs_pods:
            decision = self._step(node, pods)
        await asyncio.sleep(0)
        after = decision.patch.applied_to(node)
        self._ledger.enter(after, decision.share, None)
        self._records[name] = shared_record(decision.record)
        self._record(after, decision, pods)
        if decision.wait and (decision.evict or decision.record != record):
            self._now[name] = None
        elif decision.timer < inf:
            self._later[name] = decision.timer
        return None

    def _step(self, node: Node, pods: tuple[Pod, ...] | None) -> Decision:
        if self._worlds is None or self._worlds[0] is not self.cache.world:
            self._worlds = self.cache.world, as_enforced(self.cache.world)
        filed, now = self.cache.reports.items.get(node.name), self.turns.clock.now()
        counted = len(self._records) + 1 >= len(self.cache.nodes.items)
        return step(self._worlds[1], node, filed, self._ledger, now=now, counted=counted, pods=pods)

    async def _pods(self, name: str, record: Record) -> tuple[Pod, ...]:
        """Without those that would have gone, or could not have come."""
        gone = episode.evicted if (episode := self._episodes.get(name)) else set()
        pods = await PodReader(self.cluster).pods_on(name)
        return tuple(p for p in pods if p.uid not in gone and p.created <= record.episode)

    def _record(self, node: Node, decision: Decision, pods: tuple[Pod, ...]) -> None:
        record, now, previews = decision.record, self.turns.clock.now(), self.cache.world.previews
        pools = tuple(n for n, e in record.pools.items() if n in previews and e.state.troubled)
        if not (record.episode and pools and not record.planned):
            return self._end(node.name, IncidentEnding.REOPENED)
        update = self.describe(node, record, decision.failures)
        update = replace(
            update,
            spec=msgspec.structs.replace(update.spec, preview=True),
            pools=pools,
            gpus_in_use=min(sum(pod.gpu_count for pod in pods), update.spec.gpus),
        )
        if record.closed_gpus:
            update = replace(update, gpus_in_use=update.spec.gpus - len(record.closed_gpus))
        episode, news = self._episodes.get(node.name), decision.events
        if episode is None:
            news = (*map(Failed, decision.failures), *(e for e in news if type(e) is not Failed))
            self._announce(node, pools, decision.failures)
        if episode is None or news or decision.evict or update != episode.last:
            evicted = tuple(removal(each, now) for each in decision.evict)
            self.writer.post(replace(update, events=news), evicted)
        episode = self._episodes.setdefault(node.name, _Episode(update))
        episode.last = update
        episode.evicted.update(each.pod.uid for each in decision.evict)
        return None

    def _announce(self, node: Node, pools: tuple[str, ...], failures: tuple[Check, ...]) -> None:
        why = f", as {in_words(failures[0], node.name)}" if failures else ""
        message = (
            f"pool {', '.join(pools)} is in Preview, and Enforce would close it{why} "
            f'("nodeward incidents --preview {node.name}")'
        )
        about, now = Subject("Node", node.name, node.uid), self.turns.clock.now()
        self.events.post(Event(about, True, "WouldClose", pools[0], message, now))

    def _end(self, name: str, ending: IncidentEnding) -> None:
        if episode := self._episodes.pop(name, None):
            now = moment(self.turns.clock.now())
            self.writer.post(Update(episode.last.spec, now, ending=ending))

    def _forget(self, name: str, ending: IncidentEnding) -> None:
        self._end(name, ending)
        if self._records.pop(name, None):
            self._ledger.forget(name)
