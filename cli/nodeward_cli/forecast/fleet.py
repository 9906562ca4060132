"""What a change does to every node and pod: now, later, and once its pools are accepted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import inf

from nodeward_api.pool import Action, Pool
from nodeward_api.record import Record
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.cluster.workloads import Workloads, schedulable
from nodeward_cli.forecast.node import why_in_words
from nodeward_cli.scheduling.node_rules import selects_node
from nodeward_cli.terminal.progress import Advance, counted
from nodeward_operator import policy
from nodeward_operator.policy import (
    Change,
    Decision,
    Fate,
    Fleet,
    Halt,
    MemberStatus,
    Node,
    PodFate,
    World,
    events,
)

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
    fate: Fate  # Blocked counts too, as the pod goes once its budget allows
    why: str = ""
    anyway: bool = False


@dataclass(frozen=True, slots=True)
class FinishingPod:
    """A pod that has to leave its node, and may finish first."""

    pod: str
    node: str
    when: When  # its node begins to wait for it
    pool: str
    why: str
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
    finishing: tuple[FinishingPod, ...]
    protected_until: Mapping[str, float]  # for each pod that finishes first or that a budget keeps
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
        effects.forget_waits()
        names = counted(list(snapshot.nodes), title, advance)
        present = policy.simulate(replace(fleet, world=world), names, until=fleet.now)
        fleet = effects.note(present, When.NOW)
    waiting = [name for name, each in present.decisions.items() if each.wait]
    effects.note(policy.simulate(fleet, waiting), When.LATER)
    pools = {
        name: replace(pool, accepted=True, accepted_at=inf)
        if name in accepting and isinstance(pool, Pool)
        else pool
        for name, pool in fleet.world.pools.items()
    }
    # From now again: once the last timer has ended, the other nodes' reports would be stale.
    accepted = replace(fleet, world=replace(fleet.world, pools=pools))
    if accepting:
        accepted = effects.note(policy.simulate(accepted, waiting), When.IF_ACCEPTED)
    return Forecast(
        fleet.nodes,
        {name: decision.pools for name, decision in present.decisions.items()},
        _halts(fleet),
        _halts(accepted),
        tuple(effects.drifts.values()),
        tuple(effects.evictions.values()),
        tuple(effects.finishing.values()),
        effects.protected_until,
        effects.reopened,
        tuple(effects.repairs.values()),
    )


def _halts(fleet: Fleet) -> dict[str, Halt]:
    pools, limits = fleet.world.pools.items(), fleet.world.limits
    return {name: halt for name, pool in pools if (halt := fleet.ledger.halt(pool, limits))}


@dataclass
class _Effects:
    workloads: Workloads
    drifts: dict[tuple[str, str], NodeDrift] = field(default_factory=dict)  # by node and pool
    evictions: dict[str, PodEviction] = field(default_factory=dict)  # by pod
    finishing: dict[str, FinishingPod] = field(default_factory=dict)
    protected_until: dict[str, float] = field(default_factory=dict)
    reopened: dict[str, tuple[str, ...]] = field(default_factory=dict)
    repairs: dict[str, NodeRepair] = field(default_factory=dict)

    def note(self, played: policy.Forecast, when: When) -> Fleet:
        for change in played.changes:
            self._note_change(change, when)
            self._note_drain(change.after.name, change.decision, when)
        for node, decision in played.decisions.items():
            self._note_drain(node, decision, when)  # one that only waits makes no change
        return played.fleet

    def forget_waits(self) -> None:
        """Of a world that is over, only what was done in it lasts."""
        self.finishing, self.protected_until = {}, {}
        self.evictions = {p: e for p, e in self.evictions.items() if e.fate is not Fate.BLOCKED}

    def _note_change(self, change: Change, when: When) -> None:
        node, record, old = change.after.name, change.decision.record, change.before.record
        for event in change.decision.events:
            match event:
                case events.Reopened(checks) if checks:
                    self.reopened[node] = checks
                case events.Drifted(pools, action):
                    for pool in pools:
                        self.drifts.setdefault((node, pool), NodeDrift(node, pool, when, action))
        if record.retired and isinstance(old, Record) and not old.retired:
            pool = old.repair.pool if old.repair else next(iter(record.pools), "")
            self.repairs.setdefault(node, NodeRepair(node, pool, when, "Retire"))
        if change.before.labels != change.after.labels:
            for workload in self.workloads.by_node.get(node, ()):
                pod, owner = str(workload.pod), workload.daemon_set
                daemon = self.workloads.daemon_sets.get(owner)
                if daemon and not selects_node(daemon, schedulable(change.after)):
                    deleted = PodEviction(pod, node, when, BY_DAEMON_SET, owner, Fate.DELETED)
                    self.evictions.setdefault(pod, deleted)

    def _note_drain(self, node: str, decision: Decision, when: When) -> None:
        drain, repair = decision.record.drain, decision.record.repair
        if repair and (repair.request or any(each.in_the_way for each in decision.fates)):
            self.repairs.setdefault(node, NodeRepair(node, repair.pool, when, repair.remedy))
        pool = (drain and drain.pool) or (repair and repair.pool) or ""
        for each in decision.fates:
            pod = str(each.pod)
            if each.fate in (Fate.FINISHES, Fate.BLOCKED):
                self.protected_until.setdefault(pod, each.until)
            if each.fate is Fate.FINISHES:
                found = FinishingPod(pod, node, when, pool, why_in_words(each))
                self.finishing.setdefault(pod, found)
            elif each.fate is Fate.BLOCKED:
                self.evictions.setdefault(pod, _eviction(each, node, pool, when))
        for each in decision.evict:
            known = self.evictions.get(str(each.pod))
            if known is None or known.fate is Fate.BLOCKED:
                self.evictions[str(each.pod)] = _eviction(each, node, pool, when)


def _eviction(fate: PodFate, node: str, pool: str, when: When) -> PodEviction:
    by = Action.EVICT if fate.fate is Fate.EVICTED else Action.DRAIN
    return PodEviction(str(fate.pod), node, when, by, pool, fate.fate, why_in_words(fate))
