"""Metrics of how the cluster stands, read from the cache at each scrape."""

from collections import Counter
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from nodeward_api.checks import Status
from nodeward_api.clock import Clock
from nodeward_api.pool import Action, Pool
from nodeward_api.status import Reason, State
from nodeward_api.stored import NEVER
from nodeward_api.text import printable
from nodeward_api.units import format_time
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.lease import Elector
from nodeward_operator.metrics.counters import NODE_EVICTIONS
from nodeward_operator.policy.attention import attended_by
from nodeward_operator.policy.evidence import staleness
from nodeward_operator.policy.faults import FLAP_WINDOW
from nodeward_operator.policy.messages import wait_command
from nodeward_operator.policy.remedy import repair_stage
from nodeward_operator.policy.summary import degradation
from nodeward_operator.status.pools import Statuses
from nodeward_operator.work.queue import WorkQueue

_MAX_CHECK_SERIES = 200  # nodes choose these names


class _Gauge(dict[tuple[str, ...], float]):
    """A metric's samples, by the values of their labels."""

    def __init__(self, name: str, meaning: str, *labels: str) -> None:
        self._name, self._meaning, self._labels = name, meaning, labels

    def family(self) -> GaugeMetricFamily:
        family = GaugeMetricFamily(f"nodeward_{self._name}", self._meaning, labels=self._labels)
        for values, number in self.items():
            family.add_metric([printable(value) for value in values], float(number))
        return family


def _single(name: str, meaning: str, number: float) -> _Gauge:
    gauge = _Gauge(name, meaning)
    gauge[()] = number
    return gauge


