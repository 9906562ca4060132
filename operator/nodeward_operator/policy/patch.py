"""Turns a node's phase and states into its labels, taints and cordon."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    ACCEPT_LINKS_ANNOTATION,
    CORDON_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
    RETIRE_ANNOTATION,
    TEST_ANNOTATION,
)
from nodeward_api.record import NO_RECORD, Entry, Mark, Record
from nodeward_api.status import State
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.installers import dedicated_taints, locks_out, unloads_a_driver
from nodeward_operator.policy.marks import (
    CORDON,
    CORDON_TAINT,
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
from nodeward_operator.policy.membership import Membership, NodePools
from nodeward_operator.policy.neighbours import KEEP_CORDON, has_upgrade_cordon
from nodeward_operator.policy.operands import resumed
from nodeward_operator.policy.selectors import required_labels, tolerates
from nodeward_operator.policy.templates import render
from nodeward_operator.policy.vendors import GPU_RESOURCES, is_installer_label
from nodeward_operator.policy.world import DaemonSet, Node, Pod, Taint, World

# These stand in for a pool in closing a node. No pool can have such a name.
HOLD = "(hold)"
REPAIR = "(repair)"  # also while it is tested or retired
_LABEL_INTENT = {
    State.READY: Intent.SET,
    State.SUSPECT: Intent.KEEP,
    State.DRIFTED: Intent.WITHDRAW,
}


@dataclass(frozen=True, slots=True)
class NodePatch:
    """A node's labels, taints, cordon and record, which only ever change together."""

    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    record: Record | None  # None leaves the annotation as it is
    drop_annotations: tuple[str, ...] = ()
    cordon: bool | None = None  # set or lift nodeward's own cordon; None leaves it as it is
    annotations: Mapping[str, str] = field(default_factory=dict)  # to add

    def changes(self, node: Node) -> bool:
        return (
            self.labels != node.labels
            or self.taints != node.taints
            or not (self.record is None or self.record is node.record or self.record == node.record)
            or bool(self.drop_annotations or self.annotations)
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
            retirement=None if RETIRE_ANNOTATION in self.drop_annotations else node.retirement,
            test_request=node.test_request and TEST_ANNOTATION not in self.drop_annotations,
            accepts_links=node.accepts_links
            and ACCEPT_LINKS_ANNOTATION not in self.drop_annotations,
            waivers=tuple(each for each in node.waivers if each.key not in self.drop_annotations),
            annotations=node.annotations.difference(self.drop_annotations).union(self.annotations),
            cordoned=node.cordoned if self.cordon is None else self.cordon,
            own_cordon=own_cordon if self.cordon is None else self.cordon,
        )

    def describe(self, node: Node) -> str:
        changes = [*_only_in(self, node, "+"), *_only_in(node, self, "-")]
        if self.cordon is not None:
            changes.append("+cordon" if self.cordon else "-cordon")
        return ", ".join(changes)


def _only_in(one: NodePatch | Node, other: NodePatch | Node, sign: str) -> list[str]:
    taints = set(map(str, other.taints))
    return [
        *(f"{sign}label {k}={v}" for k, v in one.labels.items() if other.labels.get(k) != v),
        *(f"{sign}taint {taint}" for taint in map(str, one.taints) if taint not in taints),
    ]


