"""Merges the pools' onDrift, repair and burnIn into the settings of one node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf

from nodeward_api.checks import BURN_IN, NODE_READY, Check, Harm
from nodeward_api.pool import Action, OnDrift, Pool, RepairSpec, Spec
from nodeward_api.record import Record
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.faults import acts_on, wait_to_last
from nodeward_operator.policy.membership import Membership, NodePools
from nodeward_operator.policy.proof import is_proven

NEW_FOR = 3600  # a node that is refused this soon after it joined came with its fault

_GENTLEST_FIRST = (Action.QUARANTINE, Action.DRAIN, Action.EVICT)
_NARROWEST_FIRST = ("Affected", "Dependent", "All")


@dataclass(frozen=True, slots=True)
class Rules:
    """How pods leave: one pool's onDrift, as far as the exclusive pools allow. Times in seconds."""

    pool: str
    action: Action
    specs: tuple[Spec, ...]  # a drain takes only the pods that each one's drainPods takes
    wait_for_jobs: float | None
    deadline: float
    limited_by: str  # the exclusive pool that makes these gentler, if one does


@dataclass(frozen=True, slots=True)
class Drift:
    """The faults that have lasted, and what is done about them."""

    rules: Rules
    pools: tuple[Pool, ...]  # whose budgets count
    failures: Mapping[str, Check]

    @property
    def evicts(self) -> bool:
        return self.rules.action is not Action.QUARANTINE


@dataclass(frozen=True, slots=True)
class RepairSettings:
    pool: Pool
    spec: RepairSpec | None  # None where only `nodeward repair` can ask for one
    rules: Rules
    wait_for_pods: float | None
    failures: Mapping[str, Check]  # those that it may act on
    waits: Mapping[str, Wait]  # for those of them that have yet to last
    born_broken: bool = False  # it was refused when it was new, and has never passed

    @property
    def asking(self) -> dict[str, Check]:
        """Those that have a step: a remedy, or else another machine or remediator."""
        replaces = self.spec is not None and self.spec.replace is not None
        if NODE_READY in self.failures and self.spec and (replaces or self.spec.hand_off):
            return {NODE_READY: self.failures[NODE_READY]}
        return {
            key: check
            for key, check in self.failures.items()
            if check.remedy or (replaces and self.born_broken and key != BURN_IN)
        }


@dataclass(frozen=True, slots=True)
class Settings:
    drift: Drift | None = None
    next_drift: Wait | None = None  # of the faults that have yet to last, the first
    repair: RepairSettings | None = None

    @property
    def timers(self) -> list[Wait]:
        """Those that end only with a report from after their time."""
        waits = (self.next_drift, *(self.repair.waits.values() if self.repair else ()))
        return [each for each in waits if each and each.until]


def strength(on_drift: OnDrift) -> tuple[int, int, float, float]:
    """Orders pools by what their drift does to pods, the gentlest first."""
    if on_drift.action is Action.QUARANTINE:
        return 0, 0, 0, 0
    pods = "All" if on_drift.action is Action.EVICT else on_drift.drain_pods
    deadline = _or_never(on_drift.deadline)
    jobs = deadline if on_drift.wait_for_jobs is None else on_drift.wait_for_jobs
    return _GENTLEST_FIRST.index(on_drift.action), _NARROWEST_FIRST.index(pods), -jobs, -deadline


