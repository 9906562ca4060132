"""Looks at the pods of closed nodes: the harmed get an Event, and the others' GPUs are not lost."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nodeward_api.checks import Check
from nodeward_api.cluster import Cluster
from nodeward_api.record import Record
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.incidents.pod_events import PodEvents
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.incidents.update import in_words
from nodeward_operator.policy.holders import find_holders

_SOONEST, _SLOWEST = 2.0, 300.0


@dataclass(slots=True)
class _Watched:
    since: float
    failures: tuple[Check, ...] = ()
    warned: set[str] = field(default_factory=set)  # the harmed pods' uids


@dataclass
class ClosedPods:
    cluster: Cluster
    cache: Cache
    turns: Turns
    events: PodEvents
    on_use: Callable[[str, int], None]  # takes how many of a node's GPUs unharmed pods use
    _watched: dict[str, _Watched] = field(default_factory=dict)
    _now: dict[str, None] = field(default_factory=dict)
    _later: dict[str, float] = field(default_factory=dict)

    def watch(self, node: str, failures: tuple[Check, ...]) -> None:
        watched = self._watched.setdefault(node, _Watched(self.turns.clock.monotonic()))
        watched.failures, self._now[node] = failures, None
        self.turns.wake()

    def look_soon(self, node: str) -> None:
        if node in self._later:
            self._later[node] = min(self._later[node], self.turns.clock.monotonic() + _SOONEST)

    def forget(self, node: str) -> None:
        for nodes in (self._watched, self._now, self._later):
            nodes.pop(node, None)

    async def run(self) -> None:
        while True:
            if not await self.turns.wait(
                lambda: self._now, within=_SOONEST if self._later else None
            ):
                now = self.turns.clock.monotonic()
                self._now |= {node: None for node, due in self._later.items() if due <= now}
            elif not await self.turns.attempt(self._look(node := next(iter(self._now)))):
                self._later[node] = 0

    async def _look(self, name: str) -> None:
        del self._now[name]
        self._later.pop(name, None)
        pods = await PodReader(self.cluster).listed(name)
        node, filed = self.cache.nodes.items.get(name), self.cache.reports.items.get(name)
        if not (node and isinstance(node.record, Record) and (watched := self._watched.get(name))):
            return
        holders = find_holders(filed.report if filed else None, pods, node.record.holders)
        in_use = 0
        for pod in (pod for pod in pods if pod.drainable and pod.deadline is None):
            harm = next((each for each in watched.failures if holders.harms([each], pod)), None)
            if harm is None and pod.running:
                in_use += pod.gpu_count
            elif harm and pod.uid not in watched.warned:
                watched.warned.add(pod.uid)
                self.events.harmed(pod, in_words(harm, name))
        if closed := len(node.record.closed_gpus):
            self.on_use(name, node.record.proof.gpus - closed)  # the others are in service
            return
        self.on_use(name, in_use)
        if in_use:
            now = self.turns.clock.monotonic()
            self._later[name] = now + min(_SOONEST + (now - watched.since) / 2, _SLOWEST)
