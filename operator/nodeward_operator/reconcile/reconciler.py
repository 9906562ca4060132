"""Brings one node in line with the policy: decide, patch, drain, and say when to look again."""

import asyncio
import logging
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.clock import Clock
from nodeward_api.cluster import ApiError, Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.record import Record
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.policy import Decision, Ledger, Marking, Node, Pod, closing_only, step
from nodeward_operator.policy.marks import DRIFT_IDS
from nodeward_operator.reconcile.budget_line import BudgetLine
from nodeward_operator.reconcile.decision_log import note_decision
from nodeward_operator.reconcile.evictions import Evictions, pods_on
from nodeward_operator.reconcile.locks import Locks
from nodeward_operator.reconcile.node_writer import NodeWriter
from nodeward_operator.reconcile.setbacks import Setback, Setbacks, unwritten
from nodeward_operator.status.publisher import StandingsPublisher
from nodeward_operator.work.queue import Urgency, WorkQueue

log = logging.getLogger(__name__)

_CACHE_CATCHES_UP = 0.25
_LIVE_CHECK_LASTS = 1.0  # a drain that has run this long since its check hands the node back


class _OutdatedError(Exception):
    """The cache is behind the API server, so the node has to be decided again."""


@dataclass(slots=True)
class _Attempt:
    """One look at one node. `node` and `decision` are those of the latest step."""

    node: Node
    decision: Decision
    first: tuple[Node, Decision]  # before any pod was read
    pods: tuple[Pod, ...] | None = None

    @property
    def changes(self) -> bool:
        return self.decision.marking.changes(self.node)

    @property
    def intent(self) -> str:
        node, decision = self.first
        return decision.marking.describe(node)

    def pods_to_evict(self) -> list[tuple[Pod, bool]]:
        """Each pod that is to be drained, and whether its deadline has passed."""
        late = self.decision.past_deadline
        return [(pod, pool in late) for pool, pods in self.decision.drain.items() for pod in pods]


