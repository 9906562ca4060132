"""Decides one node: its standing in every pool, and the one patch that follows from them."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from math import inf

from nodeward_api.names import CORDON_ANNOTATION, STATE_ANNOTATION
from nodeward_api.pool import Action, Pool, UnreadablePool
from nodeward_api.record import NO_PROOF, NO_RECORD, VERSION, Record, UnreadableRecord
from nodeward_api.status import Reason, State
from nodeward_operator.policy import operands, proof
from nodeward_operator.policy.budget import NOTHING, Budget, Ledger, Tally
from nodeward_operator.policy.case import Case, judge
from nodeward_operator.policy.decision import Decision, Marking, Standing, standing_from
from nodeward_operator.policy.drift import Drift
from nodeward_operator.policy.evidence import STALE_AFTER, Evidence, gather
from nodeward_operator.policy.installers import installers_of, lockout_advice
from nodeward_operator.policy.marking import HOLD, REPAIR, Marker, closing_only
from nodeward_operator.policy.marks import (
    CORDON,
    DRIFT_IDS,
    UNREADY_IDS,
    Settlement,
    drift_taint,
    taint_list,
)
from nodeward_operator.policy.recovery import Recovery
from nodeward_operator.policy.recovery.repair import is_under_way, take_requests
from nodeward_operator.policy.standing import describe, taint_problems, tally, undecided
from nodeward_operator.policy.states import advance, freeze, take_over
from nodeward_operator.policy.vendors import upgrade_announced
from nodeward_operator.policy.world import DaemonSet, ErrandStatus, FiledReport, Node, Pod, World

_OUTSIDE = {
    reason: Standing(None, reason)
    for reason in (Reason.CONTROL_PLANE, Reason.NOT_SELECTED, Reason.NO_MATCH)
}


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
    errand: ErrandStatus | None = None,
) -> Decision:
    """Decides one node against the ledger, and enters the result in it.

    Until all nodes are `counted`, none drifts: it joins `ledger.waiting`, to be stepped again.
    """
    budget = ledger.budget(node.name, complete=counted)
    decision = decide(
        world, node, filed, now=now, budget=budget, pods=pods, locked=locked, errand=errand
    )
    ledger.enter(node, decision.share)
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
    errand: ErrandStatus | None = None,
) -> Decision:
    """Decides one node.

    Without `pods` no eviction starts, no slot is freed and a failing node loses no label; the
    answer asks for them. `locked` are label keys and taint ids that the API server will not change.
    `errand` is the status of the object that an earlier answer named.
    """
    if isinstance(node.record, UnreadableRecord):
        blank = replace(node, record=NO_RECORD)
        guess = decide(world, blank, filed, now=now, budget=budget, locked=locked)
        return _without_a_record(node, node.record, guess)
    stored = proof.migrate(node.record, world, filed)
    labels = operands.resumed(node.labels)  # no pool or installer is to see that they are paused
    evidence = gather(
        node if labels is node.labels else replace(node, labels=labels), stored, filed, now
    )
    if evidence.report and stored.node not in ("", node.uid):
        evidence = replace(evidence, record=proof.forget_the_earlier_node(stored))
    if node.release is not None or node.repair_request is not None:
        evidence = replace(evidence, record=take_requests(evidence.record, node, now))

    outside: dict[str, Standing] = {}
    cases: dict[str, Case] = {}
    previews = []
    for name, pool in world.pools.items():
        if isinstance(pool, Pool):
            result = judge(pool, evidence)
            if isinstance(result, Case):
                cases[name] = result
            else:
                outside[name] = _OUTSIDE[result]
            if pool.spec.mode == "Preview":
                previews.append(name)
    installers = installers_of(world, evidence.node, evidence.record, filed)
    decider = _Decider(
        world, evidence, stored, installers, cases, outside, budget, locked, errand, now
    )
    decision = decider.decide(frozenset(previews), pods)
    for name in previews:
        decision = _with_preview(decision, name, decider.decide({*previews} - {name}, ()), node)
    return decision


def _with_preview(decision: Decision, name: str, trial: Decision, node: Node) -> Decision:
    """Adds what a pool in Preview would do. Its failing members count, so that no limit loosens."""
    would, frozen = trial.standings[name], dict(decision.frozen)
    if name in frozen and would.tally.failing:
        frozen[name] = frozen[name]._replace(failing=1)
    change = trial.marking.applied_to(node), decision.marking.applied_to(node)
    cordon = change[0].cordoned if change[0].cordoned != change[1].cordoned else None
    words = replace(trial.marking, cordon=cordon).describe(change[1])
    standing = replace(would, change=words, outlook="", repair_outlook="", tally=NOTHING)
    return replace(decision, standings={**decision.standings, name: standing}, frozen=frozen)


@dataclass(slots=True)
class _Decider:
    world: World
    evidence: Evidence
    stored: Record  # as it is on the Node, in today's form
    installers: tuple[DaemonSet, ...]
    cases: Mapping[str, Case]  # in each readable pool that the node is, or may be, a member of
    outside: Mapping[str, Standing]  # in the other readable pools
    budget: Budget
    locked: Set[str]
    errand: ErrandStatus | None
    now: float

    def decide(
        self, previews: Set[str], pods: tuple[Pod, ...] | None, obstacle: str = ""
    ) -> Decision:
        world, evidence, now = self.world, self.evidence, self.now
        node, record = evidence.node, evidence.record
        members = {
            name: case
            for name, case in self.cases.items()
            if case.member and name not in previews and not self._awaits_first_report(case)
        }
        recovery = Recovery(world, evidence, self.budget, self.errand, now)
        frozen = [n for n in record.pools if n not in members and self._is_frozen(n, previews)]
        members = recovery.test(members, frozen)
        failing = proof.still_failing(evidence, self.cases)
        standings = self._advance(members, previews, failing)
        recovery.mend(members, standings, pods, obstacle)
        kept, closers = self._closing(members, standings, failing)
        if recovery.closes:
            closers.add(REPAIR)

        drift = Drift(world, evidence, self.installers, members, self.budget, pods, now, obstacle)
        if closers or any(standing.eviction for standing in standings.values()):
            standings = drift.apply(standings)
        marker = Marker(world, evidence, self.installers, members, standings, self.locked, now)
        lifted, done_with = self._startup_taints(members, standings, previews)
        taints, cordon = marker.taints(closers, lifted), marker.cordon(closers)
        closed = CORDON in cordon.values or not UNREADY_IDS.isdisjoint(taints.values)
        if not obstacle and (why := self._obstacle(standings, recovery, closed=closed)):
            return self.decide(previews, pods, why)
        sick = (
            bool(kept) or recovery.closes or any(standing.closed for standing in standings.values())
        )
        labels = marker.labels(taints, pods, failing=sick)

        held = now < node.held_until
        problem = next(taint_problems(world, evidence, taints, done_with), None)
        results = {name: each for name, each in self.outside.items() if name not in previews}
        for name, case in self.cases.items():
            if name in members:
                advice = lockout_advice(case.spec, node, self.installers, world.limits, held=held)
                results[name] = describe(
                    members[name],
                    standings[name],
                    evidence,
                    world,
                    now,
                    closed=closed,
                    taint_problem=problem,
                    conflict=marker.conflicts.get(name, ""),
                    repair_blocked=next(advice, "") if self.installers else "",
                )
            elif name not in previews and (why_not := case.unread_fact or case.unknown):
                results[name] = undecided(case, why_not, evidence, now)

        adds_no_execute = not DRIFT_IDS.isdisjoint(taints.values.keys() - _taint_ids(node))
        new = self._record(members, standings, kept, labels, taints, cordon, recovery)
        decision = Decision(
            self._marking(new, labels, taints, cordon),
            results,
            drift.drain,
            min(drift.wake_at, marker.wake_at, self._wake_at(members, standings)),
            needs_pods=drift.needs_pods or marker.needs_pods,
            needs_budget=drift.needs_budget,
            evicts=drift.started or bool(drift.drain) or adds_no_execute,
            doomed=drift.doomed,
            past_deadline=drift.past_deadline,
            reopened=() if closed else tuple(key for key in failing if key in record.failing),
            frozen={
                name: self._frozen_tally(standing, failing)
                for name, standing in standings.items()
                if name not in members and record.proof.passed
            },
        )
        return recovery.added_to(decision)

    def _is_frozen(self, name: str, previews: Set[str]) -> bool:
        """For a pool that has an entry and is not in force: True unless it has let the node go."""
        return name not in self.world.deleted and (name in previews or name not in self.outside)

    def _awaits_first_report(self, case: Case) -> bool:
        """True for a Node that was restored with its record. It is frozen until it reports."""
        record = self.evidence.record
        restored = record.node != self.evidence.node.uid and case.pool.name in record.pools
        return restored and case.spec.needs_report

    def _advance(
        self, members: Mapping[str, Case], previews: Set[str], failing: Mapping[str, str]
    ) -> dict[str, Standing]:
        """The next standing in each pool that is in force, and a frozen one in those that are not.

        A pool that is in Preview, unreadable or merely absent is not a deleted pool.
        """
        evidence, now = self.evidence, self.now
        old = {name: standing_from(entry) for name, entry in evidence.record.pools.items()}
        new, left = {}, None
        for name, standing in old.items():
            if name in members:
                continue
            if self._is_frozen(name, previews):
                new[name] = freeze(standing)
            elif standing.closed:
                left = standing
        handled = left is None and any(standing.closed for standing in old.values())
        for name, case in members.items():
            new[name] = advance(case, old.get(name), evidence, now)
            waiting = new[name].state in (State.PENDING, State.REFUSED)
            if (
                waiting
                and not handled
                and (taken := take_over(self.cases[name], left, failing, evidence, now))
            ):
                new[name] = advance(case, taken, evidence, now)
        return new

    def _closing(
        self,
        members: Mapping[str, Case],
        standings: Mapping[str, Standing],
        failing: Mapping[str, str],
    ) -> tuple[dict[str, str], set[str]]:
        """The checks that keep the node closed, and the pools that want it closed."""
        evidence = self.evidence
        kept, closers = {}, {name for name, standing in standings.items() if standing.closed}
        for name, case in members.items():
            if case.failures and (name in closers or case.spec.close_refused):
                closers.add(name)
                for key, check in self.cases[name].failures.items():
                    kept[key] = failing.get(key) or evidence.run_of(check)
        # Once closed, it stays so while any pool names the check. A frozen pool may name any.
        keepers = set[str]()
        for key, run in failing.items():
            naming = {name for name, case in self.cases.items() if key in case.results}
            if pools := naming | (standings.keys() - members.keys()):
                kept.setdefault(key, run)
                keepers |= pools
        closers = closers or keepers
        if self.now < evidence.node.held_until and (standings or not evidence.control_plane):
            closers.add(HOLD)
        return kept, closers

    def _obstacle(
        self, standings: Mapping[str, Standing], recovery: Recovery, *, closed: bool
    ) -> str:
        """Why an eviction that these standings call for must not happen."""
        actions = {standing.evicting for standing in standings.values()} - {None}
        if (actions or is_under_way(recovery.repair)) and not closed:
            return "it cannot be kept closed, so nothing is evicted; see the condition Conflict"
        no_execute = drift_taint(self.world.limits).id
        if Action.EVICT in actions and no_execute in self.locked - _taint_ids(self.evidence.node):
            return f"the API server refuses the taint {no_execute}, so nothing is evicted"
        return ""

    def _startup_taints(
        self, members: Mapping[str, Case], standings: Mapping[str, Standing], previews: Set[str]
    ) -> tuple[set[str], set[str]]:
        """The keys to lift, and all that some pool is done with, even if another is not."""
        node = self.evidence.node
        if all(taint.id in self.evidence.record.taints for taint in node.taints):
            return set(), set()
        lift, keep = set[str](), set(self.world.held_startup_taints)
        for name, pool in self.world.pools.items():
            if isinstance(pool, UnreadablePool):
                keep.update(pool.startup_taints)
            elif case := self.cases.get(name):
                if name in members and self._is_done_starting(case, standings[name]):
                    lift.update(pool.spec.startup_taints)
                elif name not in previews or case.finding:
                    keep.update(pool.spec.startup_taints)
            elif name not in previews and self.outside[name].reason == Reason.NO_MATCH:
                lift.update(pool.spec.startup_taints)
        absent = (each for name, each in standings.items() if name not in self.world.pools)
        if any(standing.state is not State.READY for standing in absent):
            keep |= lift  # that pool may come back, and may list them
        return lift - keep, lift

    def _is_done_starting(self, case: Case, standing: Standing) -> bool:
        return standing.state is State.READY or self.now >= _gives_up_at(case, standing)

    def _frozen_tally(self, standing: Standing, failing: Mapping[str, str]) -> Tally:
        counted = tally(standing, held=self.now < self.evidence.node.held_until)
        passes = self.evidence.record.failing.keys().isdisjoint(failing) and self.evidence.report
        return counted._replace(failing=0) if passes else counted

    def _record(
        self,
        members: Mapping[str, Case],
        standings: Mapping[str, Standing],
        failing: dict[str, str],
        labels: Settlement,
        taints: Settlement,
        cordon: Settlement,
        recovery: Recovery,
    ) -> Record:
        evidence, old = self.evidence, self.evidence.record
        entries = {
            name: standing.to_entry(members[name].spec if name in members else old.pools[name])
            for name, standing in standings.items()
        }
        admitted = [case for name, case in members.items() if entries[name].state.admitted]
        upgrading = any(case.results for case in admitted) and upgrade_announced(
            evidence.node.labels
        )
        closed = any(standing.closed for standing in standings.values())
        episode = 0
        if recovery.is_an_episode or (closed and failing):
            episode = old.episode or int(self.now)
        elif closed or failing or recovery.closes:
            episode = old.episode
        return Record(
            VERSION,
            evidence.node.uid if evidence.report or not old.pools else old.node,
            entries,
            labels.marks,
            taints.marks,
            proof.next_proof(evidence, admitted) if entries or failing else NO_PROOF,
            failing,
            cordon.marks.get(CORDON),
            upgrading,
            int(self.now) if old.upgrading and not upgrading else old.upgraded_at,
            episode,
            recovery.repair,
            recovery.attempts,
            recovery.retired,
            recovery.burn_in,
            recovery.errand,
        )

    def _marking(
        self, record: Record, labels: Settlement, taints: Settlement, cordon: Settlement
    ) -> Marking:
        node, cordoned = self.evidence.node, CORDON in cordon.values
        stored = node.record
        if record.empty:
            record = NO_RECORD
        elif isinstance(stored, Record) and record == self.stored and stored.node == record.node:
            record = stored  # nothing is new, so one that 0.1.0 wrote is not written again
        drop = proof.spent_requests(self.evidence)
        if node.own_cordon and not (node.cordoned or cordoned):
            drop.append(CORDON_ANNOTATION)
        return Marking(
            operands.paused(labels.values)
            if operands.are_paused_for(record.repair)
            else labels.values,
            taint_list(node.taints, taints.values, self.now),
            record,
            tuple(drop),
            None if cordoned == node.cordoned else cordoned,
        )

    def _wake_at(self, members: Mapping[str, Case], standings: Mapping[str, Standing]) -> float:
        node = self.evidence.node
        moments = [node.held_until, (self.evidence.written or node.created) + STALE_AFTER]
        moments += (_gives_up_at(case, standings[name]) for name, case in members.items())
        return min((moment for moment in moments if moment > self.now), default=inf)


def _gives_up_at(case: Case, standing: Standing) -> float:
    """When a refused node trades its startup taint for `unready`, under `closeRefused`."""
    if standing.state is State.REFUSED and case.spec.close_refused:
        return standing.since + case.spec.on_drift.after_restart
    return inf


def _taint_ids(node: Node) -> set[str]:
    return {taint.id for taint in node.taints}


def _without_a_record(node: Node, record: UnreadableRecord, guess: Decision) -> Decision:
    """Closes a failing node and stops NoExecute. Nothing else is known to be nodeward's."""
    message = f"the annotation {STATE_ANNOTATION} {record.problem}"
    standings = {
        name: standing
        if standing.state is None
        else Standing(
            State.PENDING,
            Reason.RECORD_UNREADABLE,
            message,
            member=standing.member,
            tally=Tally(failing=int(standing.state in (State.REFUSED, State.SUSPECT))),
            held=standing.held,
            overdue=True,
        )
        for name, standing in guess.standings.items()
    }
    return Decision(closing_only(node, guess.marking), standings, wake_at=guess.wake_at)
