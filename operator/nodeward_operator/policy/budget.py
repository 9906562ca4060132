"""Counts failing nodes and slots: the halt, how many nodes are worked on, and the limit on Risk."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeward_api.limits import Limits
from nodeward_api.names import LIMITS_CONFIG_MAP
from nodeward_api.pool import Pool, RepairSpec, UnreadablePool
from nodeward_api.record import Record
from nodeward_api.repair import REPLACE, BurnInState, Slot
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy.line import Line, Place
from nodeward_operator.policy.scores import Scores
from nodeward_operator.policy.world import Node

CLUSTER = ""  # the scope beside the pools' names


class Tally(NamedTuple):
    admitted: int = 0
    failing: int = 0
    at_risk: int = 0  # closed for a Risk alone
    fixable: int = 0  # left open with a Risk that has a remedy
    slots: int = 0  # being emptied; in the cluster's scope, also being repaired
    repairs: int = 0
    planned: int = 0
    replacing: int = 0  # about to be replaced, and perhaps not yet in the count of replacements

    def plus(self, other: "Tally", times: int = 1) -> "Tally":
        return Tally(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))


Tallies = Mapping[str, Tally]
NOTHING = Tally()
_NO_REPAIR = RepairSpec()  # the settings of a repair by hand in a pool that has none


class Halt(NamedTuple):
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class Budget:
    """The totals, as one node sees them."""

    totals: Tallies = field(default_factory=dict)
    own: Tallies = field(default_factory=dict)  # the part of `totals` that is this node's
    complete: bool = True  # False while nodes that could trip the halt are still uncounted
    scores: Scores = field(default_factory=Scores)
    line: Line = field(default_factory=Line)

    def halt(self, pools: Iterable[Pool], limits: Limits, *, failing: bool) -> Wait | None:
        """With this node counted as `failing` or not."""
        for pool in pools:
            if _halt(pool, limits, self._with(pool.name, failing), self._with(CLUSTER, failing)):
                return Wait(WaitReason.HALTED, pool=pool.name)
        return None

    def drain_slot(self, pools: Iterable[Pool], limits: Limits) -> Wait | None:
        """None if the node may take one, or has one."""
        limited = ((pool.name, pool.spec.on_drift.max_concurrent) for pool in pools)
        for scope, limit in (*limited, (CLUSTER, limits.max_concurrent)):
            tally = self._with(scope)
            if not self.own.get(scope, NOTHING).slots and tally.slots >= limit.of(tally.admitted):
                return Wait(WaitReason.DRAIN_SLOT, pool=scope)
        return None

    def repair_slot(self, pool: Pool, slot: Slot, limits: Limits) -> Wait | None:
        """Planned work waits for faults, and faults only for each other."""
        most = (pool.spec.repair or _NO_REPAIR).max_concurrent
        here, cluster = self._with(pool.name), self._with(CLUSTER)
        for scope, limit, tally, taken in (
            (pool.name, most, here, here.repairs),
            (CLUSTER, limits.max_concurrent, cluster, cluster.slots),
        ):
            if taken + (tally.planned if slot is Slot.PLANNED else 0) >= limit.of(tally.admitted):
                return Wait(WaitReason.REPAIR_SLOT, pool=scope)
        return None

    def room_for_replacements(self, pool: Pool) -> int:
        tally = self._with(pool.name)
        most = (pool.spec.repair or _NO_REPAIR).max_replacements
        return most.of(tally.admitted) - tally.replacing

    def risk_limit(self, pools: Iterable[Pool], *, fixable: bool) -> Wait | None:
        """None if a Risk alone may close this node. Those with a remedy come first."""
        for pool in pools:
            tally = self._with(pool.name)
            most = max(1, pool.spec.on_drift.halt_above.of(tally.admitted))
            if tally.at_risk + (0 if fixable else tally.fixable) >= most:
                return Wait(WaitReason.RISK_LIMIT, pool=pool.name)
        return None

    def _with(self, scope: str, failing: bool = False) -> Tally:
        """The other nodes, and this one as admitted and with no slot."""
        others = self.totals.get(scope, NOTHING).plus(self.own.get(scope, NOTHING), -1)
        return others.plus(Tally(admitted=1, failing=int(failing)))


def _halt(pool: Pool, limits: Limits, in_pool: Tally, in_cluster: Tally) -> Halt | None:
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


_Slots = frozenset[tuple[str, str]]  # each a scope and a field of its tally
_NO_SLOTS: _Slots = frozenset()


class Ledger:
    """The running totals over all nodes.

    A slot counts from before its patch is sent until its release is confirmed.
    """

    def __init__(self) -> None:
        self.totals: dict[str, Tally] = {}
        self.revision = 0  # rises when a waiting node might get another answer
        self.waiting: dict[str, None] = {}  # the nodes that wait for the budget, longest first
        self._scores, self._line = Scores(), Line()
        self._shares: dict[str, Tallies] = {}
        self._unconfirmed: dict[str, tuple[str, _Slots]] = {}

    @classmethod
    def implied(cls, admitted: Mapping[str, int], halted: Set[str], wait: Wait | None) -> "Ledger":
        """For one node, with the others unread: only its wait and the halts use up a limit."""
        ledger, reason = cls(), wait.reason if wait else None
        for scope, count in {**admitted, CLUSTER: max(admitted.values(), default=0)}.items():
            full = {reason: count + 1} if wait and wait.pool == scope else {}
            ledger.totals[scope] = Tally(
                admitted=count if scope in halted else max(count - 1, 0),
                failing=2 * count if scope in halted else 0,
                at_risk=full.get(WaitReason.RISK_LIMIT, 0),
                slots=full.get(WaitReason.DRAIN_SLOT, 0),
                repairs=full.get(WaitReason.REPAIR_SLOT, 0),
            )
        return ledger

    def budget(self, name: str, *, complete: bool) -> Budget:
        return Budget(self.totals, self._shares.get(name, {}), complete, self._scores, self._line)

    @property
    def to_ask(self) -> list[str]:
        """The nodes to decide again when the revision has risen."""
        first = (place.node for place in self._line.first().values())
        return list(dict.fromkeys((*self.waiting, *first)))

    def line_up(self, name: str, place: Place | None) -> None:
        self.revision += self._line.put(name, place)

    def halt(self, pool: Pool | UnreadablePool, limits: Limits) -> Halt | None:
        if isinstance(pool, UnreadablePool) or not pool.spec.can_fail:
            return None
        in_pool, in_cluster = (self.totals.get(scope, NOTHING) for scope in (pool.name, CLUSTER))
        return _halt(pool, limits, in_pool, in_cluster)

    def copy(self) -> "Ledger":
        """For trying out a future."""
        other = Ledger()
        other.totals, other._shares = dict(self.totals), dict(self._shares)
        other._scores, other._line = self._scores.copy(), self._line.copy()
        return other

    def enter(self, node: Node, share: Tallies, decided: Record | None) -> None:
        """Counts a node, with the slots of its record and of the one that is `decided` for it."""
        self.revision += self._scores.note(node)
        # A patch that got no answer can still land for as long as the Node keeps its version.
        version, earlier = self._unconfirmed.pop(node.name, ("", _NO_SLOTS))
        slots = _slots(decided) | (earlier if version == node.version else _NO_SLOTS)
        recorded = _slots(node.record)
        if slots - recorded:
            self._unconfirmed[node.name] = (node.version, slots)
        for scope, kind in slots | recorded:
            share = {**share, scope: share.get(scope, NOTHING)._replace(**{kind: 1})}
        self._replace(node.name, share)

    def rejected(self, node: Node) -> None:
        """Frees the slots of a patch that the API server has refused."""
        if self._unconfirmed.pop(node.name, None):
            share = self._shares[node.name].items()
            freed = {s: t._replace(slots=0, repairs=0, planned=0, replacing=0) for s, t in share}
            self.enter(node, freed, None)

    def forget(self, name: str) -> None:
        self._unconfirmed.pop(name, None)
        self.waiting.pop(name, None)
        self.revision += self._scores.forget(name) + self._line.put(name, None)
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


def _slots(record: object) -> _Slots:
    if not isinstance(record, Record) or not (record.drain or record.repair or record.retest):
        return _NO_SLOTS
    slots = {(pool, "slots") for pool in record.drain.slots} if record.drain else set()
    repair, at_work = record.repair, bool(slots)
    if repair and repair.slot is Slot.REPAIR:
        slots, at_work = slots | {(repair.pool, "repairs")}, True
    elif repair and repair.slot is Slot.PLANNED:
        slots |= {(repair.pool, "planned"), (CLUSTER, "planned")}
    if record.retest and record.retest.state is BurnInState.RUNNING:
        slots |= {(scope, "planned") for scope in (*record.pools, CLUSTER)}
    if repair and repair.remedy == REPLACE and repair.request and not repair.request.sent:
        slots.add((repair.pool, "replacing"))
    return frozenset(slots | {(CLUSTER, "slots")} if at_work else slots)


def holds_slot(record: Record, wait: Wait) -> bool:
    """True if the node with this record has one of the slots that another waits for."""
    kinds = ("slots",) if wait.reason is WaitReason.DRAIN_SLOT else ("repairs", "planned")
    return any(
        scope == wait.pool and (kind in kinds or not scope) for scope, kind in _slots(record)
    )
