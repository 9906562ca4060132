"""Takes a failing node through its repair, one patch at a time.

    Waiting -> Emptying -> Pausing -> Requested -> Checking -> over, once the node is Ready
       ^                                              |
       +-------------- it still fails ----------------+-> retired, when no step is left

A hold, pause or halt sends it back to Waiting, unless the agent has begun.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.checks import Check, Remedy
from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_api.pool import RepairSpec
from nodeward_api.record import Errand, Record, Repair
from nodeward_api.repair import HAND_OFF, BurnInState, RepairPhase, RepairResult
from nodeward_api.status import State
from nodeward_api.units import format_time
from nodeward_operator.policy.budget import Budget, halt_in, repair_refusal
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.decision import Standing
from nodeward_operator.policy.drift import held_until, longest_deadline
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.operands import operand_pods
from nodeward_operator.policy.proof import can_evict, failed_twice
from nodeward_operator.policy.recovery.burn_in import BURN_IN, unique_name
from nodeward_operator.policy.recovery.remedies import NextStep, harmed_pods, next_step
from nodeward_operator.policy.world import ErrandState, ErrandStatus, Node, Pod, World

PAUSE_TIMEOUT = 300  # for GPU Operator's pods to go; the agent then says whether one is in the way
ANSWER_TIMEOUT = 300  # for an agent that keeps reporting to take a request up
RETURN_SLACK = 1800  # beyond afterRestart, for a node to come back; bare metal boots slowly
RETRY_AFTER = 60  # before a step that was withdrawn or blocked is asked for again
_QUICK_POLL, _SLOW_POLL = 2.0, 10.0
_BY_HAND = RepairSpec()  # the settings of a repair by hand in a pool that has none
_NO_HAND_OFF = "the hand-off cannot be made"
_NOT_YET_REQUESTED = (RepairPhase.WAITING, RepairPhase.EMPTYING, RepairPhase.PAUSING)


def take_requests(record: Record, node: Node, now: float) -> Record:
    """Takes `nodeward release` and `nodeward repair` from their annotations into the record."""
    if node.release:
        repair, burn_in = record.repair, record.burn_in
        if burn_in and burn_in.state is BurnInState.FAILED:
            burn_in = replace(burn_in, state=BurnInState.DUE, message="", score=None)
        if repair and repair.phase in _NOT_YET_REQUESTED:
            repair = None
        record = replace(record, retired="", attempts=(), repair=repair, burn_in=burn_in)
    remedy, _, boot = (node.repair_request or "").partition(" ")
    known = remedy in (Remedy.RESTART_RUNTIME, Remedy.RESET_GPU, Remedy.REBOOT)
    idle = record.repair is None or record.repair.phase is RepairPhase.WAITING
    if known and boot == node.boot_id and idle and record.pools and not record.retired:
        repair = Repair("", RepairPhase.WAITING, int(now), boot, remedy, manual=True)
        record = replace(record, repair=repair)
    return record


def is_under_way(repair: Repair | None) -> bool:
    """True once a repair has done more than wait. It then keeps the node closed."""
    return repair is not None and (repair.phase is not RepairPhase.WAITING or bool(repair.tried))


def hand_off_problem(repair: Repair | None) -> str:
    return repair.message if repair and repair.message.startswith(_NO_HAND_OFF) else ""


@dataclass(slots=True)
class RepairStep:
    """Moves one node's repair on by one step, and collects what the operator must do for that."""

    world: World
    evidence: Evidence
    cases: Mapping[str, Case]  # in the pools that are in force
    standings: Mapping[str, Standing]
    budget: Budget
    pods: tuple[Pod, ...] | None
    status: ErrandStatus | None  # of the hand-off request
    now: float
    obstacle: str = ""

    attempts: tuple[int, ...] = ()
    retired: str = ""
    errand: Errand | None = None  # a hand-off that begins now
    outlook: str = ""
    wake_at: float = inf
    needs_pods: bool = False
    needs_budget: bool = False
    drain: tuple[Pod, ...] = ()
    past_deadline: bool = False
    _case: Case | None = field(default=None, init=False)

    def step(self) -> Repair | None:
        record = self.evidence.record
        self.attempts, self.retired, repair = record.attempts, record.retired, record.repair
        if self.retired:
            return None
        self._case = case = self._choose_pool(repair)
        if repair is None:
            if case is None or not any(check.remedy for check in self._faults(case).values()):
                return None
            repair = Repair("", RepairPhase.WAITING, int(self.now), self.evidence.node.boot_id)
        if case and case.pool.name != repair.pool:
            repair = replace(repair, pool=case.pool.name)
        if repair.phase is RepairPhase.REQUESTED:
            return self._await_the_answer(repair)
        if repair.result is RepairResult.WITHDRAWN and (finished := self._outcome(repair)):
            return finished  # the agent had begun after all
        if case is None:
            # Its pool may come back, and what was tried then still counts.
            frozen = repair.pool in self.standings and repair.pool not in self.cases
            why = f"its repair waits for pool {repair.pool}, which is not in force"
            return self._wait(repair, why) if frozen else None
        if repair.phase is RepairPhase.CHECKING:
            return self._check(case, repair)
        return self._prepare(case, repair)

    # Whose repair it is

    def _choose_pool(self, repair: Repair | None) -> Case | None:
        """The pool that has the repair already, else one that has a fault to repair."""
        able = [case for case in self.cases.values() if case.spec.repair]
        able.sort(key=lambda case: not self._faults(case))
        if repair and repair.manual:
            able += sorted(self.cases.values(), key=lambda case: not case.results)
        current = next((case for case in able if repair and case.pool.name == repair.pool), None)
        return current or next(iter(able), None)

    def _faults(self, case: Case) -> dict[str, Check]:
        """The failures that a repair may act on: those that could evict, were they harmful."""
        standing = self.standings[case.pool.name]
        if standing.state is State.REFUSED:
            return dict(case.failures) if case.spec.close_refused else {}
        return {
            key: check
            for key, check in case.failures.items()
            if key == BURN_IN or can_evict(key, case, self.evidence, standing.joined)
        }

    # Before the request

    def _prepare(self, case: Case, repair: Repair) -> Repair | None:
        node, faults = self.evidence.node, self._faults(case)
        if repair.boot != node.boot_id:  # somebody else has rebooted it
            if repair.manual and repair.remedy == Remedy.REBOOT:
                return self._finish(repair, RepairResult.SUCCEEDED, "it was rebooted meanwhile")
            repair = replace(self._wait(repair, ""), boot=node.boot_id, since=int(self.now))
        if not repair.manual and not faults:
            if case.unknown and case.unknown.name != BURN_IN:
                return self._wait(repair, "")
            return self._enter(repair, RepairPhase.CHECKING, slot=False) if repair.tried else None
        step = self._next_step(case, repair, faults)
        if step.retire:
            self.retired = step.retire
            return None
        if why := step.wait or self._stopped(case, repair):
            return self._wait(repair, why)
        if (step.remedy, step.devices) != (repair.remedy, repair.devices):
            repair = replace(repair, remedy=step.remedy, devices=step.devices)
        if self.pods is None:
            self.needs_pods = True
            self.outlook = f"{repair.remedy} is next"
            return repair
        return self._empty(case, repair, faults, self.pods)

    def _next_step(self, case: Case, repair: Repair, faults: Mapping[str, Check]) -> NextStep:
        evidence, spec = self.evidence, case.spec.repair or _BY_HAND
        if evidence.report is None:
            return NextStep(wait="nothing is repaired without a report")
        retry_at = repair.since + RETRY_AFTER
        if repair.phase is RepairPhase.WAITING and repair.message and self.now < retry_at:
            self._wake(retry_at)
            return NextStep(wait=f"{repair.remedy} is asked for again at {format_time(retry_at)}")
        if repair.manual:
            if repair.remedy not in evidence.report.remedies:
                return NextStep(
                    wait=f"not repairing: the agent's repair.allow lacks {repair.remedy}"
                )
            uuids = tuple(gpu.uuid for gpu in evidence.report.gpus if gpu.uuid)
            return NextStep(
                repair.remedy, devices=uuids if repair.remedy == Remedy.RESET_GPU else ()
            )
        recent = sum(self.now - moment < spec.window for moment in self.attempts)
        step = next_step(spec, faults.values(), evidence.report, repair.tried, recent)
        if step.wait:
            return step
        then = f"{step.remedy} follows" if step.remedy else "it is retired"
        at_once = repair.tried or any(check.remedy is Remedy.REPLACE for check in faults.values())
        due = 0.0 if at_once or repair.slot else self._first_due(case, repair)
        if min(self.now, evidence.written) < due:
            self._wake(due)
            return NextStep(wait=f"{then} if it still fails after {format_time(due)}")
        confirmed = any(
            key == BURN_IN or failed_twice(key, c, evidence) for key, c in faults.items()
        )
        if not confirmed or evidence.written < self.world.watching_since:
            return NextStep(wait=f"{then} if the check fails again at its next run")
        return step

    def _first_due(self, case: Case, repair: Repair) -> float:
        standing, on_drift = self.standings[case.pool.name], case.spec.on_drift
        starting = standing.restarted or standing.state is State.REFUSED
        wait = max(on_drift.after, on_drift.after_restart) if starting else on_drift.after
        return max(repair.since, self.world.watching_since) + wait

    def _stopped(self, case: Case, repair: Repair) -> str:
        """Why no step may go ahead now."""
        node = self.evidence.node
        if self.now < node.held_until:
            return f"not repairing: {held_until(self.evidence)}"
        if halt := halt_in(case.pool, self.world.limits, self.budget.totals):
            self.needs_budget = True
            return f"not repairing: {halt.message}"
        if node.cordoned_by_others and not repair.manual:
            return "not repairing: someone has cordoned it"
        return self.obstacle

    def _empty(
        self, case: Case, repair: Repair, faults: Mapping[str, Check], pods: tuple[Pod, ...]
    ) -> Repair:
        if protected := next((pod for pod in pods if pod.protected), None):
            self._wake(self.now + _SLOW_POLL)
            why = f"not repairing: pod {protected} is annotated {DO_NOT_EVICT_ANNOTATION}"
            return self._wait(repair, why)
        blamed = () if repair.manual else faults.values()
        harmed = harmed_pods(repair.remedy, blamed, self.evidence.report, pods, self.now)
        running = [pod for pod in harmed if pod.deadline is None]
        if repair.phase is RepairPhase.WAITING:
            drains_at = 0.0 if repair.manual else repair.since + self._patience(case)
            if running and self.now < drains_at:
                self._wake(min(drains_at, self.now + _SLOW_POLL))
                until = "" if drains_at == inf else f", at most until {format_time(drains_at)}"
                return self._wait(repair, f"{repair.remedy} waits for {_named(running)}{until}")
            spec = case.spec.repair or _BY_HAND
            if not repair.slot and (
                why := repair_refusal(case.pool, spec, self.world.limits, self.budget)
            ):
                self.needs_budget = True
                return self._wait(repair, f"{repair.remedy} waits {why}")
            repair = self._enter(repair, RepairPhase.EMPTYING, slot=True)
        if harmed or self.evidence.record.errand or not self.evidence.node.closed:
            self.drain = tuple(pod for pod in running if pod.created <= repair.since)
            specs = [c.spec for c in self.cases.values() if c is case or c.spec.on_drift.exclusive]
            self.past_deadline = self.now >= repair.since + longest_deadline(specs)
            self._wake(self.now + (_SLOW_POLL if self.now > repair.since + 120 else _QUICK_POLL))
            after = f"once {_named(harmed)} can be drained" if harmed else "in a moment"
            self.outlook = f"{repair.remedy} follows {after}"
            return repair
        if repair.remedy == Remedy.RESET_GPU:
            if repair.phase is not RepairPhase.PAUSING:
                repair = self._enter(repair, RepairPhase.PAUSING, slot=True)
            if (operands := operand_pods(pods)) and self.now < repair.since + PAUSE_TIMEOUT:
                self._wake(self.now + _QUICK_POLL)
                self.outlook = f"ResetGPU waits for {_named(operands)}, which nodeward has paused"
                return repair
        return self._request(case, repair)

    def _patience(self, case: Case) -> float:
        """How long spared pods may finish. An exclusive pool's patience counts too."""
        entries = self.evidence.record.pools
        if any(entries[name].exclusive for name in self.standings.keys() - self.cases.keys()):
            return inf
        specs = (
            c.spec.repair for c in self.cases.values() if c is case or c.spec.on_drift.exclusive
        )
        return max(inf if s is None or s.wait_for_pods is None else s.wait_for_pods for s in specs)

    def _request(self, case: Case, repair: Repair) -> Repair:
        name = unique_name("repair", self.evidence, self.now)
        if repair.remedy == HAND_OFF and case.spec.repair and (to := case.spec.repair.hand_off):
            self.errand = Errand(name, to.api_version, to.kind, to.namespace, to.name)
        self.outlook = f"{repair.remedy} is requested"
        requested = self._enter(repair, RepairPhase.REQUESTED, slot=True)
        self._wake(self.now + _QUICK_POLL / 10)
        return replace(requested, id=name, result=None, message="")

    # After the request

    def _await_the_answer(self, repair: Repair) -> Repair | None:
        if finished := self._outcome(repair):
            return finished
        case, report, status = self._case, self.evidence.report, self.status
        self.outlook = f"{repair.remedy} is requested"
        answered = report and report.repair and report.repair.id == repair.id
        passes = case is not None and report is not None and not (repair.manual or case.failures)
        if repair.remedy == HAND_OFF:
            self._wake(self.now + _SLOW_POLL)
            if status and status.state is ErrandState.BLOCKED:
                return self._withdraw(repair, f"{_NO_HAND_OFF}: {status.message}")
            if case is None or self._stopped(case, repair):
                return self._withdraw(repair, "it was withdrawn")
            if passes and (case.unknown is None or case.unknown.name == BURN_IN):
                return self._finish(repair, RepairResult.SUCCEEDED, "the node passes again")
        elif answered:
            self.outlook = f"{repair.remedy} is under way"
        elif case is None or passes or self._stopped(case, repair):
            return self._withdraw(repair, "it was withdrawn before the agent began")
        elif self.evidence.written >= self._began(repair) + ANSWER_TIMEOUT:
            return self._finish(repair, RepairResult.NO_ANSWER, "the agent did not take it up")
        return self._unless_overdue(repair)

    def _outcome(self, repair: Repair) -> Repair | None:
        """The repair in Checking, if the attempt is over."""
        if repair.remedy == HAND_OFF:
            results = {
                ErrandState.SUCCEEDED: RepairResult.SUCCEEDED,
                ErrandState.FAILED: RepairResult.FAILED,
            }
            if self.status and self.status.state in results:
                return self._finish(repair, results[self.status.state], self.status.message)
            return None
        if repair.boot != self.evidence.node.boot_id:
            return self._finish(repair, RepairResult.SUCCEEDED, "the node has rebooted")
        answer = self.evidence.report and self.evidence.report.repair
        if answer and answer.id == repair.id and answer.result is not RepairResult.RUNNING:
            return self._finish(repair, answer.result, answer.message)
        return None

    def _withdraw(self, repair: Repair, why: str) -> Repair:
        self._wake(self.now + RETRY_AFTER)
        waiting = self._enter(repair, RepairPhase.WAITING, slot=False)
        return replace(waiting, result=RepairResult.WITHDRAWN, message=why[:400])

    def _finish(self, repair: Repair, result: RepairResult, message: str) -> Repair:
        if not repair.manual and result is not RepairResult.REFUSED:
            self.attempts = (*self.attempts, int(self.now))[-32:]
        self._wake(self.now + _QUICK_POLL)
        return replace(
            self._enter(repair, RepairPhase.CHECKING, slot=repair.slot),
            boot=self.evidence.node.boot_id,
            tried=(*repair.tried, repair.remedy),
            result=result,
            message=message[:400],
        )

    def _check(self, case: Case, repair: Repair) -> Repair | None:
        self.outlook = f"{repair.remedy} is done"
        if repair.result is not RepairResult.SUCCEEDED:
            self.outlook = f"{repair.remedy} ended as {repair.result}: {repair.message}"
        if self.now < self.evidence.node.held_until:
            return replace(repair, slot=False)
        if case.failures:
            return self._escalate(case, repair)
        if case.unknown and case.unknown.name != BURN_IN:
            return self._unless_overdue(repair)
        if case.unknown or self.standings[case.pool.name].closed:
            # A rolling reboot goes on only once this node is back in service.
            return repair if repair.manual else replace(repair, slot=False)
        return None

    def _escalate(self, case: Case, repair: Repair) -> Repair | None:
        on_drift, wait = case.spec.on_drift, 0
        if repair.result is RepairResult.SUCCEEDED and BURN_IN not in case.failures:
            rebooted = repair.remedy in (Remedy.REBOOT, HAND_OFF)
            wait = max(on_drift.after, on_drift.after_restart) if rebooted else on_drift.after
        due = self._began(repair) + wait
        if self.now < due or (wait and self.evidence.written < due):
            self._wake(due)
            self.outlook += f", and has until {format_time(due)} to help"
            return repair
        if case.spec.repair is None or not self._faults(case):
            return None
        waiting = self._enter(repair, RepairPhase.WAITING, slot=repair.slot)
        return self._prepare(case, replace(waiting, manual=False, message=""))

    def _unless_overdue(self, repair: Repair) -> Repair | None:
        patience = self._case.spec.on_drift.after_restart if self._case else 0
        due = self._began(repair) + patience + RETURN_SLACK
        if self.now < due or self.now < self.evidence.node.held_until:
            self._wake(due)
            return repair
        self.retired = f"it did not come back from {repair.remedy} by {format_time(due)}"
        return None

    # Small steps

    def _began(self, repair: Repair) -> float:
        """When this phase began. No timer runs across an outage of the operator."""
        return max(repair.since, self.world.watching_since)

    def _enter(self, repair: Repair, phase: RepairPhase, *, slot: bool) -> Repair:
        return replace(repair, phase=phase, since=int(self.now), slot=slot)

    def _wait(self, repair: Repair, why: str) -> Repair:
        self.outlook = why
        if repair.phase in (RepairPhase.WAITING, RepairPhase.CHECKING):
            return replace(repair, slot=False)
        return self._enter(repair, RepairPhase.WAITING, slot=False)

    def _wake(self, moment: float) -> None:
        if moment > self.now:
            self.wake_at = min(self.wake_at, moment)


def _named(pods: list[Pod]) -> str:
    return f"pod {pods[0]}" + (f" and {len(pods) - 1} more" if len(pods) > 1 else "")
