"""What a change does to every node and pod: now, later, and once its pools are accepted."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import inf

from nodeward_api.pool import Action, Pool
from nodeward_api.record import Record
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.cluster.workloads import Workloads, schedulable
from nodeward_cli.scheduling.node_rules import selects_node
from nodeward_cli.terminal.progress import Advance, counted
from nodeward_operator import policy
from nodeward_operator.policy import Change, Fate, Fleet, Halt, MemberStatus, Node, World, events

BY_DAEMON_SET = "DaemonSet"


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
    statuses: Mapping[str, Mapping[str, MemberStatus]]  # at that moment, by node and pool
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
    pods = {node: tuple(each.pod for each in found) for node, found in workloads.by_node.items()}
    fleet = Fleet(snapshot.world, snapshot.nodes, snapshot.reports, pods, snapshot.now)
    effects = _Effects(workloads)
    for world in worlds:
        names = counted(list(snapshot.nodes), title, advance)
        present = policy.simulate(replace(fleet, world=world), names, until=fleet.now)
        fleet = effects.note(present, When.NOW)
    waiting = [name for name, each in present.decisions.items() if each.wait]
    later = effects.note(policy.simulate(fleet, waiting), When.LATER)
    pools = {
        name: replace(pool, accepted=True, accepted_at=inf)
        if name in accepting and isinstance(pool, Pool)
        else pool
        for name, pool in later.world.pools.items()
    }
    accepted = replace(later, world=replace(later.world, pools=pools))
    accepted = effects.note(policy.simulate(accepted, waiting), When.IF_ACCEPTED)
    return Forecast(
        fleet.nodes,
        {name: decision.pools for name, decision in present.decisions.items()},
        _halts(fleet),
        _halts(accepted),
        tuple(effects.drifts),
        tuple(effects.evictions.values()),
        effects.reopened,
        tuple(effects.repairs.values()),
    )


def _halts(fleet: Fleet) -> dict[str, Halt]:
    pools, limits = fleet.world.pools.items(), fleet.world.limits
    return {name: halt for name, pool in pools if (halt := fleet.ledger.halt(pool, limits))}


@dataclass
class _Effects:
    workloads: Workloads
    drifts: list[NodeDrift] = field(default_factory=list)
    evictions: dict[str, PodEviction] = field(default_factory=dict)  # by pod
    reopened: dict[str, tuple[str, ...]] = field(default_factory=dict)
    repairs: dict[str, NodeRepair] = field(default_factory=dict)

    def note(self, played: policy.Forecast, when: When) -> Fleet:
        for change in played.changes:
            self._note_events(change, when)
            for pod, by, cause in self._removals(change):
                self.evictions.setdefault(pod, PodEviction(pod, change.after.name, when, by, cause))
        return played.fleet

    def _note_events(self, change: Change, when: When) -> None:
        node, record, old = change.after.name, change.decision.record, change.before.record
        for event in change.decision.events:
            match event:
                case events.Reopened(checks) if checks:
                    self.reopened[node] = checks
                case events.Drifted(pools, action):
                    self.drifts += (NodeDrift(node, pool, when, action) for pool in pools)
        if record.retired and isinstance(old, Record) and not old.retired:
            pool = next(iter(record.pools), "")
            self.repairs.setdefault(node, NodeRepair(node, pool, when, "Retire"))
        elif (repair := record.repair) and (repair.request or record.drain):
            self.repairs.setdefault(node, NodeRepair(node, repair.pool, when, repair.remedy))

    def _removals(self, change: Change) -> Iterator[tuple[str, str, str]]:
        """A pod that a budget keeps counts too, as it goes once the budget allows."""
        decision, record = change.decision, change.decision.record
        pool = (record.drain and record.drain.pool) or (record.repair and record.repair.pool) or ""
        for each in (*decision.evict, *(f for f in decision.fates if f.fate is Fate.BLOCKED)):
            yield str(each.pod), Action.EVICT if each.fate is Fate.EVICTED else Action.DRAIN, pool
        if change.before.labels != change.after.labels:
            for workload in self.workloads.by_node.get(change.after.name, ()):
                daemon = self.workloads.daemon_sets.get(workload.daemon_set)
                if daemon and not selects_node(daemon, schedulable(change.after)):
                    yield str(workload.pod), BY_DAEMON_SET, workload.daemon_set