@dataclass
class Reconciler:
    """Works through the queue.

    A node is decided within a turn of the gate, and again after each read, so no write follows a
    wait. An attempt that fails comes back as a retry, after a back-off of that node's own.
    """

    cluster: Cluster
    clock: Clock
    cache: Cache
    gate: Gate
    queue: WorkQueue
    ledger: Ledger
    line: BudgetLine
    deletions: Deletions
    publisher: StandingsPublisher
    setbacks: Setbacks
    _writer: NodeWriter = field(init=False)
    _locks: Locks = field(init=False)
    _evictions: Evictions = field(init=False)

    def __post_init__(self) -> None:
        self._writer = NodeWriter(self.cluster, self.cache, self.gate)
        self._locks = Locks(self.clock, self._writer)
        self._evictions = Evictions(self.cluster, self.clock)

    async def work(self) -> None:
        while True:
            await self.gate.wait()
            name, urgency = await self.queue.take()
            await self._look_at(name, urgency)
            self.queue.done(name)
            await asyncio.sleep(0)  # a sweep that writes nothing would starve the watches

    async def _look_at(self, name: str, urgency: Urgency) -> None:
        attempt = None
        try:
            async with self.gate.turn():
                self.gate.check()
                if name not in self.cache.nodes.items:
                    self._forget(name)
                    return
                if urgency is Urgency.RETRY:
                    self._locks.expire(name)
                first = self._step(name, None)
                attempt = _Attempt(*first, first)
                await self._reconcile(attempt, urgency)
        except ClosedError:
            self.queue.add(name, urgency)
        except _OutdatedError:
            self.queue.add_after(name, _CACHE_CATCHES_UP, urgency)
        except NodewardError as error:
            log.warning("node %s: %s", name, error)
            self._back_off(name, attempt, error)
        except Exception as error:  # a fault of ours on one node must not hold up the others
            log.exception("node %s could not be decided", name)
            self._back_off(name, attempt, error)
        if attempt and attempt.pods is not None and not self.setbacks.may_still_land(name):
            self.ledger.rejected(attempt.node)  # a slot that did not reach the Node is free again

    async def _reconcile(self, attempt: _Attempt, urgency: Urgency) -> None:
        name = attempt.node.name
        setback = self.setbacks.by_node.get(name)
        if setback and urgency in (Urgency.SINGLE, Urgency.SWEEP):
            self._await_the_retry(attempt, setback)
            return
        if attempt.decision.needs_pods:
            await self._read_pods(attempt, urgency)
        if attempt.decision.evicts and attempt.changes:
            await self._check_live(attempt)
        before = attempt.node
        if attempt.changes and not await self._patch(attempt, urgency):
            return
        unfinished = await self._drain(attempt)
        await self._publish(before, attempt.decision)
        self.setbacks.clear(name)
        self._look_again(attempt, at_once=unfinished)

    def _step(self, name: str, pods: tuple[Pod, ...] | None) -> tuple[Node, Decision]:
        """Decides from the cache, and enters the result in the ledger."""
        node, filed = self.cache.node(name), self.cache.reports.items.get(name)
        decision = step(
            self.cache.world,
            node,
            filed,
            self.ledger,
            now=self.clock.now(),
            counted=self.line.counted,
            pods=pods,
            locked=self._locks.of(name),
        )
        for pool in node.record.pools if isinstance(node.record, Record) else ():
            self.deletions.notice(pool)
        return node, decision

    def _step_again(self, attempt: _Attempt) -> None:
        if attempt.node.name not in self.cache.nodes.items:
            raise _OutdatedError
        attempt.node, attempt.decision = self._step(attempt.node.name, attempt.pods)

    async def _read_pods(self, attempt: _Attempt, urgency: Urgency) -> None:
        """Decides again with the pods. If they cannot be read, what needs none is still written."""
        try:
            attempt.pods = await pods_on(self.cluster, attempt.node.name)
        except NodewardError:
            self._step_again(attempt)
            if attempt.changes and not attempt.decision.evicts:
                await self._patch(attempt, urgency)
            raise
        self._step_again(attempt)

    async def _check_live(self, attempt: _Attempt) -> None:
        """Decides again from the API server's own answers, since a watch may be lagging."""
        pools = [pool for pool, each in attempt.decision.standings.items() if each.closed]
        if not await self.cache.refresh(attempt.node.name, pools):
            raise _OutdatedError
        self._step_again(attempt)

    async def _patch(self, attempt: _Attempt, urgency: Urgency) -> bool:
        """Returns False if the node has to be decided again. It is then in the queue."""
        node, decision = attempt.node, attempt.decision
        try:
            attempt.node = written = await self._write_or_narrow(node, decision.marking) or node
        except ApiError as error:
            if not error.outdated:
                raise
            if not await self.cache.node_informer.refresh(node.name):
                raise _OutdatedError from error
            written = node
        if written is node:
            self.queue.add(node.name, urgency)
            return False
        note_decision(node, self.cache.reports.items.get(node.name), decision)
        if decision.reopened:
            self.publisher.announce_reopening(node, decision.reopened)
        self.ledger.enter(written, decision.share)
        if (decision.marking.labels, decision.marking.taints) != (written.labels, written.taints):
            self.queue.add(node.name, Urgency.SINGLE)  # an admission webhook had its say
        return True

    async def _write_or_narrow(self, node: Node, marking: Marking) -> Node | None:
        """Writes the marking. If it is denied, finds out what can be written instead.

        Returns None where parts of it turn out to be locked. Where that is not the cause, as with
        a record that no longer fits among the annotations, a failing node is at least closed.
        """
        try:
            return await self._writer.write(node, marking)
        except NodewardError as error:
            self.setbacks.record_patch(node.name, error)
            if not (isinstance(error, ApiError) and error.denied):
                raise
            if await self._locks.discover(node, marking):
                return None
            closing = closing_only(node, marking)
            if closing.changes(node) and not _stays_emptied(node, marking):
                await self._writer.write(node, closing)
                log.warning("node %s: only this is written: %s", node.name, closing.describe(node))
            raise

    async def _drain(self, attempt: _Attempt) -> bool:
        """Evicts the pods that are due. Returns True if it stopped before the last of them."""
        name, tried = attempt.node.name, set[str]()

        def next_pod() -> tuple[Pod, bool] | None:
            for pod, late in attempt.pods_to_evict():
                if pod.uid not in tried and self._evictions.is_due(name, pod, past_deadline=late):
                    return pod, late
            return None

        if not attempt.decision.drain or next_pod() is None:
            return False
        await self._check_live(attempt)
        check_expires = self.clock.monotonic() + _LIVE_CHECK_LASTS
        while (due := next_pod()) and not attempt.changes:
            if self.clock.monotonic() > check_expires:
                return True
            pod, late = due
            tried.add(pod.uid)
            self.gate.check()
            await self._evictions.remove(name, pod, past_deadline=late)
            self._step_again(attempt)
        if attempt.changes:  # a pause, hold or recovery, which has to be written first
            raise _OutdatedError
        return False

    async def _publish(self, before: Node, decision: Decision) -> None:
        standings = dict(decision.standings)
        for pool, pods in decision.drain.items():
            if obstacle := self._evictions.obstacle(before.name, pods):
                standings[pool] = replace(standings[pool], eviction_blocked=obstacle)
        await self.publisher.publish(before, standings)

    def _look_again(self, attempt: _Attempt, *, at_once: bool) -> None:
        name, decision = attempt.node.name, attempt.decision
        pods_unread = decision.needs_pods and attempt.pods is None
        if not pods_unread:
            self._evictions.keep_only(name, (pod for pod, _ in attempt.pods_to_evict()))
        delay = 0 if at_once or pods_unread else decision.wake_at - self.clock.now()
        urgency = Urgency.RETRY if self._evictions.is_blocked(name) else Urgency.SINGLE
        if (unlock := self._locks.expire_in(name)) < delay:
            delay, urgency = unlock, Urgency.RETRY
        self.queue.add_after(name, delay, urgency)

    def _back_off(self, name: str, attempt: _Attempt | None, error: Exception) -> None:
        wait = self.setbacks.record(name, error, attempt.intent if attempt else "")
        self.queue.add_after(name, wait, Urgency.RETRY)
        message = self.setbacks.by_node[name].message
        if attempt:
            self.publisher.show(name, unwritten(attempt.node, attempt.decision, message))
        elif node := self.cache.nodes.items.get(name):
            self.publisher.show_undecided(node, message)

    def _await_the_retry(self, attempt: _Attempt, setback: Setback) -> None:
        """Keeps a failing node's status true. Only a different change is worth an early retry."""
        name = attempt.node.name
        self.publisher.show(name, unwritten(attempt.node, attempt.decision, setback.message))
        early = attempt.intent != setback.change
        delay = 0 if early else setback.backoff.due - self.clock.monotonic()
        self.queue.add_after(name, delay, Urgency.RETRY)

    def _forget(self, name: str) -> None:
        self.ledger.forget(name)
        self._locks.forget(name)
        self.publisher.show(name, {})
        self.setbacks.clear(name)
        self._evictions.keep_only(name, ())
        self.queue.add_after(name, inf)


def _stays_emptied(node: Node, marking: Marking) -> bool:
    """True if the node has nodeward's NoExecute taint, and is meant to keep it."""
    return any(taint.id in DRIFT_IDS and taint in marking.taints for taint in node.taints)
