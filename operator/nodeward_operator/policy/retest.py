"""Tests an open node again while no pod needs its GPUs.

A failure closes the node only in this order: it fails, another node then passes the same test, and
it fails again. A test that is broken passes nowhere, so it closes nothing.
"""

from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.pool import BurnInSpec
from nodeward_api.record import BurnIn, Record
from nodeward_api.repair import BurnInState, Slot
from nodeward_api.status import Reason, State
from nodeward_operator.policy.budget import Budget
from nodeward_operator.policy.burn_in import (
    UNDER_WAY,
    Tester,
    gpu_model,
    is_untested,
    with_pod,
    with_result,
)
from nodeward_operator.policy.events import BurnInEnded, Event, Retested
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.line import Place, Purpose
from nodeward_operator.policy.membership import Membership, NodePools
from nodeward_operator.policy.world import Demand, TaskStatus, World

AFTER_GIVING_WAY = 300  # the pod that waited may go elsewhere, and more may follow it
AFTER_BEING_BLOCKED = 3600


@dataclass(slots=True)
class Retester:
    """One step of one node's retest, under the first of its pools that has a burn-in."""

    world: World
    evidence: Evidence
    pools: NodePools
    budget: Budget
    now: float

    events: list[Event] = field(default_factory=list)
    place: Place | None = None
    wake_at: float = inf
    needs_others: bool = False
    needs_demand: bool = False

    def follow(self, record: Record, pod: TaskStatus | None) -> Record:
        """Takes the result of a run. A second failure becomes the burn-in that closes the node."""
        run, (member, spec) = record.retest, self._settings()
        if not (member and spec and run and run.state in UNDER_WAY):
            return record
        if self._must_stop(run, spec):
            return record
        new = Tester(member, spec, record, self.evidence, self.budget, pod, self.now).follow(run)
        if new.state in UNDER_WAY:
            self.needs_others = new.state is BurnInState.SCORED
            return replace(record, retest=new)
        if new.state is BurnInState.DUE:
            return self._put_off(record, spec, new.message)
        self.events.append(Retested(new))
        record = with_result(replace(record, retest=None, test_asked=False), new)
        if not new.state.failed or new.in_doubt:
            return record
        self.events.append(BurnInEnded(run, new))
        return replace(record, burn_in=replace(new, proven=True))

    def next(self, record: Record) -> Record:
        """Begins a run, or gives the node back. `record` has the node's new phase."""
        member, spec = self._settings()
        if not (member and spec):
            unused = record.retest or record.test_asked
            return replace(record, retest=None, test_asked=False) if unused else record
        record = self._brought_up_to_date(record, spec)
        run, last = record.retest, record.last_test
        doubt = last if last and last.in_doubt and last.template == spec.template else None
        self.needs_demand = bool(spec.every or record.test_asked or doubt)
        self.needs_others |= doubt is not None
        self._wake(_due_at(record, spec))
        free = self._is_free(record, member)
        if run and run.state in UNDER_WAY:
            self.needs_demand = True
            self._wake(run.since + spec.timeout)
            stops = self._must_stop(run, spec) or not free
            return self._put_off(record, spec, "") if stops else record
        if run and self.now < run.since:
            self._wake(run.since)
        elif free and self.evidence.node.demand is Demand.IDLE and not record.task:
            return self._in_line(record, member, spec, doubt)
        return record

    def _settings(self) -> tuple[Membership | None, BurnInSpec | None]:
        testing = ((m, m.spec.burn_in) for m in self.pools.members.values() if m.spec.burn_in)
        return next(testing, (None, None))

    def _brought_up_to_date(self, record: Record, spec: BurnInSpec) -> Record:
        test = record.burn_in
        if test and test.state is BurnInState.PASSED and not record.tests and self.evidence.report:
            record = with_result(record, replace(test, model=gpu_model(self.evidence)))
        asks, run = self.evidence.node.test_request, record.retest
        if run and run.state is BurnInState.DUE:
            due = record.test_asked or is_overdue(record, spec, self.now)
            if asks or run.template != spec.template or (self.now >= run.since and not due):
                record = replace(record, retest=None)
        return replace(record, test_asked=True) if asks else record

    def _is_free(self, record: Record, member: Membership) -> bool:
        """True if nothing is wrong with the node, and nobody else has plans for it."""
        node, entry = self.evidence.node, record.pools.get(member.pool.name)
        ready = entry and entry.state is State.READY and record.in_service and not member.failures
        busy = record.faults or record.repair or is_untested(record.burn_in)
        theirs = node.cordoned or node.not_ready or node.deleting or self.evidence.neighbour
        return bool(ready and not (busy or theirs or self.evidence.missing))

    def _must_stop(self, run: BurnIn, spec: BurnInSpec) -> bool:
        node = self.evidence.node
        outdated = (run.template, run.boot) != (spec.template, node.boot_id)
        return outdated or (run.state is BurnInState.RUNNING and node.demand is not Demand.IDLE)

    def _put_off(self, record: Record, spec: BurnInSpec, obstacle: str) -> Record:
        until = int(self.now) + (AFTER_BEING_BLOCKED if obstacle else AFTER_GIVING_WAY)
        self._wake(until)
        return replace(
            record, retest=BurnIn(BurnInState.DUE, spec.template, until, message=obstacle)
        )

    def _in_line(
        self, record: Record, member: Membership, spec: BurnInSpec, doubt: BurnIn | None
    ) -> Record:
        node, pool, scores = self.evidence.node, member.pool, self.budget.scores
        repeats = doubt is not None and scores.has_passed_since(doubt)
        tested = record.last_test.began if record.last_test else 0
        purpose = Purpose.URGENT_RETEST if record.test_asked or repeats else Purpose.RETEST
        self.place = place = Place(pool.name, purpose, (tested,), node.name)
        if not (self.budget.complete and self.budget.line.is_first(place)):
            return record  # the first in line is asked again whenever the line or a slot changes
        to_compare = doubt is None and tested < scores.first_doubt(spec.template)
        if purpose is Purpose.RETEST and not (is_overdue(record, spec, self.now) or to_compare):
            return record
        limits = self.world.limits
        halt = self.budget.halt([pool], limits, failing=False)
        if halt or self.budget.repair_slot(pool, Slot.PLANNED, limits):
            return record
        run = BurnIn(BurnInState.RUNNING, spec.template, int(self.now), node.boot_id)
        run, self.place = replace(run, model=gpu_model(self.evidence), round=1 + repeats), None
        return with_pod(replace(record, retest=run), run, self.evidence, self.now)

    def _wake(self, moment: float) -> None:
        if moment > self.now:
            self.wake_at = min(self.wake_at, moment)


def _due_at(record: Record, spec: BurnInSpec) -> float:
    last = record.last_test or record.burn_in
    return inf if spec.every is None else last.since + spec.every if last else 0


def is_overdue(record: Record, spec: BurnInSpec, now: float) -> bool:
    return now >= _due_at(record, spec)


def trouble(record: Record) -> tuple[Reason, str] | None:
    """What is amiss with the retests of a node that stays open."""
    if (run := record.retest) and run.message:
        return Reason.RETEST_BLOCKED, f"its retest {run.template} cannot run: {run.message}"
    if (last := record.last_test) and last.in_doubt:
        again = "it stays open, and is tested again once another node has passed that test"
        return Reason.RETEST_FAILED, f"its retest {last.template}: {last.message}; {again}"
    return None
