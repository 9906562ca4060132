"""Brings one node in line with the policy: decide, patch, drain, and say when to look again."""

import asyncio
import logging
from dataclasses import dataclass
from math import inf

from nodeward_api.api_errors import ApiError, UnreachableError
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.incidents.recorder import IncidentRecorder
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.policy import Decision, Ledger, Node, NodePatch, closing_only, events
from nodeward_operator.policy.marks import DRIFT_IDS
from nodeward_operator.reconcile.attempt import NodeAttempt, OutdatedError, Stepper
from nodeward_operator.reconcile.budget_line import BudgetLine
from nodeward_operator.reconcile.decision_log import note_decision
from nodeward_operator.reconcile.evictions import Evictions
from nodeward_operator.reconcile.evictor import Evictor
from nodeward_operator.reconcile.failures import Failure, Failures, unwritten
from nodeward_operator.reconcile.locks import Locks
from nodeward_operator.reconcile.node_writer import NodeWriter
from nodeward_operator.reconcile.notifier import AgentNotifier
from nodeward_operator.reconcile.polling import poll_after
from nodeward_operator.reconcile.tasks import Tasks
from nodeward_operator.status.publisher import StatusPublisher
from nodeward_operator.work.queue import Urgency, WorkQueue

log = logging.getLogger(__name__)