@dataclass(slots=True)
class Merger:
    record: Record
    evidence: Evidence
    pools: NodePools
    watching_since: float
    now: float
    no_execute: bool  # False where that taint would lock out an installer, or is refused

    def merge(self) -> Settings:
        """The strongest pool whose own wait has run out decides."""
        lasted: list[tuple[Membership, str, Action]] = []
        waits = []
        for key in self.record.faults:
            for member in self._deciding(key):
                action = self._action(member, member.failures[key])
                if wait := self._wait(key, member):
                    waits.append(replace(wait, then=action))
                else:
                    lasted.append((member, key, action))
        first = min(waits, default=None, key=lambda w: (w.then == Action.QUARANTINE, w.until))
        return Settings(self._drift(lasted) if lasted else None, first, self._repair())

    def _deciding(self, key: str) -> list[Membership]:
        """The pools that may drift for a fault. An exclusive one that evicts stands alone."""
        members = [
            member
            for member in self.pools.members.values()
            if key in member.failures and member.failures[key].harm is not Harm.RISK
            if is_proven(key, member, self.evidence)
        ]
        exclusive = [
            member
            for member in members
            if member.spec.on_drift.exclusive
            and _own_action(member.spec.on_drift, member.failures[key]) is not Action.QUARANTINE
        ]
        return exclusive or members

    def _drift(self, lasted: list[tuple[Membership, str, Action]]) -> Drift:
        acting = [each for each in lasted if each[2] is not Action.QUARANTINE] or lasted
        leader, _, action = max(
            acting, key=lambda e: (_GENTLEST_FIRST.index(e[2]), strength(e[0].spec.on_drift))
        )
        pools = {member.pool.name: member.pool for member, _, _ in acting}
        failures = {key: member.failures[key] for member, key, _ in acting}
        return Drift(self._rules(leader, action), tuple(pools.values()), failures)

    def _repair(self) -> RepairSettings | None:
        """Those of the pool that has the repair already, else of one that has a fault to repair."""
        repair, members = self.record.repair, self.pools.members.values()
        able = sorted((m for m in members if m.spec.repair), key=lambda m: not self._to_repair(m))
        if self.record.in_rollout or self.record.retired_by_hand:
            able += sorted(members, key=lambda member: not member.results)
        if not able:
            return None
        member = next((m for m in able if repair and m.pool.name == repair.pool), able[0])
        failures = self._to_repair(member)
        actions = [self._action(member, check) for check in failures.values()]
        action = max(actions, key=_GENTLEST_FIRST.index, default=Action.DRAIN)
        rules = self._rules(member, action)
        patience = [s.repair.wait_for_pods if s.repair else None for s in rules.specs]
        if self._frozen_exclusive():
            patience.append(None)
        waits = {key: self._wait(key, member) for key in failures if key != BURN_IN}
        return RepairSettings(
            member.pool,
            member.spec.repair,
            rules,
            _longest(patience),
            failures,
            {key: _as_repair(wait) for key, wait in waits.items() if wait},
            self._is_born_broken(member),
        )

    def _is_born_broken(self, member: Membership) -> bool:
        """False for a node that a new or edited pool refuses: another would fare no better."""
        entry = self.record.pools.get(member.pool.name)
        if member.admitted or self.record.proof.passed or entry is None:
            return False
        return entry.since < self.evidence.node.created + NEW_FOR

    def _to_repair(self, member: Membership) -> dict[str, Check]:
        faults = self.record.faults
        return {
            key: check
            for key, check in member.failures.items()
            if (key == BURN_IN and (member.admitted or member.spec.close_refused))
            or (key in faults and faults[key].repairable and acts_on(key, member, self.evidence))
        }

    def _wait(self, key: str, member: Membership) -> Wait | None:
        return wait_to_last(key, member, self.record, self.evidence, self.watching_since, self.now)

    def _action(self, member: Membership, check: Check) -> Action:
        if self._frozen_exclusive():
            return Action.QUARANTINE  # a pool that is not in force evicts nothing
        actions = (_own_action(each.spec.on_drift, check) for each in self._binding(member))
        action = min(actions, key=_GENTLEST_FIRST.index)
        return Action.DRAIN if action is Action.EVICT and not self.no_execute else action

    def _rules(self, member: Membership, action: Action) -> Rules:
        own, *exclusive = binding = self._binding(member)
        on_drifts = [each.spec.on_drift for each in binding]
        gentlest = min(exclusive, key=lambda each: strength(each.spec.on_drift), default=None)
        return Rules(
            own.pool.name,
            action,
            tuple(each.spec for each in binding),
            _longest([each.wait_for_jobs for each in on_drifts])
            if any(each.wait_for_jobs is not None for each in on_drifts)
            else None,
            max(_or_never(each.deadline) for each in on_drifts),
            self._frozen_exclusive() or (gentlest.pool.name if gentlest else ""),
        )

    def _binding(self, member: Membership) -> list[Membership]:
        """The pool itself, and then the exclusive pools, which it may not go beyond."""
        others = (each for each in self.pools.members.values() if each is not member)
        return [member, *(each for each in others if each.spec.on_drift.exclusive)]

    def _frozen_exclusive(self) -> str:
        return next((name for name in self.pools.frozen if self.record.pools[name].exclusive), "")


def _own_action(on_drift: OnDrift, check: Check) -> Action:
    evicts = check.name == BURN_IN or on_drift.evicts_for(check.name)
    return on_drift.action if evicts else Action.QUARANTINE


def _as_repair(wait: Wait) -> Wait:
    timer = wait.reason is WaitReason.DRIFT_TIMER
    return replace(wait, reason=WaitReason.REPAIR_TIMER) if timer else wait


def _or_never(seconds: float | None) -> float:
    return inf if seconds is None else seconds


def _longest(waits: list[int | None]) -> float | None:
    """None if the pool's own, which comes first, is not set and no other needs counting."""
    return None if waits == [None] else max(map(_or_never, waits))
