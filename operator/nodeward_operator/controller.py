"""Connects the operator's parts. The client and the clock are passed in."""

from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.cache.pool_informer import PoolWatcher
from nodeward_operator.health import Health
from nodeward_operator.incidents.recorder import IncidentRecorder
from nodeward_operator.incidents.upkeep import Retention
from nodeward_operator.leader.gate import Gate
from nodeward_operator.leader.lease import Elector
from nodeward_operator.metrics.gauges import Gauges
from nodeward_operator.policy.budget import Ledger
from nodeward_operator.reconcile.budget_line import BudgetLine
from nodeward_operator.reconcile.failures import Failures
from nodeward_operator.reconcile.reconciler import Reconciler
from nodeward_operator.status.events import Events
from nodeward_operator.status.node_condition import ConditionWriter
from nodeward_operator.status.pools import Statuses
from nodeward_operator.status.publisher import StatusPublisher
from nodeward_operator.work.queue import WorkQueue
from nodeward_operator.work.signal import Signal


@dataclass(frozen=True, slots=True)
class OperatorOptions:
    """The flags of `nodeward operator`."""

    max_writes: int
    deletion_grace: float
    dead_watch_after: float
    keep_incidents: int = 90 * 86400
    max_incidents: int = 10_000
    node_condition: bool = False
    listen: tuple[str, int] | None = None
    webhook_listen: tuple[str, int] | None = None
    webhook_url: str | None = None


class Controller:
    def __init__(
        self, cluster: Cluster, clock: Clock, pool_watcher: PoolWatcher, options: OperatorOptions
    ) -> None:
        self._workers = options.max_writes
        self.changed = changed = Signal()
        queue, ledger = WorkQueue(changed, max_retries=max(1, self._workers // 4)), Ledger()
        self.cache = cache = Cache(cluster, clock, queue, changed, pool_watcher)
        self.elector = Elector(cluster, clock, changed, on_elected=cache.restart_timers)
        self.gate = gate = Gate(clock, self.elector, cache, changed, options.max_writes)

        self._events = events = Events(cluster, gate, queue, changed)
        self._statuses = Statuses(cluster, clock, cache, gate, queue, ledger, events, changed)
        condition = ConditionWriter(cluster, clock, cache, gate) if options.node_condition else None
        publisher = StatusPublisher(clock, cache, self._statuses, events, condition)

        self._deletions = Deletions(cluster, clock, cache, changed, options.deletion_grace)
        self._line = line = BudgetLine(cache, gate, queue, ledger, changed)
        self._failures = failures = Failures(clock)
        retention = Retention(options.keep_incidents, options.max_incidents)
        self._incidents = IncidentRecorder(
            cluster, clock, cache, self.elector, gate, queue, changed, retention, events
        )
        self._reconciler = Reconciler(
            cluster,
            clock,
            cache,
            gate,
            queue,
            ledger,
            line,
            self._deletions,
            publisher,
            failures,
            self._incidents,
        )

        self.health = Health(
            clock, cache, self.elector, changed, options.dead_watch_after, self._write_problems
        )
        self.gauges = Gauges(
            clock,
            cache,
            self.elector,
            queue,
            self._statuses,
            unpatched=failures.by_node,
            trouble=lambda: self.health.trouble,
        )

    def loops(self) -> list[Coroutine[Any, Any, None]]:
        """The coroutines to run side by side. None of them ever returns."""
        return [
            self.elector.run(self.health.lease_annotations),
            *(informer.run() for informer in self.cache.informers),
            self.cache.test_pod_informer.run(),
            self.cache.demand.informer.run(),
            self.cache.device_rules.run(),
            self._reconciler.watchdog.run(),
            *(self._reconciler.work() for _ in range(self._workers)),
            self._line.run(),
            self._line.catch_up(),
            self._deletions.run(),
            self._statuses.run(),
            self._statuses.show_blindness(),
            self._events.run(),
            *self._incidents.loops(),
            self.health.run(),
        ]

    def _write_problems(self) -> list[str]:
        catching_up = "" if self.gate.caught_up else self._line.problem
        return [
            self._failures.problem,
            self._statuses.problem,
            catching_up,
            self.cache.missing_right,
        ]
