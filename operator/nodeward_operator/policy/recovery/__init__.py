"""Runs one step of a node's burn-in and of its repair, which take turns with one errand."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from nodeward_api.pool import Pool
from nodeward_api.record import BurnIn, Errand, Repair
from nodeward_api.repair import HAND_OFF, BurnInState, RepairPhase
from nodeward_api.status import Reason
from nodeward_operator.policy.budget import Budget
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.decision import Decision, Standing
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.recovery.burn_in import (
    POD_TEMPLATE,
    BurnInRun,
    is_untested,
    with_burn_in,
)
from nodeward_operator.policy.recovery.repair import RepairStep, hand_off_problem, is_under_way
from nodeward_operator.policy.world import ErrandState, ErrandStatus, Pod, World

_QUICK_POLL, _SLOW_POLL = 2.0, 10.0


@dataclass(slots=True)
class Recovery:
    """Call `test` before the states advance, and `mend` after."""

    world: World
    evidence: Evidence
    budget: Budget
    status: ErrandStatus | None
    now: float

    burn_in: BurnIn | None = None
    repair: Repair | None = None
    errand: Errand | None = None
    attempts: tuple[int, ...] = ()
    retired: str = ""
    _step: RepairStep | None = field(default=None, init=False)

    def test(self, members: Mapping[str, Case], frozen: Iterable[str]) -> dict[str, Case]:
        """The members' cases, with the burn-in's result. `frozen` are the pools not in force."""
        record = self.evidence.record
        self.burn_in, self.errand = record.burn_in, record.errand
        if self.errand is None or (self.status and self.status.name != self.errand.name):
            self.status = None
        for case in members.values():
            if spec := case.spec.burn_in:
                run = BurnInRun(case, spec, self.evidence, self.budget, self.status, self.now)
                self.burn_in, errand = run.step()
                self.errand = errand or self.errand
                return with_burn_in(members, self.burn_in)
        if self.burn_in and is_untested(self.burn_in):
            pools = map(self.world.pools.get, frozen)
            if all(isinstance(pool, Pool) and pool.spec.burn_in is None for pool in pools):
                self.burn_in = None
            elif self.burn_in.state is BurnInState.RUNNING:
                self.burn_in = replace(self.burn_in, state=BurnInState.DUE)
        return dict(members)

    def mend(
        self,
        members: Mapping[str, Case],
        standings: Mapping[str, Standing],
        pods: tuple[Pod, ...] | None,
        obstacle: str,
    ) -> None:
        evidence, old = self.evidence, self.evidence.record.repair
        self.attempts, self.retired = evidence.record.attempts, evidence.record.retired
        if old or any(case.failures and case.spec.repair for case in members.values()):
            self._step = step = RepairStep(
                self.world,
                evidence,
                members,
                standings,
                self.budget,
                pods,
                self.status,
                self.now,
                obstacle,
            )
            self.repair = step.step()
            self.attempts, self.retired = step.attempts, step.retired
            self.errand = step.errand or self.errand
            tests = [case.spec.burn_in for case in members.values() if case.spec.burn_in]
            if tests and self.repair and old and self.repair.tried != old.tried:
                self.burn_in = BurnIn(BurnInState.DUE, tests[0].template, int(self.now))
        if self.status and self.status.state is ErrandState.GONE and not self._wants_its_errand:
            self.errand = None

    @property
    def closes(self) -> bool:
        return is_under_way(self.repair) or is_untested(self.burn_in) or bool(self.retired)

    @property
    def is_an_episode(self) -> bool:
        failed = self.burn_in is not None and self.burn_in.state is BurnInState.FAILED
        return is_under_way(self.repair) or failed or bool(self.retired)

    @property
    def _wants_its_errand(self) -> bool:
        if self.errand and self.errand.kind == POD_TEMPLATE:
            return self.burn_in is not None and self.burn_in.state is BurnInState.RUNNING
        repair = self.repair
        return bool(repair and repair.remedy == HAND_OFF and repair.phase is RepairPhase.REQUESTED)

    def added_to(self, decision: Decision) -> Decision:
        """The decision, with what the repair and the errand ask of the operator."""
        if not (self._step or self.errand or self.closes):
            return decision
        standings = {
            name: self._told(each) if each.member else each
            for name, each in decision.standings.items()
        }
        decision = replace(decision, standings=standings)
        if self.errand:
            stored = self.errand == self.evidence.record.errand
            young = self.burn_in is None or self.now < self.burn_in.since + 120
            poll = _QUICK_POLL if young or not self._wants_its_errand else _SLOW_POLL
            decision = replace(
                decision,
                errand=self.errand if stored else None,
                errand_wanted=self._wants_its_errand,
                wake_at=min(decision.wake_at, self.now + (poll if stored else 0)),
            )
        elif self.burn_in != self.evidence.record.burn_in or self.evidence.record.errand:
            decision = replace(decision, wake_at=self.now)  # a burn-in may begin at the next step
        return self._with_the_repair(decision, self._step) if self._step else decision

    def _with_the_repair(self, decision: Decision, step: RepairStep) -> Decision:
        repair, old, report = self.repair, self.evidence.record.repair, self.evidence.report
        decision = replace(
            decision,
            wake_at=min(decision.wake_at, step.wake_at),
            needs_pods=decision.needs_pods or step.needs_pods,
            needs_budget=decision.needs_budget or step.needs_budget,
        )
        if repair is None:
            return decision
        requested = repair.phase is RepairPhase.REQUESTED
        answered = report and report.repair and report.repair.id == repair.id
        drain, late = dict(decision.drain), set(decision.past_deadline)
        if step.drain:
            drain[repair.pool] = tuple(dict.fromkeys((*drain.get(repair.pool, ()), *step.drain)))
            late.update([repair.pool] if step.past_deadline else [])
        return replace(
            decision,
            drain=drain,
            past_deadline=late,
            evicts=decision.evicts
            or bool(step.drain)
            or (requested and repair.id != (old and old.id)),
            repair_slot=repair.pool if repair.slot else "",
            ring=repair.id if requested and repair.remedy != HAND_OFF and not answered else "",
        )

    def _told(self, standing: Standing) -> Standing:
        """The standing, with the repair and the burn-in in its words."""
        if self.retired:
            node, counted = self.evidence.node, standing.tally
            return replace(
                standing,
                retired=True,
                reason=Reason.RETIRED,
                message="; ".join(
                    filter(None, (f"it is retired: {self.retired}", standing.message))
                ),
                outlook=f'it stays closed until "nodeward release {node.name}"',
                tally=counted._replace(failing=int(not standing.held)),
                broken=False,
            )
        if is_untested(self.burn_in) and not standing.reason:
            message = "it stays closed until it has passed another pool's burn-in"
            standing = replace(standing, reason=Reason.BURN_IN_PENDING, message=message)
        blocked = hand_off_problem(self.repair)
        if standing.reason == Reason.BURN_IN_BLOCKED:
            blocked = standing.message
        standing = replace(standing, repair_blocked=blocked or standing.repair_blocked)
        if self.repair is None or self._step is None:
            return standing
        under_way = is_under_way(self.repair)
        return replace(
            standing,
            repairing=under_way,
            reason=standing.reason or Reason.REPAIRING,
            message=standing.message or f"{self.repair.remedy} was asked for by hand",
            outlook="" if under_way else standing.outlook,
            repair_outlook=self._step.outlook,
            broken=standing.broken and not under_way,  # or another tool would repair it too
        )