_CACHE_CATCHES_UP = 0.25
_STUCK_AFTER = 2.0
_GAVE_WAY = f"none came within {_STUCK_AFTER:g} s, and a failing node was waiting"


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
    publisher: StatusPublisher
    failures: Failures
    incidents: IncidentRecorder

    def __post_init__(self) -> None:
        cluster, clock, cache, gate = self.cluster, self.clock, self.cache, self.gate
        self._writer = NodeWriter(cluster, cache, gate)
        self._locks = Locks(clock, self._writer)
        self._stepper = Stepper(clock, cache, self.ledger, self.line, self._locks, self.deletions)
        self._evictions = Evictions(cluster, clock)
        self._evictor = Evictor(clock, gate, self._stepper, self._evictions, self.incidents)
        self._tasks = Tasks(cluster, clock, gate, self._stepper)
        self._notifier = AgentNotifier(cluster, cache)
        self._under_way: dict[str, asyncio.Timeout] = {}  # first attempts, by node
        self._progressed_at = clock.monotonic()
        self._unanswered: dict[str, tuple[Node, Decision]] = {}  # patches that may have landed

    async def work(self) -> None:
        while True:
            await self.gate.wait()
            name, urgency = await self.queue.take()
            await self._look_at(name, urgency)
            self.queue.done(name)
            await asyncio.sleep(0)  # a sweep that writes nothing would starve the watches

    async def make_way(self) -> None:
        """Where a fault waits and every worker hangs, their attempts end and become retries."""
        while True:
            await asyncio.sleep(_STUCK_AFTER / 2)
            stuck = self.clock.monotonic() - self._progressed_at >= _STUCK_AFTER
            for limit in self._under_way.values() if stuck and self.queue.fault_waits else ():
                if not limit.expired():
                    limit.reschedule(0)

    async def _look_at(self, name: str, urgency: Urgency) -> None:
        attempt = None
        try:
            async with self.gate.turn(), asyncio.timeout(None) as limit:
                self.gate.check()
                if name not in self.cache.nodes.items:
                    self._forget(name)
                    return
                if urgency is Urgency.RETRY:
                    self._locks.expire(name)
                else:
                    self._under_way[name], self._progressed_at = limit, self.clock.monotonic()
                attempt = self._stepper.begin(name)
                await self._reconcile(attempt, urgency)
        except ClosedError:
            self.queue.add(name, urgency)
        except OutdatedError:
            self.queue.add_after(name, _CACHE_CATCHES_UP, urgency)
        except TimeoutError:
            self.failures.record_patch(name, unanswered := UnreachableError(_GAVE_WAY))
            self._back_off(name, attempt, unanswered)
        except NodewardError as error:
            log.warning("node %s: %s", name, error)
            self._back_off(name, attempt, error)
        except Exception as error:  # a fault of ours on one node must not hold up the others
            log.exception("node %s could not be decided", name)
            self._back_off(name, attempt, error)
        finally:
            self._under_way.pop(name, None)
        if attempt and attempt.pods is not None and not self.failures.may_still_land(name):
            self.ledger.rejected(attempt.node)  # a slot that did not reach the Node is free again

    async def _reconcile(self, attempt: NodeAttempt, urgency: Urgency) -> None:
        name = attempt.node.name
        if (sent := self._unanswered.get(name)) and sent[1].patch.record == attempt.node.record:
            self._announce(*sent, attempt.node)
        failure = self.failures.by_node.get(name)
        if failure and urgency in (Urgency.SINGLE, Urgency.SWEEP):
            self._await_the_retry(attempt, failure)
            return
        if (attempt.decision.task or attempt.lacks_pods) and not attempt.closes:
            await self._read_more(attempt, urgency)
        if attempt.decision.irreversible and attempt.changes:
            await self._stepper.check_live(attempt)
        before, patched = attempt.node, attempt.changes
        if not patched:
            self.incidents.look(before, before, attempt.decision, ())
        elif not await self._patch(attempt, urgency):
            return
        # What a patch sets off, such as the next step of a repair, is decided at once.
        again = patched and any(
            each.member and each.reason for each in attempt.decision.pools.values()
        )
        again |= await self._evictor.run(attempt)
        if self._notifier.is_news(name, attempt.decision.notice):
            await self._notify(attempt)
        await self.publisher.publish(before, attempt.decision.pools)
        self.failures.clear(name)
        self._look_again(attempt, at_once=again or (patched and attempt.decision.wait is not None))

    async def _read_more(self, attempt: NodeAttempt, urgency: Urgency) -> None:
        """Reads what the policy asks for. If that fails, what needs none of it is still written."""
        try:
            if attempt.decision.task:
                await self._tasks.run(attempt)
            if attempt.lacks_pods:
                await self._read_pods(attempt)
        except NodewardError:
            self._stepper.again(attempt)
            if attempt.changes and not attempt.decision.irreversible:
                await self._patch(attempt, urgency)
            raise

    async def _read_pods(self, attempt: NodeAttempt, *, latest: bool = False) -> None:
        name = attempt.node.name
        pods = await PodReader(self.cluster).pods_on(name, latest=latest)
        attempt.pods = self._evictions.with_refusals(name, pods)
        self._stepper.again(attempt)

    async def _notify(self, attempt: NodeAttempt) -> None:
        notice, repair = attempt.decision.notice, attempt.decision.record.repair
        if repair and repair.request and repair.request.id == notice:
            # The agent can see neither a pod that has just landed, nor a pause or a halt.
            await self._read_pods(attempt, latest=True)
            await self._stepper.check_live(attempt)
            if attempt.changes or attempt.decision.notice != notice:
                raise OutdatedError
        self.gate.check()
        await self._notifier.notify(attempt.node.name, notice)

    async def _patch(self, attempt: NodeAttempt, urgency: Urgency) -> bool:
        """Returns False if the node has to be decided again. It is then in the queue."""
        node, decision = attempt.node, attempt.decision
        self._unanswered[node.name] = node, decision
        try:
            attempt.node = written = await self._write_or_narrow(node, decision.patch) or node
        except ApiError as error:
            if not error.outdated:
                raise
            if not await self.cache.node_informer.refresh(node.name):
                raise OutdatedError from error
            written = node
        if written is node:
            self.queue.add(node.name, urgency)
            return False
        self._announce(node, decision, written)
        self.ledger.enter(written, decision.share, None)
        if (decision.patch.labels, decision.patch.taints) != (written.labels, written.taints):
            self.queue.add(node.name, Urgency.SINGLE)  # an admission webhook had its say
        return True

    def _announce(self, node: Node, decision: Decision, written: Node) -> None:
        """Passes on the events of a decision whose patch is stored."""
        self._unanswered.pop(node.name, None)
        note_decision(node, decision)
        self.incidents.look(node, written, decision, decision.events)
        for event in decision.events:
            if isinstance(event, events.Reopened) and event.still_failing:
                self.publisher.announce_reopening(node, event.still_failing)

    async def _write_or_narrow(self, node: Node, patch: NodePatch) -> Node | None:
        """Writes the patch. If it is denied, finds out what can be written instead.

        Returns None where parts of it turn out to be locked. Where that is not the cause, as with
        a record that no longer fits among the annotations, a failing node is at least closed.
        """
        try:
            return await self._writer.write(node, patch)
        except NodewardError as error:
            self.failures.record_patch(node.name, error)
            if not (isinstance(error, ApiError) and error.denied):
                raise
            if await self._locks.discover(node, patch):
                return None
            closing = closing_only(node, patch)
            if closing.changes(node) and not _stays_emptied(node, patch):
                await self._writer.write(node, closing)
                log.warning("node %s: only this is written: %s", node.name, closing.describe(node))
            raise

    def _look_again(self, attempt: NodeAttempt, *, at_once: bool) -> None:
        name, decision = attempt.node.name, attempt.decision
        now = self.clock.now()
        delay = min(decision.requeue_at - now, poll_after(decision, attempt.pods, now))
        delay = 0 if at_once or attempt.lacks_pods else delay
        urgency = Urgency.RETRY if self._evictions.is_refused(name) else Urgency.SINGLE
        if (unlock := self._locks.expire_in(name)) < delay:
            delay, urgency = unlock, Urgency.RETRY
        self.queue.add_after(name, delay, urgency)

    def _back_off(self, name: str, attempt: NodeAttempt | None, error: Exception) -> None:
        wait = self.failures.record(name, error, attempt.intent if attempt else "")
        self.queue.add_after(name, wait, Urgency.RETRY)
        message = self.failures.by_node[name].message
        if attempt:
            self.publisher.show(name, unwritten(attempt.node, attempt.decision, message))
        elif node := self.cache.nodes.items.get(name):
            self.publisher.show_undecided(node, message)

    def _await_the_retry(self, attempt: NodeAttempt, failure: Failure) -> None:
        """Keeps a failing node's status true. Only a different change is worth an early retry."""
        name = attempt.node.name
        self.publisher.show(name, unwritten(attempt.node, attempt.decision, failure.message))
        early = attempt.intent != failure.change
        delay = 0 if early else failure.backoff.due - self.clock.monotonic()
        self.queue.add_after(name, delay, Urgency.RETRY)

    def _forget(self, name: str) -> None:
        self.ledger.forget(name)
        self._locks.forget(name)
        self.incidents.forget(name)
        self._unanswered.pop(name, None)
        self.publisher.show(name, {})
        self.failures.clear(name)
        self._evictions.keep_only(name, ())
        self.queue.add_after(name, inf)


def _stays_emptied(node: Node, patch: NodePatch) -> bool:
    """True if the node has nodeward's NoExecute taint, and is meant to keep it."""
    return any(taint.id in DRIFT_IDS and taint in patch.taints for taint in node.taints)
