"""Takes each decision's events, and passes them on to the node's incident. It never waits."""

import logging
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, replace
from typing import Any

from nodeward_api.checks import Check
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.incident import IncidentEnding
from nodeward_api.record import Record
from nodeward_api.repair import REPLACE, RepairResult
from nodeward_api.report import MAX_TEXT
from nodeward_operator.cache.cache import Cache
from nodeward_operator.incidents.closed_pods import ClosedPods
from nodeward_operator.incidents.hardware import (
    KnownHardware,
    faulty_gpus,
    incident_spec,
    remember,
    serials_of,
)
from nodeward_operator.incidents.owners import Owners
from nodeward_operator.incidents.pod_events import PodEvents
from nodeward_operator.incidents.preview import PreviewRecorder
from nodeward_operator.incidents.removals import PodRemoval, by_no_execute, removal
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.incidents.update import (
    Update,
    cause_of,
    episode_of,
    moment,
    note,
    persons_note,
    the_end,
    unseen_end,
    why_pods_leave,
)
from nodeward_operator.incidents.upkeep import Retention, Upkeep
from nodeward_operator.incidents.writer import IncidentWriter
from nodeward_operator.leader.gate import Gate
from nodeward_operator.leader.lease import Elector
from nodeward_operator.metrics.counters import REPAIRS
from nodeward_operator.policy import Decision, Node, PodFate
from nodeward_operator.policy.events import Event, Failed, Reopened
from nodeward_operator.status.events import Events
from nodeward_operator.work.queue import WorkQueue
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_NOTHING_KNOWN = KnownHardware()


