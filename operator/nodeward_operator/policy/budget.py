"""Counts failing nodes and slots, and says whether one more node may be emptied."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeward_api.limits import Limits
from nodeward_api.names import LIMITS_CONFIG_MAP
from nodeward_api.pool import Pool, UnreadablePool
from nodeward_api.record import Record
from nodeward_api.units import Limit
from nodeward_operator.policy.world import Node

CLUSTER = ""  # the scope beside the pools' names


class Tally(NamedTuple):
    admitted: int = 0
    failing: int = 0
    slots: int = 0

    def plus(self, other: "Tally", times: int = 1) -> "Tally":
        return Tally(
            self.admitted + times * other.admitted,
            self.failing + times * other.failing,
            self.slots + times * other.slots,
        )


Tallies = Mapping[str, Tally]
NOTHING = Tally()


@dataclass(frozen=True, slots=True)
class Budget:
    """The totals, as one node sees them."""

    totals: Tallies = field(default_factory=dict)
    own: Tallies = field(default_factory=dict)  # the part of `totals` that is this node's
    complete: bool = True  # False while nodes that could trip the halt are still uncounted

    def asking(self, scope: str) -> Tally:
        """The other nodes, and this one as admitted and failing but with no slot."""
        others = self.totals.get(scope, NOTHING).plus(self.own.get(scope, NOTHING), -1)
        return others.plus(Tally(admitted=1, failing=1))


class Halt(NamedTuple):
    reason: str
    message: str


def halt(pool: Pool, limits: Limits, in_pool: Tally, in_cluster: Tally) -> Halt | None:
    """Why no further node of this pool drifts, if that is so."""
    if limits.problem:
        return Halt("InvalidLimits", f"evictions are paused by a mistake in {limits.problem}")
    if limits.paused:
        return Halt("Paused", f"evictions are paused in the ConfigMap {LIMITS_CONFIG_MAP}")
    for whose, limit, tally in (
        ("pool", pool.spec.on_drift.halt_above, in_pool),
        ("cluster", limits.halt_above, in_cluster),
    ):
        if tally.failing > limit.of(tally.admitted):
            return Halt(
                "TooManyFailing",
                f"{tally.failing} of the {whose}'s {tally.admitted} admitted nodes are failing, "
                f"more than haltAbove ({limit}); look for a common cause, or raise the limit",
            )
    return None


def refusal(pool: Pool, limits: Limits, budget: Budget, *, needs_slot: bool) -> str:
    """Why this node may not drift now. Empty where it may."""
    in_pool, in_cluster = budget.asking(pool.name), budget.asking(CLUSTER)
    if halt(pool, limits, in_pool, in_cluster):
        return "evictions are halted"
    if needs_slot and (
        _full(pool.spec.on_drift.max_concurrent, in_pool)
        or _full(limits.max_concurrent, in_cluster)
    ):
        return "it waits for a free slot under maxConcurrent"
    return "" if budget.complete else "it waits until every node is counted"


def _full(limit: Limit, tally: Tally) -> bool:
    return tally.slots >= limit.of(tally.admitted)


class Ledger:
    """The running totals over all nodes.

    A slot counts from before its patch is sent until its release is confirmed.
    """

    def __init__(self) -> None:
        self.totals: dict[str, Tally] = {}
        self.revision = 0  # rises when a waiting node might get another answer
        self.waiting: dict[str, None] = {}  # the nodes that wait for the budget, longest first
        self._shares: dict[str, Tallies] = {}
        self._unconfirmed: dict[str, tuple[str, set[str]]] = {}

    def budget(self, name: str, *, complete: bool) -> Budget:
        return Budget(self.totals, self._shares.get(name, {}), complete)

    def halt(self, pool: Pool | UnreadablePool, limits: Limits) -> Halt | None:
        if isinstance(pool, UnreadablePool) or not pool.spec.can_fail:
            return None
        in_pool, in_cluster = (self.totals.get(scope, NOTHING) for scope in (pool.name, CLUSTER))
        return halt(pool, limits, in_pool, in_cluster)

    def enter(self, node: Node, share: Tallies) -> None:
        slots = {scope for scope, tally in share.items() if tally.slots}
        # A patch that got no answer can still land for as long as the Node keeps its version.
        version, earlier = self._unconfirmed.pop(node.name, ("", set()))
        if version == node.version:
            slots |= earlier
        recorded = set(_recorded_slots(node))
        if slots - recorded:
            self._unconfirmed[node.name] = (node.version, slots)
        if slots := slots | recorded:
            share = {**share, **{s: share.get(s, NOTHING)._replace(slots=1) for s in slots}}
        self._replace(node.name, share)

    def rejected(self, node: Node) -> None:
        """Frees the slots of a patch that the API server has refused."""
        self._unconfirmed.pop(node.name, None)
        share = self._shares.get(node.name, {})
        self.enter(node, {scope: tally._replace(slots=0) for scope, tally in share.items()})

    def forget(self, name: str) -> None:
        self._unconfirmed.pop(name, None)
        self.waiting.pop(name, None)
        self._replace(name, {})
        del self._shares[name]

    def _replace(self, name: str, share: Tallies) -> None:
        old = self._shares.setdefault(name, {})
        if old == share:
            return
        self._shares[name] = share
        self.revision += 1
        for sign, tallies in ((-1, old), (1, share)):
            for scope, tally in tallies.items():
                self.totals[scope] = self.totals.get(scope, NOTHING).plus(tally, sign)


def _recorded_slots(node: Node) -> Iterable[str]:
    if isinstance(node.record, Record):
        for pool, entry in node.record.pools.items():
            if entry.slot:
                yield from (pool, CLUSTER)
