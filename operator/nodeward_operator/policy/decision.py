"""The policy's output: how a node stands in each pool, and what to write to it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from math import inf

from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    ACCEPT_LINKS_ANNOTATION,
    CORDON_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
)
from nodeward_api.pool import Action, Spec
from nodeward_api.record import Entry, Errand, Record
from nodeward_api.status import State
from nodeward_operator.policy.budget import CLUSTER, NOTHING, Tallies, Tally, repair_scope
from nodeward_operator.policy.world import Node, Pod, Taint


@dataclass(frozen=True, slots=True)
class Failure:
    """The node has failed a check that it had passed. This lasts until it is Ready again."""

    since: int | None = None  # the drift timer, which runs only while there is evidence
    severe: bool = False  # the pool evicts for it
    harmless: bool = False  # by the last evidence, nothing fails that could evict
    unknown_since: int | None = None  # the one report in which the failing check is Unknown
    passing_since: int | None = None  # the recovery timer


@dataclass(frozen=True, slots=True)
class Eviction:
    """What is being done about a failure that has lasted."""

    action: Action | None  # None once it is stopped, while the pods that it deleted still leave
    since: int
    slot: bool  # it counts against maxConcurrent


@dataclass(frozen=True, slots=True)
class Standing:
    """One node's result in one pool. With no state, the node is outside the pool for `reason`."""

    state: State | None
    reason: str = ""
    message: str = ""
    outlook: str = ""  # what happens next, apart from a repair
    member: bool = False
    gpus: int = 0
    tally: Tally = NOTHING
    conflict: str = ""
    repair_blocked: str = ""
    eviction_blocked: str = ""
    change: str = ""  # in Preview: what Enforce would do
    available: bool = False  # Ready, and able to take a pod
    held: bool = False
    overdue: bool = False  # its report should have come by now
    broken: bool = False  # it fails now, in a way that a remediation tool may act on
    repairing: bool = False
    retired: bool = False
    repair_outlook: str = ""  # what its repair does next, or waits for

    # What the Node's record keeps.
    since: int = 0
    failure: Failure | None = None
    eviction: Eviction | None = None
    restarted: bool = False  # it has not been Ready since a reboot or a driver upgrade
    flaps: int = 0  # failures in quick succession
    joined: int = 0  # when it became a member, if it has not been Ready since

    @property
    def explanation(self) -> str:
        return "; ".join(part for part in (self.message, self.next_step) if part)

    @property
    def next_step(self) -> str:
        return "; ".join(part for part in (self.outlook, self.repair_outlook) if part)

    @property
    def closed(self) -> bool:
        return self.state is State.SUSPECT or self.state is State.DRIFTED

    @property
    def evicting(self) -> Action | None:
        """Evict or Drain while that is under way and the evidence for it stands."""
        if self.eviction is None or self.failure is None or self.failure.unknown_since:
            return None
        return None if self.eviction.action is Action.QUARANTINE else self.eviction.action

    def to_entry(self, settings: Spec | Entry) -> Entry:
        """The stored form. `settings` is the pool's spec, or the last entry if that is unknown."""
        if isinstance(settings, Entry):
            retain, exclusive = settings.retain, settings.exclusive
        else:
            retain, exclusive = settings.on_delete == "Retain", settings.on_drift.exclusive
        if self.state is State.READY:
            return _ready_entry(self.since, retain, failures=self.flaps, exclusive=exclusive)
        failure, eviction = self.failure or _NO_FAILURE, self.eviction or _NO_EVICTION
        return Entry(
            self.state or State.PENDING,
            self.since,
            retain,
            fault=self.failure is not None,
            severe=failure.severe,
            restart=self.restarted,
            failing_since=failure.since,
            passing_since=failure.passing_since,
            failures=self.flaps,
            action=eviction.action,
            action_since=eviction.since,
            slot=eviction.slot,
            unknown_since=failure.unknown_since,
            harmless=failure.harmless,
            joined=self.joined,
            exclusive=exclusive,
        )


