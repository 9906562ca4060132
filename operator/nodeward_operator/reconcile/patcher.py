"""Stores a decision on its Node, and passes on its events once it is stored, exactly once."""

import logging
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_operator.cache.cache import Cache
from nodeward_operator.incidents.recorder import IncidentRecorder
from nodeward_operator.leader.gate import ClosedError
from nodeward_operator.policy import Decision, Ledger, Node, closing_only, events
from nodeward_operator.policy.marks import DRIFT_IDS
from nodeward_operator.reconcile.attempt import NodeAttempt, OutdatedError
from nodeward_operator.reconcile.decision_log import note_decision
from nodeward_operator.reconcile.failures import is_refusal
from nodeward_operator.reconcile.locks import Locks
from nodeward_operator.reconcile.node_writer import NodeWriter
from nodeward_operator.status.publisher import StatusPublisher

log = logging.getLogger(__name__)

_MAY_STILL_LAND = 120.0  # well beyond the API server's own limit on a request
_REMEMBERED = 8  # back-offs allow no more patches within that time


class _Sent(NamedTuple):
    at: float
    node: Node
    decision: Decision


@dataclass
class Patcher:
    clock: Clock
    cache: Cache
    writer: NodeWriter
    locks: Locks
    ledger: Ledger
    publisher: StatusPublisher
    incidents: IncidentRecorder
    _unanswered: dict[str, deque[_Sent]] = field(default_factory=dict)

    async def apply(self, attempt: NodeAttempt) -> bool:
        """Returns False if the node has to be decided again, as it has changed or has locks."""
        node, decision = attempt.node, attempt.decision
        self._notice_what_landed(node)
        if not attempt.changes:
            self.incidents.look(node, node, decision, ())
            return True
        try:
            written = await self._write_or_narrow(node, decision)
        except ApiError as error:
            if not error.outdated:
                raise
            if not await self.cache.node_informer.refresh(node.name):
                raise OutdatedError from error
            return False
        if written is None:
            return False
        if written.version == node.version:
            raise ApiError(403, "an admission webhook undoes the whole patch")
        attempt.node = written
        self._unanswered.pop(node.name, None)
        self._announce(node, decision, written)
        self.ledger.enter(written, decision.share, None)
        return True

    def may_still_land(self, node: str) -> bool:
        sent = self._unanswered.get(node)
        return bool(sent and self.clock.monotonic() < sent[-1].at + _MAY_STILL_LAND)

    def forget(self, node: str) -> None:
        self._unanswered.pop(node, None)

    def _notice_what_landed(self, node: Node) -> None:
        """A patch can be applied only while the Node keeps the version that it was made for."""
        sent = self._unanswered.get(node.name)
        if not sent or sent[-1].node.version == node.version:
            return
        del self._unanswered[node.name]
        for _, before, decision in sent:
            if decision.patch.record == node.record != before.record:
                self._announce(before, decision, node)
                return

    def _announce(self, before: Node, decision: Decision, written: Node) -> None:
        note_decision(before, decision)
        self.incidents.look(before, written, decision, decision.events)
        self.publisher.announce(before, decision.pools)
        for event in decision.events:
            if isinstance(event, events.Reopened) and event.still_failing:
                self.publisher.announce_reopening(before, event.still_failing)

    async def _write_or_narrow(self, node: Node, decision: Decision) -> Node | None:
        """Writes the patch. If it is denied, finds out what can be written instead.

        Returns None where parts of it turn out to be locked. Where that is not the cause, as with
        a record that no longer fits among the annotations, a failing node is at least closed.
        """
        patch = decision.patch
        try:
            return await self.writer.write(node, patch)
        except BaseException as error:  # also a cancellation
            if _leaves_it_open(error):
                unanswered = self._unanswered.setdefault(node.name, deque(maxlen=_REMEMBERED))
                unanswered.append(_Sent(self.clock.monotonic(), node, decision))
            if not (isinstance(error, ApiError) and error.denied):
                raise
            if await self.locks.discover(node, patch):
                return None
            closing = closing_only(node, patch)
            stays_emptied = any(t.id in DRIFT_IDS and t in patch.taints for t in node.taints)
            if closing.changes(node) and not stays_emptied:
                await self.writer.write(node, closing)
                log.warning("node %s: only this is written: %s", node.name, closing.describe(node))
            raise


def _leaves_it_open(error: BaseException) -> bool:
    """True if the patch may have been applied, or may still be."""
    if isinstance(error, ApiError):
        return not (is_refusal(error) or error.overloaded)
    return not isinstance(error, ClosedError)
