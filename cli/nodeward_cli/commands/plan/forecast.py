"""The operator, played forward on a copy of the cluster in which no hardware changes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from nodeward_api.pool import Action, Pool
from nodeward_api.record import Record
from nodeward_api.status import State
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.commands.plan.workloads import Workload, Workloads, schedulable
from nodeward_cli.scheduling.node_rules import wants
from nodeward_cli.terminal.progress import Advance, counted
from nodeward_operator.policy.budget import CLUSTER, NOTHING, Halt, halt
from nodeward_operator.policy.decide import decide
from nodeward_operator.policy.decision import Decision, Marking, Standing
from nodeward_operator.policy.drift import drift_taint
from nodeward_operator.policy.evidence import STALE_AFTER
from nodeward_operator.policy.ledger import Ledger
from nodeward_operator.policy.pods import to_evict
from nodeward_operator.policy.world import Node, World

BY_DAEMON_SET = "DaemonSet"
_MOST_PATCHES = 8  # a node needs three at most: to close it, to empty it, and to free its slot


class When(StrEnum):
    """The earliest first."""

    NOW = "now"
    LATER = "later"  # once the node has failed for as long as the pool asks
    IF_ACCEPTED = "ifAccepted"  # the same, but only after "nodeward accept pool/NAME"


@dataclass(frozen=True, slots=True)
class Eviction:
    pod: str
    node: str
    when: When
    by: str  # Evict, Drain, or DaemonSet where its own controller deletes it
    cause: str  # the pool, or the DaemonSet
    anyway: bool = False


@dataclass(frozen=True, slots=True)
class Drift:
    node: str
    pool: str
    when: When
    action: str


@dataclass(frozen=True, slots=True)
class Forecast:
    nodes: Mapping[str, Node]  # once the operator has done all that needs no waiting
    standings: Mapping[str, Mapping[str, Standing]]  # at that moment, by node and pool
    halts: Mapping[str, Halt]  # at that moment, by pool
    halts_if_accepted: Mapping[str, Halt]
    drifts: tuple[Drift, ...]
    evictions: tuple[Eviction, ...]


def forecast(
    snapshot: Snapshot,
    worlds: Sequence[World],
    workloads: Workloads,
    *,
    accepting: Collection[str] = (),
    title: str,
    advance: Advance,
) -> Forecast:
    """The operator sees `worlds` one after the other. The admin may accept the pools named."""
    run = _Run(snapshot, workloads)
    for run.world in worlds:
        run.settle(counted(list(snapshot.nodes), title, advance))
    nodes, halts = dict(run.nodes), run.halts()
    standings = {name: decision.standings for name, decision in run.decisions.items()}

    run.when = When.LATER
    run.outwait_the_timers()
    run.when = When.IF_ACCEPTED
    pools = {
        name: replace(pool, accepted=True) if name in accepting and isinstance(pool, Pool) else pool
        for name, pool in run.world.pools.items()
    }
    run.world = replace(run.world, pools=pools)
    run.settle(run.troubled())
    run.outwait_the_timers()
    return Forecast(nodes, standings, halts, run.halts(), tuple(run.drifts), tuple(run.evictions))


class _Run:
    """Evicted pods leave at once, so each node's slot is free again for the next."""

    def __init__(self, snapshot: Snapshot, workloads: Workloads) -> None:
        self.world, self.now, self.when = snapshot.world, snapshot.now, When.NOW
        self.nodes = dict(snapshot.nodes)
        self.decisions: dict[str, Decision] = {}
        self.drifts: list[Drift] = []
        self.evictions: list[Eviction] = []
        self._reports = dict(snapshot.reports)
        self._pods, self._daemon_sets = dict(workloads.by_node), workloads.daemon_sets
        self._ledger = Ledger()

    def settle(self, names: Iterable[str]) -> None:
        waiting = [name for name in names if self._reconcile(name, counted=False).needs_budget]
        for name in waiting:
            self._reconcile(name, counted=True)

    def troubled(self) -> list[str]:
        return [
            name
            for name, decision in self.decisions.items()
            if any(s.state in (State.SUSPECT, State.DRIFTED) for s in decision.standings.values())
        ]

    def outwait_the_timers(self) -> None:
        """Each live agent of a troubled node reports again, and reports the same."""
        waits = (
            max(pool.spec.on_drift.after, pool.spec.on_drift.after_restart)
            for pool in self.world.pools.values()
            if isinstance(pool, Pool)
        )
        later, names = self.now + max(waits, default=0) + 60, self.troubled()
        for name in names:
            if (filed := self._reports.get(name)) and self.now < filed.written + STALE_AFTER:
                self._reports[name] = replace(filed, written=later)
        self.now = later
        self.settle(names)

    def halts(self) -> dict[str, Halt]:
        totals, limits = self._ledger.totals, self.world.limits
        found = {
            name: halt(pool, limits, totals.get(name, NOTHING), totals.get(CLUSTER, NOTHING))
            for name, pool in self.world.pools.items()
            if isinstance(pool, Pool) and pool.spec.can_fail
        }
        return {name: each for name, each in found.items() if each}

    def _reconcile(self, name: str, *, counted: bool) -> Decision:
        for _ in range(_MOST_PATCHES):
            node, pods = self.nodes[name], self._pods.get(name, ())
            decision = self.decisions[name] = decide(
                self.world,
                node,
                self._reports.get(name),
                now=self.now,
                budget=self._ledger.budget(name, complete=counted),
                pods=tuple(each.pod for each in pods),
            )
            patched = decision.marking.changes(node)
            if patched:
                self.nodes[name] = _patched(node, decision.marking)
            self._ledger.enter(self.nodes[name], decision.share)
            self._note_effects(node, self.nodes[name])
            if not patched and len(self._pods.get(name, ())) == len(pods):
                break
        return decision

    def _note_effects(self, old: Node, new: Node) -> None:
        before = old.record.pools if isinstance(old.record, Record) else {}
        for name, entry in new.record.pools.items() if isinstance(new.record, Record) else ():
            pool = self.world.pools.get(name)
            if entry.action is None or not isinstance(pool, Pool):
                continue
            if name not in before or before[name].action is not entry.action:
                self.drifts.append(Drift(new.name, name, self.when, entry.action))
            pods = {each.pod: each for each in self._pods.get(new.name, ())}
            for pod in to_evict(pool.spec, entry, drift_taint(self.world.limits), pods):
                # NoExecute works for as long as it is there, and a drain only while it has a slot.
                if entry.action is Action.EVICT or (entry.slot and not pod.protected):
                    self._evict(new.name, pods[pod], entry.action, name)
        if old.labels != new.labels:
            for each in self._pods.get(new.name, ()):
                daemon = self._daemon_sets.get(each.daemon_set)
                if daemon and not wants(daemon, schedulable(new)):
                    self._evict(new.name, each, BY_DAEMON_SET, each.daemon_set)

    def _evict(self, node: str, workload: Workload, by: str, cause: str) -> None:
        self._pods[node] = tuple(each for each in self._pods[node] if each is not workload)
        self.evictions.append(Eviction(str(workload.pod), node, self.when, by, cause))


def _patched(node: Node, marking: Marking) -> Node:
    return replace(
        node,
        version=f"{node.version}+",  # as after a real patch, which the ledger waits for
        labels=marking.labels,
        taints=marking.taints,
        record=marking.record or node.record,
        accepted_gpus=None if marking.drop_annotations else node.accepted_gpus,
    )
