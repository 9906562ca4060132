"""Turns a node's standings into its labels, taints and cordon."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.names import CORDON_ANNOTATION
from nodeward_api.pool import Action
from nodeward_api.record import NO_RECORD, Mark, Record
from nodeward_api.status import State
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.decision import Marking, Standing
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.installers import dedicated_taints, locks_out
from nodeward_operator.policy.marks import (
    CORDON,
    DRIFT_IDS,
    OWN_TAINT_IDS,
    UNREADY_IDS,
    Claim,
    Intent,
    Settlement,
    drift_taint,
    settle,
    taint_list,
    taint_values,
    unready_taint,
)
from nodeward_operator.policy.operands import resumed
from nodeward_operator.policy.selectors import required_labels, tolerates
from nodeward_operator.policy.templates import render
from nodeward_operator.policy.vendors import is_installer_label
from nodeward_operator.policy.world import DaemonSet, Node, Pod, World

# These stand in for a pool in closing a node. No pool can have such a name.
HOLD = "(hold)"
REPAIR = "(repair)"  # also while it is tested or retired
_SPARED_POLL = 30.0
_LABEL_INTENT = {
    State.READY: Intent.SET,
    State.SUSPECT: Intent.KEEP,
    State.DRIFTED: Intent.WITHDRAW,
}


@dataclass(slots=True)
class Marker:
    """Settles all pools' claims on one node."""

    world: World
    evidence: Evidence
    installers: tuple[DaemonSet, ...]
    cases: Mapping[str, Case]  # in the pools that are in force
    standings: Mapping[str, Standing]  # in those, and in the frozen ones
    locked: Set[str]
    now: float

    wake_at: float = inf
    needs_pods: bool = False
    conflicts: dict[str, str] = field(default_factory=dict)  # by pool

    def taints(self, closers: Collection[str], lifted: Set[str]) -> Settlement:
        """`closers` want the node closed. `lifted` are the keys of startup taints to remove."""
        node, record, limits = self.evidence.node, self.evidence.record, self.world.limits
        claims: list[Claim] = []
        if closers and self._unready_is_usable:
            claims += (
                Claim(pool, unready_taint(limits).id, "", overwrite=True) for pool in closers
            )
        for name, standing in self.standings.items():
            if (case := self.cases.get(name)) is None:
                claims += _frozen_claims(name, record.taints)
                continue
            for taint in dedicated_taints(case.spec):
                if not locks_out(taint, self.installers, node):
                    claims.append(_claim(case, taint.id, taint.value, Intent.SET))
            if standing.evicting is Action.EVICT:
                claims.append(Claim(name, drift_taint(limits).id, "", overwrite=True))

        found = taint_values(node.taints)
        # nodeward's own taints are its own even when the record is lost. None is ever restored.
        marks = {key: Mark(found[key], ()) for key in OWN_TAINT_IDS & found.keys()} | record.taints
        retained = self._retained(record.taints) - OWN_TAINT_IDS
        result = settle(found, marks, claims, now=self.now, retained=retained)
        for taint in node.taints:
            if taint.key in lifted and taint.id not in result.marks:
                result.put(taint.id, None)
        return self._finish(result, found, marks)

    def cordon(self, closers: Collection[str]) -> Settlement:
        """Cordons where `unready` cannot be used. Someone else's cordon is left alone."""
        node, mark = self.evidence.node, self.evidence.record.cordon
        found = {CORDON: "true"} if node.cordoned else {}
        # cluster-autoscaler takes any node that is not cordoned as the model for its group, and
        # a failing one lacks labels or GPUs.
        no_template = self.world.limits.autoscaler_taints and any(pool != HOLD for pool in closers)
        wanted = closers and (no_template or not self._unready_is_usable)
        if node.cordoned_by_others or not (wanted or node.cordoned):
            return Settlement(found)
        if node.cordoned and mark is None:
            mark = Mark("true", ())
        marks = {CORDON: mark} if mark else {}
        claims = [Claim(pool, CORDON, "true") for pool in closers] if wanted else []
        return self._finish(settle(found, marks, claims, now=self.now), found, marks)

    def labels(
        self, taints: Settlement, pods: tuple[Pod, ...] | None, *, failing: bool
    ) -> Settlement:
        """On a `failing` node, no label is taken from a pod that stays."""
        node, record = self.evidence.node, self.evidence.record
        needed = None if pods is None or not failing else self._needed_labels(pods, taints)
        claims: list[Claim] = []
        for name, standing in self.standings.items():
            if case := self.cases.get(name):
                claims += self._label_claims(case, standing, needed or set())
                quarantined = standing.state is State.DRIFTED and standing.evicting is None
                self.needs_pods |= quarantined and pods is None and bool(case.spec.labels)
            else:
                claims += _frozen_claims(name, record.labels)
        retained = self._retained(record.labels)
        result = settle(node.labels, record.labels, claims, now=self.now, retained=retained)
        if failing:
            for key, value in node.labels.items():
                if result.values.get(key) != value and (needed is None or key in needed):
                    result.undo(key, value, record.labels.get(key))
                    self.needs_pods |= needed is None
        if needed and not needed.isdisjoint(result.marks):
            self.wake_at = min(self.wake_at, self.now + _SPARED_POLL)
        return self._finish(result, node.labels, record.labels)

    def _needed_labels(self, pods: Iterable[Pod], taints: Settlement) -> set[str]:
        """The labels that spared pods select on. A restarted kubelet kills a pod that lacks one."""
        no_execute = drift_taint(self.world.limits)
        return {
            key
            for pod in pods
            if pod.deadline is None and not pod.daemon
            if pod.static
            or no_execute.id not in taints.values
            or tolerates(pod.tolerations, no_execute)
            for key in required_labels(pod.needs)
        }

    def _label_claims(self, case: Case, standing: Standing, needed: Set[str]) -> Iterator[Claim]:
        spec, facts = case.spec, self.evidence.facts
        intent = _LABEL_INTENT.get(standing.state or State.PENDING)
        verified = standing.state is State.READY and not case.unknown
        verified = verified and not (case.unread_fact and case.unread_fact.name == "match")
        for key, template in (*spec.labels.items(), *spec.member_labels.items()):
            gated = key in spec.labels and not is_installer_label(key)
            value = render(template, facts)
            if value is None or (gated and not verified):
                value = self._value_in_place(case, standing, key, value)
            if value is None:
                continue
            if not gated:
                yield _claim(case, key, value, Intent.SET)
            elif intent is not None and standing.closed and key in needed:
                yield _claim(case, key, value, Intent.SET)  # also one that was already withdrawn
            elif intent is not None:
                yield _claim(case, key, value, intent)

    def _value_in_place(
        self, case: Case, standing: Standing, key: str, rendered: str | None
    ) -> str | None:
        """The value that the node has already. Without proof it gets no new one."""
        mark = self.evidence.record.labels.get(key)
        if mark and case.pool.name in mark.pools:
            return mark.value
        if mark and standing.closed and rendered in (None, mark.value):
            return mark.value  # another pool's, which this one may have to carry on
        return rendered if self.evidence.labels.get(key) == rendered else None

    @property
    def _unready_is_usable(self) -> bool:
        taint, node = unready_taint(self.world.limits), self.evidence.node
        refused = taint.id in self.locked and all(each.id != taint.id for each in node.taints)
        return not refused and not locks_out(taint, self.installers, node)

    def _retained(self, marks: Mapping[str, Mark]) -> set[str]:
        """The keys of deleted pools that had `onDelete: Retain`."""
        if not self.world.deleted:
            return set()
        entries = self.evidence.record.pools
        gone = {name for name in self.world.deleted if name in entries and entries[name].retain}
        gone -= self.standings.keys()
        return {key for key, mark in marks.items() if not gone.isdisjoint(mark.pools)}

    def _finish(
        self, result: Settlement, found: Mapping[str, str], marks: Mapping[str, Mark]
    ) -> Settlement:
        """Leaves alone what the API server refuses to change, and notes conflicts and timers."""
        for key in sorted(self.locked):
            if result.values.get(key) != found.get(key):
                verb = "set" if key in result.values else "remove"
                result.undo(key, found.get(key), marks.get(key))
                message = (
                    f"the API server refuses to {verb} {key}, so that is left as it is; "
                    "look for the admission policy or webhook that guards it"
                )
                self.conflicts.update(dict.fromkeys(self.cases, message))
        self.conflicts.update(result.conflicts)
        self.wake_at = min(self.wake_at, result.wake_at)
        return result


