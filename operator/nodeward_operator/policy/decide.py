"""Decides one node: calls the other parts of the policy in order."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from math import inf

from nodeward_api import names
from nodeward_api.checks import BURN_IN, Harm, gravity
from nodeward_api.pool import Pool, UnreadablePool
from nodeward_api.record import NO_PROOF, NO_RECORD, Entry, Record, UnreadableRecord
from nodeward_api.repair import RepairResult
from nodeward_api.status import Reason, State
from nodeward_operator.policy import neighbours, operands, proof
from nodeward_operator.policy.budget import CLUSTER, Budget, Ledger, Tallies, Tally
from nodeward_operator.policy.burn_in import is_untested
from nodeward_operator.policy.commands import take_commands
from nodeward_operator.policy.decision import Decision
from nodeward_operator.policy.episode import is_worked_on, next_episode
from nodeward_operator.policy.evidence import STALE_AFTER, Evidence, gather
from nodeward_operator.policy.installers import Advice, installers_of, lockout_advice
from nodeward_operator.policy.lifecycle.phases import run, wants_task
from nodeward_operator.policy.lifecycle.state import Lifecycle
from nodeward_operator.policy.marks import CORDON, Settlement, taint_list
from nodeward_operator.policy.member_status import (
    MemberStatus,
    as_preview,
    describe,
    next_entry,
    taint_problems,
    undecided,
)
from nodeward_operator.policy.membership import Membership, NodePools, judge_all
from nodeward_operator.policy.patch import HOLD, REPAIR, Marker, NodePatch, closing_only
from nodeward_operator.policy.world import (
    SLICES,
    DaemonSet,
    FiledReport,
    Node,
    Pod,
    TaskStatus,
    World,
)

_OUTSIDE = {
    reason: MemberStatus(None, reason)
    for reason in (Reason.CONTROL_PLANE, Reason.NOT_SELECTED, Reason.NO_MATCH)
}
_ADMITTED = Tally(admitted=1)


def step(
    world: World,
    node: Node,
    filed: FiledReport | None,
    ledger: Ledger,
    *,
    now: float,
    counted: bool,
    pods: tuple[Pod, ...] | None = None,
    locked: Set[str] = frozenset(),
    task: TaskStatus | None = None,
) -> Decision:
    """Decides one node against the ledger, and enters the result in it.

    Until all nodes are `counted`, none drifts: it joins `ledger.waiting`, to be stepped again.
    """
    budget = ledger.budget(node.name, complete=counted)
    decision = decide(
        world, node, filed, now=now, budget=budget, pods=pods, locked=locked, task=task
    )
    ledger.enter(node, decision.share, decision.patch.record)
    ledger.line_up(node.name, decision.place)
    if not decision.needs_budget:
        ledger.waiting.pop(node.name, None)
        return decision
    ledger.waiting.setdefault(node.name)
    if not counted:
        ledger.revision += 1
    return decision


def decide(
    world: World,
    node: Node,
    filed: FiledReport | None,
    *,
    now: float,
    budget: Budget,
    pods: tuple[Pod, ...] | None = None,
    locked: Set[str] = frozenset(),
    task: TaskStatus | None = None,
) -> Decision:
    """Decides one node.

    Without `pods` no drain begins, no slot is freed and a failing node loses no label; the answer
    asks for them. `locked` are label keys and taint ids that the API server will not change.
    `task` is the status of the object that an earlier answer named.
    """
    if isinstance(node.record, UnreadableRecord):
        blank = replace(node, record=NO_RECORD, devices={})
        guess = decide(world, blank, filed, now=now, budget=budget, locked=locked)
        return _without_a_record(node, node.record, guess, now)
    evidence = evidence_in(world, node, node.record, filed, now)
    candidates, outside = judge_all(world, evidence)
    installers = installers_of(world, evidence.node, evidence.record, filed)
    decider = _Decider(world, evidence, installers, candidates, outside, budget, locked, task, now)
    previews = world.previews
    decision = decider.decide(previews, pods)
    for name in previews:
        decision = _with_preview(decision, name, decider.decide(previews - {name}, ()), node)
    return decision


def evidence_in(
    world: World, node: Node, record: Record, filed: FiledReport | None, now: float
) -> Evidence:
    """All that can be believed about the node, with its own and its pools' waivers."""
    labels = operands.resumed(node.labels)  # no pool or installer is to see that they are paused
    seen = node if labels is node.labels else replace(node, labels=labels)
    evidence = gather(seen, record, filed, now)
    if evidence.report and record.node not in ("", node.uid):
        evidence.record = proof.forget_the_earlier_node(record)
    evidence.record = take_commands(evidence.record, node, now)
    waivers = list(node.waivers)
    for name in record.pools:
        if isinstance(pool := world.pools.get(name), Pool) and name not in world.previews:
            waivers += pool.waivers
    evidence.waivers = tuple(each for each in waivers if now < each.until)
    evidence.slices_unread = SLICES in world.unread
    evidence.neighbour_marks = world.limits.neighbour_marks
    return evidence