@dataclass(slots=True)
class _Episode:
    last: Update  # without its events
    harms: list[object] | None = None  # all that decides which pods its failures harm
    why: str = ""  # that pods have to leave, for their owners
    gpus_in_use: int | None = None
    tolerating: tuple[PodRemoval, ...] = ()  # pods that NoExecute deletes later
    recorded: tuple[
        str, ...
    ] = ()  # the uids of pods that it should have deleted, and are still there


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
        events: Events,
    ) -> None:
        def turns(loss: str) -> Turns:
            return Turns(clock, gate, queue, changed, loss)

        self._clock, self._cache = clock, cache
        owners, history = Owners(cluster), turns("the incidents cannot be kept up to date")
        self._writer = writer = IncidentWriter(cluster, history, owners)
        watching = turns("pools in Preview get no record")
        self._preview = PreviewRecorder(
            cluster, cache, elector, watching, writer, events, self._update
        )
        self._upkeep = Upkeep(
            cluster, cache, elector, history.sibling(), writer, retention, self._preview.follows
        )
        writer.on_ended = self._upkeep.count_in
        self._events = PodEvents(cluster, turns("evicted pods get no Event"), owners)
        unread = turns("the pods of closed nodes cannot be read")
        self._pods = ClosedPods(cluster, cache, unread, self._events, self._note_use)
        self._hardware: dict[str, tuple[str, KnownHardware]] = {}  # each with its Node's uid
        self._episodes: dict[str, _Episode] = {}

    def loops(self) -> list[Coroutine[Any, Any, None]]:
        parts = (self._writer, self._upkeep, self._events, self._pods, self._preview)
        return [part.run() for part in parts]

    def look(self, before: Node, after: Node, decision: Decision, news: tuple[Event, ...]) -> None:
        """Takes a node whose patch is stored, with the events of that, or one which needed none."""
        try:
            self._look(before, after, decision, news)
        except Exception:  # a fault of ours in the history must not hold up a drain or a repair
            log.exception("node %s: its incident cannot be kept up to date", after.name)

    def _look(self, before: Node, after: Node, decision: Decision, news: tuple[Event, ...]) -> None:
        name, now = after.name, self._clock.now()
        self._remember_hardware(after)
        episode = self._episodes.get(name)
        if episode and (end := unseen_end(episode.last.spec, before, self._cache.world, now)):
            self._end(end)
        reopened = next((event for event in news if isinstance(event, Reopened)), None)
        old, new = episode_of(before), episode_of(after)
        if old and isinstance(before.record, Record) and (reopened or new not in (0, old)):
            ending = IncidentEnding.BECAME_A_FAULT
            if reopened:
                left = reopened.still_failing or not decision.record.pools
                ending = IncidentEnding.LEFT_POOL if left else IncidentEnding.REOPENED
            spec = incident_spec(before, before.record, self._hardware_of(before))
            end = the_end(spec, now, ending, self._cache.world)
            serials = serials_of(decision.record)
            self._end(replace(end, events=news if reopened else (), serials=serials))
        if new and isinstance(after.record, Record):
            self._continue(after, after.record, decision, news, first=new != old)
        self._preview.notice(name)

    def _update(self, node: Node, record: Record, failures: tuple[Check, ...]) -> Update:
        """What is to be said of the node's episode now."""
        known, filed = self._hardware_of(node), self._cache.reports.items.get(node.name)
        return Update(
            incident_spec(node, record, known),
            moment(self._clock.now()),
            record.phase,
            tuple(sorted(record.pools)),
            cause_of(failures, record),
            faulty_gpus(failures, filed.report.gpus if filed else (), known.gpus),
            tuple(note(line, MAX_TEXT) for check in failures for line in check.kernel_lines),
            record.retired,
            persons_note(node, record),
            serials_of(record),
        )

    def removed(self, node: str, fate: PodFate) -> None:
        """Takes a pod that was drained, or deleted at the deadline."""
        self._tell(node, [removal(fate, self._clock.now())])

    def forget(self, node: str) -> None:
        """Takes a Node that is gone."""
        self._hardware.pop(node, None)
        self._preview.notice(node)
        episode, world = self._episodes.get(node), self._cache.world
        if episode and (end := unseen_end(episode.last.spec, None, world, self._clock.now())):
            if end.replacement_asked:
                REPAIRS.labels(REPLACE, RepairResult.SUCCEEDED).inc()
            self._end(end)

    def _remember_hardware(self, node: Node) -> None:
        filed = self._cache.reports.items.get(node.name)
        if filed and filed.owner == node.uid and isinstance(node.record, Record):
            known = remember(self._hardware_of(node), filed.report, node.record)
            self._hardware[node.name] = node.uid, known

    def _hardware_of(self, node: Node) -> KnownHardware:
        uid, known = self._hardware.get(node.name, ("", _NOTHING_KNOWN))
        return known if uid == node.uid else _NOTHING_KNOWN

    def _continue(
        self,
        node: Node,
        record: Record,
        decision: Decision,
        news: tuple[Event, ...],
        *,
        first: bool,
    ) -> None:
        name, failures = node.name, decision.failures
        update = self._update(node, record, failures)
        episode = self._episodes.get(name)
        if first:  # a Risk may have begun while the node was still open
            news = (*map(Failed, failures), *(e for e in news if not isinstance(e, Failed)))
        if news or episode is None or update != episode.last:
            self._writer.post(replace(update, events=news), first=first and episode is None)
        if episode is None:
            episode = self._episodes[name] = _Episode(update, gpus_in_use=0 if first else None)
        episode.last, episode.why = update, why_pods_leave(name, failures, record)
        harms: list[object] = [(check.harm, check.devices) for check in failures]
        harms += record.closed_gpus
        if harms != episode.harms:
            episode.harms = harms
            self._pods.watch(name, failures)
        elif news:
            self._pods.look_soon(name)
        if decision.fates or (episode.tolerating and not decision.needs_pods):
            self._follow_no_execute(node, episode, decision)

    def _follow_no_execute(self, node: Node, episode: _Episode, decision: Decision) -> None:
        now = self._clock.now()
        doomed = by_no_execute(node, decision.fates, now)
        due = {pod.uid: pod for pod in (*episode.tolerating, *doomed) if pod.time <= now}
        self._tell(node.name, (pod for uid, pod in due.items() if uid not in episode.recorded))
        episode.tolerating = tuple(pod for pod in doomed if pod.time > now)
        episode.recorded = tuple(due)

    def _note_use(self, node: str, gpus: int) -> None:
        if (episode := self._episodes.get(node)) and gpus != episode.gpus_in_use:
            episode.gpus_in_use, spec = gpus, episode.last.spec
            use = min(gpus, spec.gpus)
            self._writer.post(Update(spec, moment(self._clock.now()), gpus_in_use=use))

    def _end(self, end: Update) -> None:
        node, now = end.spec.node, self._clock.now()
        if episode := self._episodes.get(node):
            self._tell(node, (pod for pod in episode.tolerating if pod.time <= now))
        self._writer.post(end)
        self._episodes.pop(node, None)
        self._pods.forget(node)

    def _tell(self, node: str, removals: Iterable[PodRemoval]) -> None:
        if not (pods := tuple(removals)):
            return
        episode = self._episodes.get(node)
        for pod in pods:
            self._events.removed(pod, episode.why if episode else f"node {node} is closed")
        if episode:
            self._writer.post(episode.last, pods)
            self._pods.look_soon(node)
