"""One look at one node: the policy's step, taken again whenever more has been read."""

import logging
from dataclasses import dataclass, field

from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.record import Record
from nodeward_api.status import State
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.policy import Decision, Ledger, Node, Pod, TaskStatus, step
from nodeward_operator.reconcile.budget_line import BudgetLine
from nodeward_operator.reconcile.evictions import Evictions
from nodeward_operator.reconcile.locks import Locks

log = logging.getLogger(__name__)


class OutdatedError(Exception):
    """The cache is behind the API server, so the node has to be decided again."""


@dataclass(slots=True)
class NodeAttempt:
    """`node` and `decision` are those of the latest step."""

    node: Node
    decision: Decision
    first: tuple[Node, Decision]  # from the cache alone
    pods: tuple[Pod, ...] | None = None
    task: TaskStatus | None = None

    @property
    def changes(self) -> bool:
        return self.decision.patch.changes(self.node)

    @property
    def lacks_pods(self) -> bool:
        return self.decision.needs_pods and self.pods is None

    @property
    def closes(self) -> bool:
        """True if it closes the node or a GPU, which waits for no read."""
        record = self.node.record
        before = record.closed_gpus if isinstance(record, Record) else {}
        if self.decision.record.closed_gpus.keys() - before.keys():
            return True
        return not self.node.closed and self.decision.patch.applied_to(self.node).closed

    @property
    def intent(self) -> str:
        """What it set out to change, in words."""
        node, decision = self.first
        return decision.patch.describe(node)


@dataclass
class Stepper:
    """Decides from the cache, and enters each result in the ledger."""

    cluster: Cluster
    clock: Clock
    cache: Cache
    ledger: Ledger
    line: BudgetLine
    locks: Locks
    deletions: Deletions
    evictions: Evictions
    _warned_of: set[str] = field(default_factory=set)

    def begin(self, name: str) -> NodeAttempt:
        first = node, decision = self._step(name, None, None)
        for pool in node.known_record.pools:
            self.deletions.notice(pool)
        return NodeAttempt(node, decision, first)

    def again(self, attempt: NodeAttempt) -> None:
        name = attempt.node.name
        if name not in self.cache.nodes.items:
            raise OutdatedError
        attempt.node, attempt.decision = self._step(name, attempt.pods, attempt.task)

    async def read_pods(self, attempt: NodeAttempt, *, latest: bool = False) -> None:
        name, reader = attempt.node.name, PodReader(self.cluster)
        pods = await reader.pods_on(name, latest=latest)
        for kind in reader.unread.keys() - self._warned_of:
            self._warned_of.add(kind)
            log.warning(
                "drains spare more pods until %s can be read: %s", kind, reader.unread[kind]
            )
        attempt.pods = self.evictions.with_answers(name, pods)
        self.again(attempt)

    async def check_live(self, attempt: NodeAttempt) -> None:
        """Decides again from the API server's own answers, since a watch may be lagging."""
        pools = [
            pool
            for pool, status in attempt.decision.pools.items()
            if status.wait or status.state not in (None, State.READY)
        ]
        if not await self.cache.refresh(attempt.node.name, pools):
            raise OutdatedError
        self.again(attempt)

    def _step(
        self, name: str, pods: tuple[Pod, ...] | None, task: TaskStatus | None
    ) -> tuple[Node, Decision]:
        node = self.cache.node(name)
        return node, step(
            self.cache.world,
            node,
            self.cache.reports.items.get(name),
            self.ledger,
            now=self.clock.now(),
            counted=self.line.counted,
            pods=pods,
            locked=self.locks.of(name),
            task=task,
        )
