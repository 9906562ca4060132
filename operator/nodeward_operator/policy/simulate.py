"""Steps the policy through time, on a copy of the cluster in which nothing else changes.

Agents that report now keep reporting the same. An evicted pod goes within `grace`, no job ends by
itself, and a disruption budget gives only the evictions that it allows now. A node's future ends
where a remedy is requested, as nobody knows whether that helps; its slot is then free.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.record import Record
from nodeward_api.wait import WaitReason
from nodeward_operator.policy.budget import Ledger
from nodeward_operator.policy.decide import step
from nodeward_operator.policy.decision import Decision
from nodeward_operator.policy.drain import load_of
from nodeward_operator.policy.evidence import staleness
from nodeward_operator.policy.lifecycle.phases import wants_task
from nodeward_operator.policy.world import (
    FiledReport,
    Load,
    Node,
    Pod,
    TaskState,
    TaskStatus,
    World,
)

_MOST_PATCHES = 12  # well above what a node needs to be closed, emptied and sent for repair
_NEEDS_A_REPORT = (WaitReason.NEXT_RUN, WaitReason.FRESH_REPORT)


@dataclass(frozen=True, slots=True)
class Fleet:
    world: World
    nodes: Mapping[str, Node]
    reports: Mapping[str, FiledReport]
    pods: Mapping[str, tuple[Pod, ...]]  # by node
    now: float
    ledger: Ledger = field(default_factory=Ledger)  # it may count further nodes
    tasks: Mapping[str, TaskStatus] = field(default_factory=dict)  # by node, where it is known
    grace: float = 0.0  # how long an evicted pod takes to go
    keeps_slots: bool = False  # after a request, for a caller that plays the agents itself


@dataclass(frozen=True, slots=True)
class Change:
    """A decision that patched a node or removed a pod."""

    time: float
    before: Node
    after: Node
    decision: Decision


@dataclass(frozen=True, slots=True)
class Forecast:
    fleet: Fleet  # at the end
    changes: tuple[Change, ...]
    decisions: Mapping[str, Decision]  # the last one of each node that was decided


def simulate(fleet: Fleet, names: Iterable[str] | None = None, *, until: float = inf) -> Forecast:
    """Plays these nodes, or all, until no timer is left or the next is later than `until`."""
    run = _Run(fleet)
    run.settle(fleet.nodes if names is None else names)
    while run.timers and (moment := min(run.timers.values())) <= until:
        run.now = moment
        run.settle([name for name, due in run.timers.items() if due == moment])
    end = Fleet(fleet.world, run.nodes, run.reports, run.pods, run.now, run.ledger)
    return Forecast(end, tuple(run.changes), run.decisions)


class _Run:
    def __init__(self, fleet: Fleet) -> None:
        self.start, self.now, self.ledger = fleet, fleet.now, fleet.ledger.copy()
        self.nodes, self.reports, self.pods = (
            dict(fleet.nodes),
            dict(fleet.reports),
            dict(fleet.pods),
        )
        self.decisions: dict[str, Decision] = {}
        self.changes: list[Change] = []
        self.timers: dict[str, float] = {}
        self._spent = Counter[str]()  # the evictions taken from each budget
        self._requested: set[str] = set()
        self._draining: set[str] = set()

    def settle(self, names: Iterable[str]) -> None:
        """As in the operator, all are counted before any gets a slot."""
        for name in names:
            self._reconcile(name, counted=False)
        revision = -1
        while revision != self.ledger.revision:
            revision = self.ledger.revision
            # A halt also stops the drains that are under way.
            for name in dict.fromkeys((*self.ledger.to_ask, *sorted(self._draining))):
                self._reconcile(name, counted=True)

    def _reconcile(self, name: str, *, counted: bool) -> None:
        for _ in range(0 if name in self._requested else _MOST_PATCHES):
            node, filed, pods = self.nodes[name], self._report(name), self._pods_on(name)
            world, task = self.start.world, self._task_of(node)
            node = replace(node, load=load_of(pods)) if pods or node.load != Load() else node
            self.decisions[name] = decision = step(
                world, node, filed, self.ledger, now=self.now, counted=counted, pods=pods, task=task
            )
            (self._draining.add if decision.record.drain else self._draining.discard)(name)
            patched = decision.patch.changes(node)
            if not (patched or decision.evict):
                break
            self.nodes[name] = after = decision.patch.applied_to(node) if patched else node
            self.changes.append(Change(self.now, node, after, decision))
            self._remove(name, [each.pod for each in decision.evict])
            self.ledger.enter(after, decision.share, None)
            if self._ends_with_a_request(after, decision):
                break
            if not (decision.wait or decision.record.task or decision.needs_demand):
                break
        if name in self.decisions and name not in self._requested:
            self._set_timer(name, self.decisions[name])

    def _report(self, name: str) -> FiledReport | None:
        """The report once every check has run again, with the same result."""
        filed = self.start.reports.get(name)
        if filed and self.now > self.start.now:
            if not staleness(self.start.nodes[name], filed, self.start.now):
                checks = tuple(replace(check, run="") for check in filed.report.checks)
                filed = replace(
                    filed, report=replace(filed.report, checks=checks), written=self.now
                )
            self.reports[name] = filed
        return filed

    def _task_of(self, node: Node) -> TaskStatus | None:
        """A task that is no longer wanted is gone at once."""
        record = node.record
        if isinstance(record, Record) and record.task and not wants_task(record):
            return TaskStatus(record.task.name, TaskState.GONE)
        return self.start.tasks.get(node.name)

    def _pods_on(self, name: str) -> tuple[Pod, ...]:
        def charged(pod: Pod) -> Pod:
            budgets = (
                replace(each, allowed=max(each.allowed - self._spent[each.name], 0))
                if each.allowed
                else each
                for each in pod.budgets
            )
            return replace(pod, budgets=tuple(budgets)) if pod.budgets else pod

        return tuple(map(charged, self.pods.get(name, ())))

    def _remove(self, name: str, pods: list[Pod]) -> None:
        if gone := {pod.uid for pod in pods}:
            self._spent.update(each.name for pod in pods for each in pod.budgets if each.allowed)
            deadline = self.now + self.start.grace
            self.pods[name] = tuple(
                replace(pod, deadline=deadline) if pod.uid in gone else pod
                for pod in self.pods[name]
                if self.start.grace or pod.uid not in gone
            )

    def _ends_with_a_request(self, node: Node, decision: Decision) -> bool:
        record = node.record
        if not (isinstance(record, Record) and record.repair and record.repair.request):
            return False
        if not self.start.keeps_slots:
            freed = replace(node, record=replace(record, repair=None, drain=None))
            self.ledger.enter(freed, decision.share, None)
        self.ledger.waiting.pop(node.name, None)
        self.timers.pop(node.name, None)
        self._requested.add(node.name)
        return True

    def _set_timer(self, name: str, decision: Decision) -> None:
        timer, filed = decision.timer, self.start.reports.get(name)
        asks = decision.notice or (decision.wait and decision.wait.reason in _NEEDS_A_REPORT)
        reports = filed and not staleness(self.start.nodes[name], filed, self.start.now)
        if (
            asks
            and reports
            and self.reports[name].written < self.now + (self.now == self.start.now)
        ):
            timer = min(timer, self.now + 1)
        if timer < inf:
            self.timers[name] = timer
        else:
            self.timers.pop(name, None)