def _with_preview(decision: Decision, name: str, trial: Decision, node: Node) -> Decision:
    """Adds what a pool in Preview would do. Its failing members count, so that no limit loosens."""
    share = decision.share
    if name in share and name in trial.share and trial.share[name].failing:
        share = {**share, **{scope: share[scope]._replace(failing=1) for scope in (name, CLUSTER)}}
    would, will = trial.patch.applied_to(node), decision.patch.applied_to(node)
    cordon = would.cordoned if would.cordoned != will.cordoned else None
    gpus = sorted(trial.record.closed_gpus.keys() - decision.record.closed_gpus.keys())
    marks = replace(trial.patch, cordon=cordon).describe(will)
    if trial.pools[name].reason == Reason.RECOVERING:  # only the timer keeps its marks on
        marks = "reopen it, as it passes again"
    changes = filter(None, (marks, *(f"+close GPU {gpu}" for gpu in gpus)))
    status = as_preview(trial.pools[name], ", ".join(changes))
    return replace(decision, pools={**decision.pools, name: status}, share=share)


@dataclass(slots=True)
class _Decider:
    world: World
    evidence: Evidence
    installers: tuple[DaemonSet, ...]
    candidates: Mapping[str, Membership]
    outside: Mapping[str, Reason]
    budget: Budget
    locked: Set[str]
    task: TaskStatus | None
    now: float

    def decide(self, previews: Set[str], pods: tuple[Pod, ...] | None) -> Decision:
        world, evidence, now = self.world, self.evidence, self.now
        old, pools = evidence.record, self._pools(previews)
        marker = Marker(world, evidence, self.installers, pools, self.locked, now)
        can = marker.can_close, marker.can_taint, self.locked
        life = Lifecycle(world, evidence, pools, self.budget, pods, self.task, now, *can, old)
        run(life)

        entries = {name: old.pools[name] for name in pools.frozen}
        entries.update((name, next_entry(each, life)) for name, each in pools.members.items())
        closers = _closers(life, entries) if life.closed else ()
        lifted, done_with = self._startup_taints(pools, entries, previews)
        no_execute = life.record.drain is not None and life.record.drain.no_execute
        evicting = life.record.drain.pool if life.record.drain and no_execute else ""
        taints = marker.taints(entries, closers, evicting, lifted)
        cordon = marker.cordon(closers)
        failing = life.closed and any(pool != HOLD for pool in closers)
        for_neighbours = neighbours.labels_for(evidence.node, life.record)
        labels = marker.labels(entries, taints, pods, for_neighbours, failing=failing)
        labels.values.update(life.request_label)
        patch = self._patch(
            self._record(life, entries, labels, taints, cordon), labels, taints, cordon
        )
        record = patch.record or NO_RECORD

        statuses = {
            name: _OUTSIDE[why] for name, why in self.outside.items() if name not in previews
        }
        problem = next(
            taint_problems(world, evidence, self.candidates.values(), taints, done_with), None
        )
        for name, each in self.candidates.items():
            if member := pools.members.get(name):
                statuses[name] = describe(
                    member,
                    entries[name].state,
                    life,
                    taint_problem=problem,
                    conflict=marker.conflicts.get(name, ""),
                    lockout=self._lockout(member, held=life.held),
                    unguarded=name in marker.unguarded,
                )
            elif name not in previews and (why_not := each.unread_fact or each.unknown):
                statuses[name] = undecided(each, why_not, evidence, now)

        failures = [*life.tracked.failures.values()]
        others = (c for m in pools.members.values() for c in (m.failures.get(BURN_IN), m.down) if c)
        failures += {c.name: c for c in others if c.name not in life.tracked.failures}.values()
        stale_at = (evidence.written or evidence.node.created) + STALE_AFTER
        return Decision(
            patch,
            statuses,
            _share(life, entries),
            tuple(sorted(failures, key=lambda c: (-gravity(c), c.reason != Reason.FEWER_GPUS))),
            tuple(life.news),
            life.fates,
            life.evict,
            life.notice,
            record.task if record.task == old.task else None,
            record.task is not None and wants_task(record),
            life.may_replace,
            bool(life.evict) or _is_irreversible(old, record),
            min(life.wake_at, marker.wake_at, self._timer(pools, entries)),
            stale_at if stale_at > now else inf,
            life.needs_pods or marker.needs_pods,
            life.needs_budget,
            life.device_rules,
            life.place,
            life.needs_demand,
        )

    def _pools(self, previews: Set[str]) -> NodePools:
        """A pool that is in Preview, unreadable or merely absent is not a deleted pool.

        A Node that was restored with its record is frozen too, until it reports.
        """
        record = self.evidence.record
        restored = record.pools if record.node != self.evidence.node.uid else ()
        members = {
            name: each
            for name, each in self.candidates.items()
            if each.member and name not in previews
            if not (name in restored and each.spec.needs_report)
        }
        frozen = (
            name
            for name in record.pools
            if name not in members and name not in self.world.deleted
            if name in previews or name not in self.outside
        )
        pools = NodePools(members, self.candidates, tuple(frozen))
        others = map(self.world.pools.get, pools.frozen)
        pools.frozen_may_test = any(not isinstance(p, Pool) or p.spec.burn_in for p in others)
        return pools

    def _lockout(self, member: Membership, *, held: bool) -> Advice | None:
        if not (self.installers or self.world.unread):
            return None
        node = self.evidence.node
        return next(lockout_advice(member.spec, node, self.installers, self.world, held=held), None)

    def _startup_taints(
        self, pools: NodePools, entries: Mapping[str, Entry], previews: Set[str]
    ) -> tuple[set[str], set[str]]:
        """The keys to lift, and all that some pool is done with, even if another is not."""
        if all(taint.id in self.evidence.record.taints for taint in self.evidence.node.taints):
            return set(), set()
        lift, keep = set[str](), set(self.world.held_startup_taints)
        for name, pool in self.world.pools.items():
            if isinstance(pool, UnreadablePool):
                keep.update(pool.startup_taints)
            elif member := self.candidates.get(name):
                entry = entries[name] if name in pools.members else None
                if entry and (
                    entry.state is State.READY or self.now >= _gives_up_at(member, entry)
                ):
                    lift.update(pool.spec.startup_taints)
                elif name not in previews or member.finding:
                    keep.update(pool.spec.startup_taints)
            elif name not in previews and self.outside[name] is Reason.NO_MATCH:
                lift.update(pool.spec.startup_taints)
        absent = (entry for name, entry in entries.items() if name not in self.world.pools)
        if any(entry.state is not State.READY for entry in absent):
            keep |= lift  # that pool may come back, and may list them
        return lift - keep, lift

    def _record(
        self,
        life: Lifecycle,
        entries: dict[str, Entry],
        labels: Settlement,
        taints: Settlement,
        cordon: Settlement,
    ) -> Record:
        evidence, record = self.evidence, life.record
        admitted = (member for member in life.pools.members.values() if member.admitted)
        episode = next_episode(life, entries)
        keeps_proof = entries or record.faults
        return replace(
            record,
            node=evidence.node.uid if evidence.report or not record.pools else record.node,
            pools=entries,
            labels=labels.marks,
            taints=taints.marks,
            cordon=cordon.marks.get(CORDON),
            proof=proof.next_proof(evidence, admitted, self.now) if keeps_proof else NO_PROOF,
            episode=episode.began,
            planned=episode.planned,
        )

    def _patch(
        self, record: Record, labels: Settlement, taints: Settlement, cordon: Settlement
    ) -> NodePatch:
        node, cordoned = self.evidence.node, CORDON in cordon.values
        drop = _spent_annotations(self.evidence, self.now)
        if node.own_cordon and not (node.cordoned or cordoned):
            drop.append(names.CORDON_ANNOTATION)
        ours = CORDON in cordon.marks and cordoned
        notes = neighbours.annotations_for(node, record, cordons=ours, slurm=self.world.slurm)
        if notes.ours != record.annotations:
            record = replace(record, annotations=notes.ours)
        paused = operands.are_paused_for(record.repair)
        return NodePatch(
            operands.paused(labels.values) if paused else labels.values,
            taint_list(node.taints, taints.values, self.now),
            NO_RECORD if record.empty else record,
            (*drop, *notes.drop),
            None if cordoned == node.cordoned and (node.own_cordon or not ours) else cordoned,
            notes.add,
        )

    def _timer(self, pools: NodePools, entries: Mapping[str, Entry]) -> float:
        moments = [self.evidence.node.held_until, *(each.until for each in self.evidence.waivers)]
        moments += (_gives_up_at(member, entries[name]) for name, member in pools.members.items())
        if since := self.evidence.node.not_ready_since:
            moments += (since + member.spec.on_drift.after for member in pools.members.values())
        return min((moment for moment in moments if moment > self.now), default=inf)


