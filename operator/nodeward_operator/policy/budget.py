"""Counts failing nodes and slots, and says whether one more node may be emptied."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeward_api.limits import Limits
from nodeward_api.names import LIMITS_CONFIG_MAP
from nodeward_api.pool import Pool, RepairSpec, UnreadablePool
from nodeward_api.record import Record
from nodeward_api.repair import BurnInState
from nodeward_api.units import Limit
from nodeward_operator.policy.world import Node

CLUSTER = ""  # the scope beside the pools' names
_FEWEST_SCORES = 3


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


def repair_scope(pool: str) -> str:
    """The scope in which a pool's repairs take their slots. No pool can have such a name."""
    return f"{pool} repairs"


class Scores:
    """The score of each node that has passed a burn-in."""

    def __init__(self) -> None:
        self._by_node: dict[str, tuple[float, str, tuple[str, ...]]] = {}

    def note(self, node: Node) -> None:
        record = node.record
        test = record.burn_in if isinstance(record, Record) else None
        if (
            isinstance(record, Record)
            and test
            and test.state is BurnInState.PASSED
            and test.score is not None
        ):
            self._by_node[node.name] = (test.score, test.template, tuple(record.pools))
        else:
            self.forget(node.name)

    def forget(self, name: str) -> None:
        self._by_node.pop(name, None)

    def median(self, pool: str, template: str, but: str) -> float | None:
        """Of the pool's other nodes. None while there are too few to tell a slow one."""
        scores = [
            score
            for name, (score, tested_with, pools) in self._by_node.items()
            if name != but and tested_with == template and pool in pools
        ]
        return statistics.median(scores) if len(scores) >= _FEWEST_SCORES else None


@dataclass(frozen=True, slots=True)
class Budget:
    """The totals, as one node sees them."""

    totals: Tallies = field(default_factory=dict)
    own: Tallies = field(default_factory=dict)  # the part of `totals` that is this node's
    complete: bool = True  # False while nodes that could trip the halt are still uncounted
    scores: Scores = field(default_factory=Scores)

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


def halt_in(pool: Pool, limits: Limits, totals: Tallies) -> Halt | None:
    """`halt`, by the totals as they stand."""
    return halt(pool, limits, totals.get(pool.name, NOTHING), totals.get(CLUSTER, NOTHING))


def repair_refusal(pool: Pool, spec: RepairSpec, limits: Limits, budget: Budget) -> str:
    """What this node's repair waits for in the budget. Empty if it may begin."""
    repairs = budget.asking(repair_scope(pool.name)).slots
    if repairs >= spec.max_concurrent.of(budget.asking(pool.name).admitted):
        return "for a free slot under repair.maxConcurrent"
    if _full(limits.max_concurrent, budget.asking(CLUSTER)):
        return "for a free slot under the cluster's maxConcurrent"
    return "" if budget.complete else "until every node is counted"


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
        self._scores = Scores()
        self._shares: dict[str, Tallies] = {}
        self._unconfirmed: dict[str, tuple[str, set[str]]] = {}

    def budget(self, name: str, *, complete: bool) -> Budget:
        return Budget(self.totals, self._shares.get(name, {}), complete, self._scores)

    def halt(self, pool: Pool | UnreadablePool, limits: Limits) -> Halt | None:
        if isinstance(pool, UnreadablePool) or not pool.spec.can_fail:
            return None
        return halt_in(pool, limits, self.totals)

    def enter(self, node: Node, share: Tallies) -> None:
        self._scores.note(node)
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
        self._scores.forget(name)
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
        if (repair := node.record.repair) and repair.slot:
            yield from (repair_scope(repair.pool), CLUSTER)