def _claim(case: Case, key: str, value: str, intent: Intent) -> Claim:
    return Claim(case.pool.name, key, value, intent, case.spec.priority, case.spec.overwrite)


def _frozen_claims(pool: str, marks: Mapping[str, Mark]) -> Iterator[Claim]:
    """The claims of a pool that is not in force, which keep its marks exactly as they are."""
    for key, mark in marks.items():
        if pool in mark.pools and key not in OWN_TAINT_IDS:
            yield Claim(pool, key, mark.value, Intent.KEEP, -inf if mark.withdrawn else inf)


def closing_only(node: Node, marking: Marking) -> Marking:
    """The part of a marking that closes the node and stops NoExecute. It needs no record."""
    present = {taint.id for taint in node.taints}
    closing = tuple(taint for taint in marking.taints if taint.id in UNREADY_IDS - present)
    staying = tuple(taint for taint in node.taints if taint.id not in DRIFT_IDS)
    return Marking(resumed(node.labels), staying + closing, None, cordon=marking.cordon or None)


def restore(node: Node, annotations: Set[str], *, keep_labels: bool, now: float) -> Marking:
    """Takes every trace of nodeward off a node, with these annotations.

    An unreadable record stays, and so does what it lists.
    """
    readable = isinstance(node.record, Record)
    record = node.record if isinstance(node.record, Record) and not keep_labels else NO_RECORD
    labels = settle(node.labels, record.labels, (), now=now)
    taints = settle(taint_values(node.taints), record.taints, (), now=now)
    foreign = {key: value for key, value in taints.values.items() if key not in OWN_TAINT_IDS}
    marking = Marking(
        resumed(labels.values),
        taint_list(node.taints, foreign, now),
        NO_RECORD if readable else None,
        tuple(sorted(set(annotations) - {CORDON_ANNOTATION})),
    )
    return replace(marking, cordon=False) if node.own_cordon else marking