@dataclass(eq=False)
class Gauges(Collector):
    clock: Clock
    cache: Cache
    elector: Elector
    queue: WorkQueue
    statuses: Statuses
    unpatched: Sized
    trouble: Callable[[], str]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        return (gauge.family() for gauge in self._all())

    def _all(self) -> Iterator[_Gauge]:
        leading, skew = self.elector.leading, self.clock.skew()
        yield _single("leader", "1 on the replica that writes.", leading)
        yield _single("operator_failing", "1 while it is failing to act.", bool(self.trouble()))
        yield _single("clock_skew_seconds", "This clock minus the API server's.", skew)
        if leading:  # or every sum would count the cluster twice
            paused = self.cache.world.limits.paused
            yield _single("nodes_unpatched", "Nodes whose last update failed.", len(self.unpatched))
            yield _single("queue_depth", "Nodes waiting for a decision.", len(self.queue))
            yield _single("evictions_paused", "1 while the pause switch is on.", paused)
            yield from self._pools()
            yield from self._reports()
            yield from self._records()

    def _pools(self) -> Iterator[_Gauge]:
        nodes = _Gauge("pool_nodes", "Nodes in each state.", "pool", "state")
        gpus = _Gauge("gpus", "GPUs by the state of their node.", "pool", "state")
        available = _Gauge("pool_available_nodes", "Nodes that can take a pod.", "pool")
        held = _Gauge("pool_held_nodes", "Nodes that are held.", "pool")
        overdue = _Gauge("pool_tests_overdue", "Nodes past burnIn.every.", "pool")
        unattended = _Gauge("pool_unattended_nodes", "Nodes in trouble that need a person.", "pool")
        rollout = _Gauge("pool_rollout_nodes", "Nodes in a rollout.", "pool", "remedy", "stage")
        conditions = _Gauge("pool_condition", "1 where it is True.", "pool", "type")
        problems = _Gauge("node_problem", "1 if not Ready.", "pool", "node", "state", "reason")
        waived = _Gauge("node_waived", "1 for each node that a waiver keeps open.", "node")
        for pool, stored in self.cache.pools.items.items():
            available[pool,] = stored.status.get("available", 0)
            held[pool,] = stored.status.get("held", 0)
            overdue[pool,] = stored.status.get("testsOverdue", 0)
            unattended[pool,] = 0
            for state in State:
                nodes[pool, state] = gpus[pool, state] = 0
            for action in Action:
                NODE_EVICTIONS.labels(pool, action)  # a series that begins at 1 shows no increase
            for node, status in self.statuses.statuses(pool).items():
                if status.state:
                    nodes[pool, status.state] += 1
                    gpus[pool, status.state] += status.gpus - status.open_gpus
                    gpus[pool, State.READY] += status.open_gpus
                    unattended[pool,] += bool(degradation(status)) and not status.attended
                if status.state not in (None, State.READY):
                    problems[pool, node, str(status.state), status.reason] = 1
                elif status.reason == Reason.WAIVED:
                    waived[node,] = 1
            for condition in stored.status.get("conditions", ()):
                conditions[pool, condition["type"]] = condition["status"] == "True"
            if progress := stored.status.get("rollout"):
                for stage in ("done", "active", "waiting", "stopped"):
                    rollout[pool, progress["remedy"], stage] = progress[stage]
        of_pools = (nodes, gpus, available, held, overdue, unattended, rollout, conditions)
        yield from (*of_pools, problems, waived)

    def _records(self) -> Iterator[_Gauge]:
        about_a_wait = ("node", "phase", "for", "reason", "pods", "command")
        waiting = _Gauge("node_waiting_since_seconds", "When its wait began.", *about_a_wait)
        attended = _Gauge(
            "node_attended", "1 if it is out of service and needs nobody.", "node", "by"
        )
        held = _Gauge("node_held_since_seconds", "When its hold began.", "node", "reason", "until")
        closed = _Gauge("node_closed_gpus", "Closed GPUs on each open node.", "node")
        tested = _Gauge("node_last_tested_seconds", "When its last test ended.", "node")
        scores = _Gauge("node_test_score", "Its last test's score.", "node", "template")
        retired = _Gauge("node_retired", "1 for each retired node.", "node")
        repairing = _Gauge("node_repairing", "1 for each repair.", "node", "phase")
        flaps = _Gauge("node_flaps", "Failures in quick succession.", "pool", "node")
        now = self.clock.now()
        for name, node in self.cache.nodes.items.items():
            record = node.known_record
            if is_held := now < node.held_until:
                until = format_time(node.held_until) if node.held_until < NEVER else ""
                held[name, node.hold_reason, until] = self.cache.held_since.get(name, now)
            if by := attended_by(record, held=is_held):
                attended[name, by] = 1
            if record.retired:
                retired[name,] = 1
            if record.closed_gpus:
                closed[name,] = len(record.closed_gpus)
            if test := record.last_test:
                tested[name,] = test.since
                scores.update({} if test.score is None else {(name, test.template): test.score})
            if record.repair:
                repairing[name, repair_stage(record, record.repair)] = 1
            if wait := record.wait:
                about = (record.phase, wait.reason.kind, wait.reason, ",".join(wait.pods))
                waiting[name, *about, wait_command(wait, name)] = wait.since
            calm = record.in_service and now - record.since >= FLAP_WINDOW
            if record.flaps > 1 and not calm:
                checked = (p for p in record.pools if _can_fail(self.cache.world.pools.get(p)))
                flaps.update({(pool, name): record.flaps for pool in checked})
        yield from (waiting, attended, held, closed, tested, scores, retired, repairing, flaps)

    def _reports(self) -> Iterator[_Gauge]:
        now, oldest = self.clock.now(), 0.0
        reports = _Gauge("reports", "Nodes by the state of their report.", "freshness")
        reports.update({("fresh",): 0, ("stale",): 0, ("absent",): 0})
        stale = _Gauge("node_report_stale", "1 for each node whose report is stale.", "node")
        checks = _Gauge("checks", "Nodes where a check does not pass.", "check", "status", "reason")
        found = Counter[tuple[str, ...]]()
        for name, node in self.cache.nodes.items.items():
            filed = self.cache.reports.items.get(name)
            if filed is None or filed.owner != node.uid:
                reports["absent",] += 1
                continue
            oldest = max(oldest, now - filed.written)
            if staleness(node, filed, now):
                stale[name,] = 1
            reports["stale" if (name,) in stale else "fresh",] += 1
            for check in filed.report.checks:
                if check.status in (Status.FAIL, Status.UNKNOWN):
                    found[check.name, check.status, check.reason] += 1
        checks.update(found.most_common(_MAX_CHECK_SERIES))
        yield from (reports, stale, checks)
        yield _single("oldest_report_age_seconds", "Age of the oldest report.", oldest)


def _can_fail(pool: object) -> bool:
    return isinstance(pool, Pool) and pool.spec.can_fail