@dataclass(slots=True)
class Marker:
    """Settles all pools' claims on one node. `entries` are its states in the pools, by name."""

    world: World
    evidence: Evidence
    installers: tuple[DaemonSet, ...]
    pools: NodePools
    locked: Set[str]
    now: float

    wake_at: float = inf
    needs_pods: bool = False
    conflicts: dict[str, str] = field(default_factory=dict)  # by pool
    unguarded: set[str] = field(default_factory=set)  # the pools whose dedicated taint is withheld

    @property
    def can_close(self) -> bool:
        refused = CORDON in self.locked and not self.evidence.node.cordoned
        can_cordon = not (refused or unloads_a_driver(CORDON_TAINT, self.installers))
        return can_cordon or self._is_usable(unready_taint(self.world.limits))

    @property
    def can_taint(self) -> bool:
        """True if NoExecute may be used."""
        return self._is_usable(drift_taint(self.world.limits))

    def taints(
        self,
        entries: Mapping[str, Entry],
        closers: Collection[str],
        evicting: str,
        lifted: Set[str],
    ) -> Settlement:
        """`closers` want it closed, and `evicting` NoExecute. `lifted` are startup taints' keys."""
        node, record, limits = self.evidence.node, self.evidence.record, self.world.limits
        claims: list[Claim] = []
        if closers and self._is_usable(unready := unready_taint(limits)):
            claims += (Claim(pool, unready.id, "", overwrite=True) for pool in closers)
        if drift_taint(limits).id in self.locked:
            self._note_lock(drift_taint(limits).id, "set")
        if evicting and self.can_taint:
            claims.append(Claim(evicting, drift_taint(limits).id, "", overwrite=True))
        for name, entry in entries.items():
            if (member := self.pools.members.get(name)) is None:
                claims += _frozen_claims(name, record.taints)
                continue
            for taint in dedicated_taints(member.spec):
                if _is_guarded_by_its_cloud(taint, node, record):
                    continue
                # A node that passes needs no driver, so it is not left unguarded for an installer.
                guards = entry.state is State.READY and taint in node.taints
                guards = guards and not unloads_a_driver(taint, self.installers)
                if guards or not locks_out(taint, self.installers, node, self.world):
                    claims.append(_claim(member, taint.id, taint.value, Intent.SET))
                elif not entry.state.troubled and taint not in node.taints:
                    self.unguarded.add(name)

        found = taint_values(node.taints)
        # nodeward's own taints are its own even when the record is lost. None is ever restored.
        marks = {key: Mark(found[key], ()) for key in OWN_TAINT_IDS & found.keys()} | record.taints
        retained = self._retained(record.taints, entries) - OWN_TAINT_IDS
        result = settle(found, marks, claims, now=self.now, retained=retained)
        for taint in node.taints:
            if taint.key in lifted and taint.id not in result.marks:
                result.put(taint.id, None)
        return self._finish(result, found, marks)

    def cordon(self, closers: Collection[str]) -> Settlement:
        """Cordons where `unready` cannot be used or is not enough. Others' cordons are left alone.

        A driver upgrade's is taken over, or its end would open the node.
        """
        node, mark, limits = self.evidence.node, self.evidence.record.cordon, self.world.limits
        found = {CORDON: "true"} if node.cordoned else {}
        # cluster-autoscaler takes any node that is not cordoned as the model for its group, and
        # a failing one lacks labels or GPUs.
        no_template = limits.autoscaler_taints and any(pool != HOLD for pool in closers)
        wanted = bool(closers) and (
            no_template
            or self.world.slurm
            or not self._is_usable(unready_taint(limits))
            or (node.own_cordon and node.cordoned and bool(self.evidence.neighbour))
        )
        wanted = wanted and not unloads_a_driver(CORDON_TAINT, self.installers)
        theirs = node.cordoned_by_others and not (wanted and has_upgrade_cordon(node))
        if theirs or not (wanted or node.cordoned):
            return Settlement(found)
        if node.cordoned and mark is None:
            mark = Mark("true", ())
        marks = {CORDON: mark} if mark else {}
        claims = [Claim(pool, CORDON, "true") for pool in closers] if wanted else []
        return self._finish(settle(found, marks, claims, now=self.now), found, marks)

    def labels(
        self,
        entries: Mapping[str, Entry],
        taints: Settlement,
        pods: tuple[Pod, ...] | None,
        for_neighbours: Mapping[str, str],
        *,
        failing: bool,
    ) -> Settlement:
        """On a node that is closed for `failing`, no label is taken from a pod that stays."""
        node, record = self.evidence.node, self.evidence.record
        needed = None if pods is None or not failing else self._needed_labels(pods, taints)
        claims = [Claim(REPAIR, key, value) for key, value in for_neighbours.items()]
        for name, entry in entries.items():
            if member := self.pools.members.get(name):
                self.needs_pods |= entry.state is State.DRIFTED and bool(member.spec.labels)
                claims += self._label_claims(member, entry.state, needed or set(), failing)
            else:
                claims += _frozen_claims(name, record.labels)
        retained = self._retained(record.labels, entries)
        result = settle(node.labels, record.labels, claims, now=self.now, retained=retained)
        if failing:
            for key, value in node.labels.items():
                if result.values.get(key) != value and (needed is None or key in needed):
                    result.undo(key, value, record.labels.get(key))
                    self.needs_pods = True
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

    def _label_claims(
        self, member: Membership, state: State, needed: Set[str], closed: bool
    ) -> Iterator[Claim]:
        spec, facts = member.spec, self.evidence.facts
        intent = _LABEL_INTENT.get(state)
        if state is State.SUSPECT and closed and not self.can_close:
            intent = Intent.WITHDRAW  # nothing else keeps new pods off it
        verified = state is State.READY and not member.unknown
        verified = verified and not (member.unread_fact and member.unread_fact.name == "match")
        for key, template in (*spec.labels.items(), *spec.member_labels.items()):
            gated = key in spec.labels and not is_installer_label(key)
            value = render(template, facts)
            if value is None or (gated and not verified):
                value = self._value_in_place(member, state, key, value)
            if value is None:
                continue
            if not gated:
                yield _claim(member, key, value, Intent.SET)
            elif state.troubled and (key in needed or not closed):
                yield _claim(member, key, value, Intent.SET)  # also one that was already withdrawn
            elif intent is not None:
                yield _claim(member, key, value, intent)

    def _value_in_place(
        self, member: Membership, state: State, key: str, rendered: str | None
    ) -> str | None:
        """The value that the node has already. Without proof it gets no new one."""
        mark = self.evidence.record.labels.get(key)
        if mark and member.pool.name in mark.pools:
            return mark.value
        if mark and state.troubled and rendered in (None, mark.value):
            return mark.value  # another pool's, which this one may have to carry on
        return rendered if self.evidence.labels.get(key) == rendered else None

    def _is_usable(self, taint: Taint) -> bool:
        node = self.evidence.node
        refused = taint.id in self.locked and all(each.id != taint.id for each in node.taints)
        return not refused and not locks_out(taint, self.installers, node, self.world)

    def _retained(self, marks: Mapping[str, Mark], entries: Mapping[str, Entry]) -> set[str]:
        """The keys of deleted pools that had `onDelete: Retain`."""
        if not self.world.deleted:
            return set()
        old = self.evidence.record.pools
        gone = {
            name for name in self.world.deleted - entries.keys() if name in old and old[name].retain
        }
        return {key for key, mark in marks.items() if not gone.isdisjoint(mark.pools)}

    def _note_lock(self, key: str, verb: str) -> None:
        message = (
            f"the API server refuses to {verb} {key}, so that is left as it is; "
            "look for the admission policy or webhook that guards it"
        )
        self.conflicts.update(dict.fromkeys(self.pools.members, message))

    def _finish(
        self, result: Settlement, found: Mapping[str, str], marks: Mapping[str, Mark]
    ) -> Settlement:
        """Leaves alone what the API server refuses to change, and notes conflicts and timers."""
        for key in sorted(self.locked):
            if result.values.get(key) != found.get(key):
                self._note_lock(key, "set" if key in result.values else "remove")
                result.undo(key, found.get(key), marks.get(key))
        self.conflicts.update(result.conflicts)
        self.wake_at = min(self.wake_at, result.wake_at)
        return result