def _closers(life: Lifecycle, entries: Mapping[str, Entry]) -> set[str]:
    """Whom the record names as wanting the node closed."""
    record, pools = life.record, life.pools
    closers = {name for name, entry in entries.items() if entry.state.troubled} or {
        name for name, each in pools.candidates.items() if record.faults.keys() & each.results
    }
    if record.faults and not closers:
        closers.update(pools.frozen)
    if is_worked_on(record) or is_untested(record.burn_in) or not (closers or life.held):
        closers.add(REPAIR)
    return closers | {HOLD} if life.held else closers


def _share(life: Lifecycle, entries: Mapping[str, Entry]) -> Tallies:
    """What the node counts for. One whose agent dies still fails, or that would lift the halt."""
    record, members = life.record, life.pools.members
    counted = {
        name: members[name].results.keys() if name in members else record.faults.keys()
        for name, entry in entries.items()
        if (members[name].results if name in members else record.proof.passed)
        if entry.state.admitted or _is_left_closed(record)
    }
    if not counted:
        return {}
    if life.held or record.retired_by_hand or not (record.faults or life.closed):
        return dict.fromkeys((*counted, CLUSTER), _ADMITTED)
    risk_alone = all(fault.harm is Harm.RISK for fault in record.faults.values())
    share, closed = {}, life.closed or bool(record.closed_gpus)
    for name, keys in counted.items():
        faults = [fault for key, fault in record.faults.items() if key in keys]
        harmed = any(f.proven and not f.passes and f.harm is not Harm.RISK for f in faults)
        at_risk = risk_alone and bool(faults)
        share[name] = Tally(
            admitted=1,
            failing=int(harmed or _is_left_closed(record)),
            at_risk=int(at_risk and closed),
            fixable=int(at_risk and not closed and life.fixable),
        )
    return {**share, CLUSTER: Tally(1, max(each.failing for each in share.values()))}


