"""Plays the operator's policy forward, on a copy of the cluster in which no hardware changes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf

from nodeward_api.pool import Action, Pool
from nodeward_api.record import Record, Repair
from nodeward_api.repair import RepairPhase
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.cluster.workloads import Workload, Workloads, schedulable
from nodeward_cli.scheduling.node_rules import selects_node
from nodeward_cli.terminal.progress import Advance, counted
from nodeward_operator.policy import (
    STALE_AFTER,
    Decision,
    FiledReport,
    Halt,
    Ledger,
    Node,
    Standing,
    World,
    step,
)

BY_DAEMON_SET = "DaemonSet"
_MOST_PATCHES = 12  # well above what a node needs to be closed, emptied and sent for repair


class When(StrEnum):
    """When something happens, the earliest first."""

    NOW = "now"
    LATER = "later"  # once the node has failed for as long as the pool asks
    IF_ACCEPTED = "ifAccepted"  # the same, but only after "nodeward accept pool/NAME"


@dataclass(frozen=True, slots=True)
class PodEviction:
    pod: str
    node: str
    when: When
    by: str  # Evict, Drain, or DaemonSet where its own controller deletes it
    cause: str  # the pool, or the DaemonSet
    anyway: bool = False


@dataclass(frozen=True, slots=True)
class NodeDrift:
    node: str
    pool: str
    when: When
    action: str


@dataclass(frozen=True, slots=True)
class NodeRepair:
    node: str
    pool: str
    when: When
    remedy: str  # or Retire


@dataclass(frozen=True, slots=True)
class Forecast:
    nodes: Mapping[str, Node]  # once the operator has done all that needs no waiting
    standings: Mapping[str, Mapping[str, Standing]]  # at that moment, by node and pool
    halts: Mapping[str, Halt]  # at that moment, by pool
    halts_if_accepted: Mapping[str, Halt]
    drifts: tuple[NodeDrift, ...]
    evictions: tuple[PodEviction, ...]
    reopened: Mapping[str, tuple[str, ...]]  # nodes that open while they fail, with the checks
    repairs: tuple[NodeRepair, ...]  # only the first step, as its result cannot be known


def forecast(
    snapshot: Snapshot,
    worlds: Sequence[World],
    workloads: Workloads,
    *,
    accepting: Collection[str] = (),
    title: str,
    advance: Advance,
) -> Forecast:
    """Plays `worlds` one after the other, and then accepts the pools in `accepting`."""
    run = _Run(snapshot, workloads)
    for world in worlds:
        run.world = world
        run.settle(counted(list(snapshot.nodes), title, advance))
    nodes, halts = dict(run.nodes), run.halts()
    standings = {name: decision.standings for name, decision in run.decisions.items()}

    run.when = When.LATER
    run.run_out_the_timers()
    run.when = When.IF_ACCEPTED
    pools = {
        name: replace(pool, accepted=True, accepted_at=inf)
        if name in accepting and isinstance(pool, Pool)
        else pool
        for name, pool in run.world.pools.items()
    }
    run.world = replace(run.world, pools=pools)
    run.settle(run.failing_nodes())
    run.run_out_the_timers()
    return Forecast(
        nodes,
        standings,
        halts,
        run.halts(),
        tuple(run.drifts),
        tuple(run.evictions),
        run.reopened,
        tuple(run.repairs.values()),
    )


class _Run:
    """One playing of the policy. Evicted pods leave at once, which frees their node's slot."""

    def __init__(self, snapshot: Snapshot, workloads: Workloads) -> None:
        self.world, self.now, self.when = snapshot.world, snapshot.now, When.NOW
        self.nodes = dict(snapshot.nodes)
        self.decisions: dict[str, Decision] = {}
        self.drifts: list[NodeDrift] = []
        self.evictions: list[PodEviction] = []
        self.reopened: dict[str, tuple[str, ...]] = {}
        self.repairs: dict[str, NodeRepair] = {}
        self._reports = dict(snapshot.reports)
        self._pods, self._daemon_sets = dict(workloads.by_node), workloads.daemon_sets
        self._ledger = Ledger()

    def settle(self, names: Iterable[str]) -> None:
        """Patches these nodes until nothing changes."""
        for name in names:
            self._reconcile(name, counted=False)
        for name in list(self._ledger.waiting):
            self._reconcile(name, counted=True)

    def failing_nodes(self) -> list[str]:
        return [
            name
            for name, decision in self.decisions.items()
            if any(standing.closed for standing in decision.standings.values())
            or _repair_of(self.nodes[name])
        ]

    def run_out_the_timers(self) -> None:
        """Moves the clock past every timer, and repeats the report of each failing node."""
        waits = (
            max(pool.spec.on_drift.after, pool.spec.on_drift.after_restart, _patience(pool))
            for pool in self.world.pools.values()
            if isinstance(pool, Pool)
        )
        later, names = self.now + max(waits, default=0) + 60, self.failing_nodes()
        for name in names:
            if (filed := self._reports.get(name)) and self.now < filed.written + STALE_AFTER:
                self._reports[name] = reported_again(filed, later)
        self.now = later
        self.settle(names)

    def halts(self) -> dict[str, Halt]:
        return {
            name: halt
            for name, pool in self.world.pools.items()
            if (halt := self._ledger.halt(pool, self.world.limits))
        }

    def _reconcile(self, name: str, *, counted: bool) -> None:
        if self.when is not When.NOW and _is_requested(self.nodes[name]):
            return  # what comes next depends on the remedy's result
        for _ in range(_MOST_PATCHES):
            node, pods = self.nodes[name], self._pods.get(name, ())
            decision = self.decisions[name] = step(
                self.world,
                node,
                self._reports.get(name),
                self._ledger,
                now=self.now,
                counted=counted,
                pods=tuple(each.pod for each in pods),
            )
            if patched := decision.marking.changes(node):
                self.nodes[name] = decision.marking.applied_to(node)
                self._ledger.enter(self.nodes[name], decision.share)
            self._note_effects(node, self.nodes[name], decision)
            self._note_repair(node, self.nodes[name], decision)
            if not patched and len(self._pods.get(name, ())) == len(pods):
                return

    def _note_effects(self, old: Node, new: Node, decision: Decision) -> None:
        if decision.reopened:
            self.reopened[new.name] = decision.reopened
        before = old.record.pools if isinstance(old.record, Record) else {}
        for name, entry in new.record.pools.items() if isinstance(new.record, Record) else ():
            if entry.action and (name not in before or before[name].action is not entry.action):
                self.drifts.append(NodeDrift(new.name, name, self.when, entry.action))
        for action, by_pool in ((Action.EVICT, decision.doomed), (Action.DRAIN, decision.drain)):
            for pool, pods in by_pool.items():
                for each in self._pods[new.name] if pods else ():
                    if each.pod in pods:
                        self._evict(new.name, each, action, pool)
        if old.labels != new.labels:
            for each in self._pods.get(new.name, ()):
                daemon = self._daemon_sets.get(each.daemon_set)
                if daemon and not selects_node(daemon, schedulable(new)):
                    self._evict(new.name, each, BY_DAEMON_SET, each.daemon_set)

    def _note_repair(self, old: Node, new: Node, decision: Decision) -> None:
        if not isinstance(record := new.record, Record):
            return
        repair = record.repair
        if record.retired and isinstance(old.record, Record) and not old.record.retired:
            pool = next(iter(record.pools), "")
            self.repairs.setdefault(new.name, NodeRepair(new.name, pool, self.when, "Retire"))
        elif repair and repair.phase is not RepairPhase.WAITING:
            found = NodeRepair(new.name, repair.pool, self.when, repair.remedy)
            self.repairs.setdefault(new.name, found)
        if repair and repair.slot and _is_requested(new):
            # The remedy is taken to end, which frees its slot for the next node.
            freed = replace(record, repair=replace(repair, slot=False))
            self.nodes[new.name] = replace(new, record=freed, version=f"{new.version}+")
            self._ledger.enter(self.nodes[new.name], replace(decision, repair_slot="").share)

    def _evict(self, node: str, workload: Workload, by: str, cause: str) -> None:
        self._pods[node] = tuple(each for each in self._pods[node] if each is not workload)
        self.evictions.append(PodEviction(str(workload.pod), node, self.when, by, cause))


def _repair_of(node: Node) -> Repair | None:
    return node.record.repair if isinstance(node.record, Record) else None


def _is_requested(node: Node) -> bool:
    repair = _repair_of(node)
    return repair is not None and repair.phase is RepairPhase.REQUESTED


def _patience(pool: Pool) -> int:
    """How long a repair waits for pods to finish; 0 if there is no limit to run out."""
    return (pool.spec.repair.wait_for_pods or 0) if pool.spec.repair else 0


def reported_again(filed: FiledReport, moment: float) -> FiledReport:
    """The report once every check has run again, with the same result."""
    checks = tuple(replace(check, run="") for check in filed.report.checks)
    return replace(filed, report=replace(filed.report, checks=checks), written=moment)
