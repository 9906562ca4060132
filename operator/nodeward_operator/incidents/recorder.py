"""Takes what the reconciler did to a node, and passes on what is news. It never waits."""

import logging
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.incident import EvictionRoute, IncidentEnding
from nodeward_api.record import Record
from nodeward_operator.cache.cache import Cache
from nodeward_operator.incidents.observation import (
    KnownHardware,
    Observation,
    cause,
    episode_of,
    moment,
    observe,
    observe_end,
    remember,
)
from nodeward_operator.incidents.owners import Owners
from nodeward_operator.incidents.pod_events import PodEvents
from nodeward_operator.incidents.removals import PodRemoval, by_no_execute, removal
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.incidents.upkeep import Retention, Upkeep
from nodeward_operator.incidents.writer import IncidentWriter
from nodeward_operator.leader.gate import Gate
from nodeward_operator.leader.lease import Elector
from nodeward_operator.policy import Decision, Node, Pod, gather
from nodeward_operator.work.queue import WorkQueue
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_NOTHING_KNOWN = KnownHardware()


@dataclass(slots=True)
class _Episode:
    seen: Observation  # at the last look
    tolerating: tuple[PodRemoval, ...] = ()  # pods that NoExecute deletes later
    told: tuple[str, ...] = ()  # the uids of pods that it should have deleted, and are still there


class IncidentRecorder:
    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        cache: Cache,
        elector: Elector,
        gate: Gate,
        queue: WorkQueue,
        changed: Signal,
        retention: Retention,
    ) -> None:
        def turns(loss: str) -> Turns:
            return Turns(clock, gate, queue, changed, loss)

        self._clock, self._cache = clock, cache
        owners, history = Owners(cluster), turns("the incidents cannot be kept up to date")
        self._writer = writer = IncidentWriter(cluster, history, owners)
        self._upkeep = Upkeep(cluster, cache, elector, history.sibling(), writer, retention)
        writer.on_ended = self._upkeep.count_in
        self._events = PodEvents(cluster, turns("evicted pods get no Event"), owners)
        self._hardware: dict[str, tuple[str, KnownHardware]] = {}  # each with its Node's uid
        self._episodes: dict[str, _Episode] = {}

    def loops(self) -> list[Coroutine[Any, Any, None]]:
        return [self._writer.run(), self._upkeep.run(), self._events.run()]

    def look(self, before: Node, after: Node, decision: Decision) -> None:
        """Takes a node whose patch is stored, or which needed none."""
        try:
            self._look(before, after, decision)
        except Exception:  # a fault of ours in the history must not hold up a drain or a repair
            log.exception("node %s: its incident cannot be kept up to date", after.name)

    def _look(self, before: Node, after: Node, decision: Decision) -> None:
        name, now = after.name, self._clock.now()
        episode = self._episodes.get(name)
        if episode and episode.seen.spec.node_uid != after.uid:
            self.forget(name)
            episode = None
        self._remember_hardware(after)
        if episode is None and isinstance(before.record, Record) and before.record.episode:
            episode = _Episode(self._observe(before, before.record))  # begun under another leader
        if episode and (end := observe_end(episode.seen.spec, after, now)):
            if episode_of(before) != episode_of(after):
                end = replace(end, time=moment(now))
            self._end(episode, end, decision)
        if isinstance(after.record, Record) and after.record.episode:
            self._continue(after, after.record, decision, first=not episode_of(before))

    def evicted(self, node: str, pod: Pod, by: EvictionRoute) -> None:
        """Takes a pod that was drained, or deleted at the deadline."""
        self._tell(node, [removal(pod, by, self._clock.now())])

    def forget(self, node: str) -> None:
        """Takes a Node that is gone."""
        self._hardware.pop(node, None)
        episode = self._episodes.pop(node, None)
        if episode and (end := observe_end(episode.seen.spec, None, self._clock.now())):
            self._writer.post(end)

    def _remember_hardware(self, node: Node) -> None:
        filed = self._cache.reports.items.get(node.name)
        if filed and filed.owner == node.uid and isinstance(node.record, Record):
            known = remember(self._hardware_of(node), filed.report, node.record)
            self._hardware[node.name] = node.uid, known

    def _hardware_of(self, node: Node) -> KnownHardware:
        uid, known = self._hardware.get(node.name, ("", _NOTHING_KNOWN))
        return known if uid == node.uid else _NOTHING_KNOWN

    def _observe(self, node: Node, record: Record) -> Observation:
        now, known = self._clock.now(), self._hardware_of(node)
        evidence = gather(node, record, self._cache.reports.items.get(node.name), now)
        return observe(evidence, self._cache.world, known, now)

    def _continue(self, node: Node, record: Record, decision: Decision, *, first: bool) -> None:
        seen, episode = self._observe(node, record), self._episodes.get(node.name)
        if episode is None or seen != episode.seen:
            self._writer.post(seen, first=first and episode is None)
            episode = self._episodes.setdefault(node.name, _Episode(seen))
            episode.seen = seen
        if decision.doomed or episode.tolerating:
            self._follow_no_execute(node, episode, decision)

    def _follow_no_execute(self, node: Node, episode: _Episode, decision: Decision) -> None:
        now = self._clock.now()
        doomed = list(by_no_execute(node, chain(*decision.doomed.values()), now))
        due = {pod.uid: pod for pod in (*episode.tolerating, *doomed) if pod.time <= now}
        self._tell(node.name, (pod for uid, pod in due.items() if uid not in episode.told))
        episode.tolerating = tuple(pod for pod in doomed if pod.time > now)
        episode.told = tuple(due)

    def _end(self, episode: _Episode, end: Observation, decision: Decision) -> None:
        node, now = end.spec.node, self._clock.now()
        self._tell(node, (pod for pod in episode.tolerating if pod.time <= now))
        if decision.reopened:
            end = replace(end, ending=IncidentEnding.LEFT_POOL)
        self._writer.post(end)
        self._episodes.pop(node, None)

    def _tell(self, node: str, removals: Iterable[PodRemoval]) -> None:
        if not (pods := tuple(removals)):
            return
        episode = self._episodes.get(node)
        why = cause(episode.seen) if episode else f"node {node} is closed"
        for pod in pods:
            self._events.post(pod, why)
        if episode:
            self._writer.post(episode.seen, pods)