def _is_left_closed(record: Record) -> bool:
    """True if nodeward's own repair or test has left it closed, whatever its fault's harm."""
    failed_test = record.burn_in is not None and record.burn_in.state.failed
    if record.retired or record.is_being_replaced or failed_test:
        return True
    if (repair := record.repair) is None or not repair.tried:
        return False
    failing = (key for key, fault in record.faults.items() if not fault.passes)
    unanswered = repair.tried[-1].result is RepairResult.NO_ANSWER
    return unanswered or any(key not in repair.known for key in failing)


def _is_irreversible(old: Record, new: Record) -> bool:
    drain, repair = new.drain, new.repair
    return bool(
        (drain and drain.no_execute and not (old.drain and old.drain.no_execute))
        or (repair and repair.request and not (old.repair and old.repair.request))
        or (new.retired and not old.retired)
        or (new.is_being_replaced and not old.is_being_replaced)
    )


def _gives_up_at(member: Membership, entry: Entry) -> float:
    """When a refused node trades its startup taint for `unready`, under `closeRefused`."""
    if entry.state is State.REFUSED and member.spec.close_refused:
        return entry.since + member.spec.on_drift.after_restart
    return inf


def _spent_annotations(evidence: Evidence, now: float) -> list[str]:
    """The admin's annotations that have done their job, and must not count a second time."""
    node, count = evidence.node, evidence.gpus
    spent = [each.key for each in node.waivers if each.until <= now]
    if node.accepts_links and evidence.report:
        spent.append(names.ACCEPT_LINKS_ANNOTATION)
    if node.accepted_gpus is not None and count is not None and count > node.accepted_gpus:
        spent.append(names.ACCEPT_ANNOTATION)
    if node.repair_request is not None:
        spent.append(names.REPAIR_ANNOTATION)
    if node.test_request:
        spent.append(names.TEST_ANNOTATION)
    if node.release is not None:
        spent.append(names.RELEASE_ANNOTATION)
    if node.retirement is not None:
        spent.append(names.RETIRE_ANNOTATION)
    return spent


def _without_a_record(
    node: Node, record: UnreadableRecord, guess: Decision, now: float
) -> Decision:
    """Closes a failing node and stops NoExecute. Nothing else is known to be nodeward's."""
    message = f"the annotation {names.STATE_ANNOTATION} {record.problem}"
    unreadable = MemberStatus(State.PENDING, Reason.RECORD_UNREADABLE, message, overdue=True)
    statuses = {
        name: replace(unreadable, member=each.member, held=each.held) if each.state else each
        for name, each in guess.pools.items()
    }
    failing = [n for n, each in guess.pools.items() if each.state in (State.REFUSED, State.SUSPECT)]
    share = dict.fromkeys((*failing, CLUSTER) if failing else (), Tally(failing=1))
    patch = closing_only(node, guess.patch)
    timer = node.held_until if node.held_until > now else inf
    return Decision(patch, statuses, share, timer=timer, stale_at=guess.stale_at)