@lru_cache(maxsize=1024)  # most nodes of a pool were admitted in the same few seconds
def standing_from(entry: Entry) -> Standing:
    """The standing that a stored entry stands for."""
    failure = eviction = None
    if entry.fault:
        harmless = entry.harmless or entry.passing_since is not None
        failure = Failure(
            entry.failing_since,
            entry.severe,
            harmless,
            entry.unknown_since,
            entry.passing_since,
        )
    if entry.action or entry.slot:
        eviction = Eviction(entry.action, entry.action_since, entry.slot)
    return Standing(
        entry.state,
        since=entry.since,
        failure=failure,
        eviction=eviction,
        restarted=entry.restart,
        flaps=entry.failures,
        joined=entry.joined,
    )


_ready_entry = lru_cache(maxsize=1024)(partial(Entry, State.READY))
_NO_FAILURE = Failure()
_NO_EVICTION = Eviction(None, 0, slot=False)


@dataclass(frozen=True, slots=True)
class Marking:
    """A node's labels, taints, cordon and record, which only ever change together."""

    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    record: Record | None  # None leaves the annotation as it is
    drop_annotations: tuple[str, ...] = ()
    cordon: bool | None = None  # set or lift nodeward's own cordon; None leaves it as it is

    def changes(self, node: Node) -> bool:
        return (
            self.labels != node.labels
            or self.taints != node.taints
            or not (self.record is None or self.record is node.record or self.record == node.record)
            or bool(self.drop_annotations)
            or self.cordon is not None
        )

    def applied_to(self, node: Node) -> Node:
        """The node as it is after the patch."""
        own_cordon = node.own_cordon and CORDON_ANNOTATION not in self.drop_annotations
        accepted = None if ACCEPT_ANNOTATION in self.drop_annotations else node.accepted_gpus
        return replace(
            node,
            version=f"{node.version}+",
            labels=self.labels,
            taints=self.taints,
            record=self.record or node.record,
            accepted_gpus=accepted,
            repair_request=None
            if REPAIR_ANNOTATION in self.drop_annotations
            else node.repair_request,
            release=None if RELEASE_ANNOTATION in self.drop_annotations else node.release,
            accepts_links=node.accepts_links
            and ACCEPT_LINKS_ANNOTATION not in self.drop_annotations,
            cordoned=node.cordoned if self.cordon is None else self.cordon,
            own_cordon=own_cordon if self.cordon is None else self.cordon,
        )

    def describe(self, node: Node) -> str:
        changes = [*_only_in(self, node, "+"), *_only_in(node, self, "-")]
        if self.cordon is not None:
            changes.append("+cordon" if self.cordon else "-cordon")
        return ", ".join(changes)


def _only_in(one: Marking | Node, other: Marking | Node, sign: str) -> list[str]:
    taints = set(map(str, other.taints))
    return [
        *(f"{sign}label {k}={v}" for k, v in one.labels.items() if other.labels.get(k) != v),
        *(f"{sign}taint {taint}" for taint in map(str, one.taints) if taint not in taints),
    ]


@dataclass(frozen=True, slots=True)
class Decision:
    marking: Marking
    standings: Mapping[str, Standing] = field(default_factory=dict)  # in each readable pool
    drain: Mapping[str, tuple[Pod, ...]] = field(default_factory=dict)  # by pool; after the patch
    wake_at: float = inf
    needs_pods: bool = False  # decide again with the node's pods
    needs_budget: bool = False  # decide again when the budget changes
    evicts: bool = False  # it starts an eviction or a remedy, adds NoExecute, or has pods to drain
    doomed: Mapping[str, tuple[Pod, ...]] = field(default_factory=dict)  # by pool, to NoExecute
    past_deadline: Set[str] = frozenset()  # pools whose pods are deleted if they cannot be evicted
    reopened: tuple[str, ...] = ()  # checks that still fail, on a node that no pool keeps closed
    frozen: Tallies = field(default_factory=dict)  # its count in the pools that are not in force
    repair_slot: str = ""  # the pool in which its repair holds a slot
    ring: str = ""  # a repair request that the agent has yet to answer; after the patch
    errand: Errand | None = None  # decide again with its status
    errand_wanted: bool = False  # it is to exist; otherwise it is to be deleted

    @property
    def share(self) -> Tallies:
        """What this node adds to the budget. The cluster counts it once, however many pools do."""
        share = {name: s.tally for name, s in self.standings.items() if s.tally is not NOTHING}
        share.update(self.frozen)
        if self.repair_slot:
            share[repair_scope(self.repair_slot)] = Tally(slots=1)
        if share:
            share[CLUSTER] = Tally(*map(max, zip(*share.values(), strict=True)))
        return share