def _is_guarded_by_its_cloud(wanted: Taint, node: Node, record: Record) -> bool:
    """GKE and others taint GPU nodes with the vendor's key and a value of their own."""
    if wanted.value or wanted.key not in GPU_RESOURCES or wanted.id in record.taints:
        return False
    return any(taint.id == wanted.id and taint.value for taint in node.taints)


def _claim(member: Membership, key: str, value: str, intent: Intent) -> Claim:
    return Claim(member.pool.name, key, value, intent, member.spec.priority, member.spec.overwrite)


def _frozen_claims(pool: str, marks: Mapping[str, Mark]) -> Iterator[Claim]:
    """The claims of a pool that is not in force, which keep its marks exactly as they are."""
    for key, mark in marks.items():
        if pool in mark.pools and key not in OWN_TAINT_IDS:
            yield Claim(pool, key, mark.value, Intent.KEEP, -inf if mark.withdrawn else inf)


def closing_only(node: Node, patch: NodePatch) -> NodePatch:
    """The part of a patch that closes the node and stops NoExecute. It needs no record."""
    present = {taint.id for taint in node.taints}
    closing = tuple(taint for taint in patch.taints if taint.id in UNREADY_IDS - present)
    staying = tuple(taint for taint in node.taints if taint.id not in DRIFT_IDS)
    return NodePatch(resumed(node.labels), staying + closing, None, cordon=patch.cordon or None)


def restore(node: Node, annotations: Set[str], *, keep_labels: bool, now: float) -> NodePatch:
    """Takes every trace of nodeward off a node, with these annotations.

    An unreadable record stays, and so does what it lists.
    """
    readable = isinstance(node.record, Record)
    record = node.record if isinstance(node.record, Record) and not keep_labels else NO_RECORD
    labels = settle(node.labels, record.labels, (), now=now)
    taints = settle(taint_values(node.taints), record.taints, (), now=now)
    foreign = {key: value for key, value in taints.values.items() if key not in OWN_TAINT_IDS}
    added = node.known_record.annotations
    drop = node.annotations & {*added, *([KEEP_CORDON] if node.own_cordon else ())}
    # A driver upgrade that is under way keeps the cordon, and lifts it at its end.
    lifts = node.own_cordon and not has_upgrade_cordon(replace(node, annotations=frozenset()))
    patch = NodePatch(
        resumed(labels.values),
        taint_list(node.taints, foreign, now),
        NO_RECORD if readable else None,
        tuple(sorted(drop.union(annotations) - ({CORDON_ANNOTATION} if lifts else set()))),
    )
    return replace(patch, cordon=False) if lifts else patch
