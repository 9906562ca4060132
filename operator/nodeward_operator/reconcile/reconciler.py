"""Brings one node in line with the policy: decide, patch, drain, and say when to look again."""

import asyncio
import logging
from dataclasses import dataclass
from math import inf

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.incidents.recorder import IncidentRecorder
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.policy import Ledger, Marking, Node, closing_only
from nodeward_operator.policy.marks import DRIFT_IDS
from nodeward_operator.reconcile.attempt import NodeAttempt, OutdatedError, Stepper
from nodeward_operator.reconcile.budget_line import BudgetLine
from nodeward_operator.reconcile.decision_log import note_decision
from nodeward_operator.reconcile.doorbell import Doorbell
from nodeward_operator.reconcile.drain import Drainer
from nodeward_operator.reconcile.errands import Errands
from nodeward_operator.reconcile.evictions import Evictions, pods_on
from nodeward_operator.reconcile.locks import Locks
from nodeward_operator.reconcile.node_writer import NodeWriter
from nodeward_operator.reconcile.setbacks import Setback, Setbacks, unwritten
from nodeward_operator.status.publisher import StandingsPublisher
from nodeward_operator.work.queue import Urgency, WorkQueue

log = logging.getLogger(__name__)

_CACHE_CATCHES_UP = 0.25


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
    incidents: IncidentRecorder

    def __post_init__(self) -> None:
        cluster, clock, cache, gate = self.cluster, self.clock, self.cache, self.gate
        self._writer = NodeWriter(cluster, cache, gate)
        self._locks = Locks(clock, self._writer)
        self._stepper = Stepper(clock, cache, self.ledger, self.line, self._locks, self.deletions)
        self._evictions = Evictions(cluster, clock)
        self._drainer = Drainer(clock, gate, self._stepper, self._evictions, self.incidents)
        self._errands = Errands(cluster, clock, gate, self._stepper)
        self._doorbell = Doorbell(cluster)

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
                attempt = self._stepper.begin(name)
                await self._reconcile(attempt, urgency)
        except ClosedError:
            self.queue.add(name, urgency)
        except OutdatedError:
            self.queue.add_after(name, _CACHE_CATCHES_UP, urgency)
        except NodewardError as error:
            log.warning("node %s: %s", name, error)
            self._back_off(name, attempt, error)
        except Exception as error:  # a fault of ours on one node must not hold up the others
            log.exception("node %s could not be decided", name)
            self._back_off(name, attempt, error)
        if attempt and attempt.pods is not None and not self.setbacks.may_still_land(name):
            self.ledger.rejected(attempt.node)  # a slot that did not reach the Node is free again

    async def _reconcile(self, attempt: NodeAttempt, urgency: Urgency) -> None:
        name = attempt.node.name
        setback = self.setbacks.by_node.get(name)
        if setback and urgency in (Urgency.SINGLE, Urgency.SWEEP):
            self._await_the_retry(attempt, setback)
            return
        await self._read_more(attempt, urgency)
        if attempt.decision.evicts and attempt.changes:
            await self._stepper.check_live(attempt)
        before = attempt.node
        if attempt.changes and not await self._patch(attempt, urgency):
            return
        self.incidents.look(before, attempt.node, attempt.decision)
        if attempt.decision.ring and not self._doorbell.has_rung(name, attempt.decision.ring):
            await self._ring(attempt)
        unfinished = await self._drainer.drain(attempt)
        await self.publisher.publish(before, self._drainer.standings(attempt))
        self.setbacks.clear(name)
        self._look_again(attempt, at_once=unfinished)

    async def _read_more(self, attempt: NodeAttempt, urgency: Urgency) -> None:
        """Reads what the policy asks for. If that fails, what needs none of it is still written."""
        try:
            if attempt.decision.errand:
                await self._errands.run(attempt)
            if attempt.lacks_pods:
                attempt.pods = await pods_on(self.cluster, attempt.node.name)
                self._stepper.again(attempt)
        except NodewardError:
            self._stepper.again(attempt)
            if attempt.changes and not attempt.decision.evicts:
                await self._patch(attempt, urgency)
            raise

    async def _ring(self, attempt: NodeAttempt) -> None:
        name, request = attempt.node.name, attempt.decision.ring
        await self._stepper.check_live(attempt)  # the agent cannot see a pause or a halt
        if attempt.changes or attempt.decision.ring != request:
            raise OutdatedError
        self.gate.check()
        await self._doorbell.ring(name, request)

    async def _patch(self, attempt: NodeAttempt, urgency: Urgency) -> bool:
        """Returns False if the node has to be decided again. It is then in the queue."""
        node, decision = attempt.node, attempt.decision
        try:
            attempt.node = written = await self._write_or_narrow(node, decision.marking) or node
        except ApiError as error:
            if not error.outdated:
                raise
            if not await self.cache.node_informer.refresh(node.name):
                raise OutdatedError from error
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

    def _look_again(self, attempt: NodeAttempt, *, at_once: bool) -> None:
        name, decision = attempt.node.name, attempt.decision
        delay = 0 if at_once or attempt.lacks_pods else decision.wake_at - self.clock.now()
        urgency = Urgency.RETRY if self._evictions.is_blocked(name) else Urgency.SINGLE
        if (unlock := self._locks.expire_in(name)) < delay:
            delay, urgency = unlock, Urgency.RETRY
        self.queue.add_after(name, delay, urgency)

    def _back_off(self, name: str, attempt: NodeAttempt | None, error: Exception) -> None:
        wait = self.setbacks.record(name, error, attempt.intent if attempt else "")
        self.queue.add_after(name, wait, Urgency.RETRY)
        message = self.setbacks.by_node[name].message
        if attempt:
            self.publisher.show(name, unwritten(attempt.node, attempt.decision, message))
        elif node := self.cache.nodes.items.get(name):
            self.publisher.show_undecided(node, message)

    def _await_the_retry(self, attempt: NodeAttempt, setback: Setback) -> None:
        """Keeps a failing node's status true. Only a different change is worth an early retry."""
        name = attempt.node.name
        self.publisher.show(name, unwritten(attempt.node, attempt.decision, setback.message))
        early = attempt.intent != setback.change
        delay = 0 if early else setback.backoff.due - self.clock.monotonic()
        self.queue.add_after(name, delay, Urgency.RETRY)

    def _forget(self, name: str) -> None:
        self.ledger.forget(name)
        self._locks.forget(name)
        self.incidents.forget(name)
        self._doorbell.forget(name)
        self.publisher.show(name, {})
        self.setbacks.clear(name)
        self._evictions.keep_only(name, ())
        self.queue.add_after(name, inf)


def _stays_emptied(node: Node, marking: Marking) -> bool:
    """True if the node has nodeward's NoExecute taint, and is meant to keep it."""
    return any(taint.id in DRIFT_IDS and taint in marking.taints for taint in node.taints)
