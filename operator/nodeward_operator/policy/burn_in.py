"""When a node is tested, and the verdict."""

import json
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from nodeward_api.checks import BURN_IN, Check, Harm, Status
from nodeward_api.names import BURN_IN_NAMESPACE
from nodeward_api.pool import BurnInSpec
from nodeward_api.record import BurnIn, NodeTask, Record
from nodeward_api.repair import BurnInState
from nodeward_api.report import MAX_NAME
from nodeward_api.status import Reason
from nodeward_operator.policy.budget import Budget
from nodeward_operator.policy.checks import unless_waived, waivers_of
from nodeward_operator.policy.events import BurnInEnded, BurnInStarted, Event, GpusChanged, Waived
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.membership import Membership, NodePools, labelled_by_hand
from nodeward_operator.policy.proof import next_serials
from nodeward_operator.policy.world import TaskState, TaskStatus

POD_TEMPLATE = "PodTemplate"
RETEST = "retest"  # begins the name of its pod
UNDER_WAY = (BurnInState.RUNNING, BurnInState.SCORED)
RETRY_AFTER = 300  # a pod that cannot start is replaced this often
_MAX_MESSAGE = 400
_RESULTS_KEPT = 10


class Tested(NamedTuple):
    record: Record
    events: tuple[Event, ...] = ()
    wake_at: float = math.inf
    needs_others: bool = False  # other nodes' results bear on this one's


def for_new_cards(
    record: Record, evidence: Evidence, pools: NodePools, now: float
) -> tuple[Record, tuple[Event, ...]]:
    """Makes the burn-in due on a node that has a GPU which it has never shown before."""
    before = record.proof.serials
    if not before or (after := next_serials(before, evidence.report)) == before:
        return record, ()
    admitted = (name for name, entry in record.pools.items() if entry.state.admitted)
    if not any(name in pools.members and pools.members[name].results for name in admitted):
        return record, ()  # the proof keeps the old serials, until a pool is in force
    if tests := [each.spec.burn_in for each in pools.members.values() if each.spec.burn_in]:
        record = replace(record, burn_in=due_again(record.burn_in, tests[0].template, now))
    return record, (GpusChanged(tuple(before.split()), tuple(after.split())),)


def run(
    record: Record,
    evidence: Evidence,
    pools: NodePools,
    budget: Budget,
    pod: TaskStatus | None,
    now: float,
) -> Tested:
    """Moves the burn-in on, and adds its result to those of the pools that ask for one."""
    old, asking = record.burn_in, [each for each in pools.members.values() if each.spec.burn_in]
    if not asking or (spec := asking[0].spec.burn_in) is None:
        if old is None or not is_untested(old):
            return Tested(record)
        if not pools.frozen_may_test:
            return _changed(record, None, evidence, now)
        new = replace(old, state=BurnInState.DUE) if old.state is BurnInState.RUNNING else old
        return _changed(record, new, evidence, now)

    test = Tester(asking[0], spec, record, evidence, budget, pod, now).step()
    if test is None or not is_untested(test):
        return _changed(record, test, evidence, now)
    result = unless_waived(_as_check(test), evidence)
    if result.status is Status.SKIPPED:
        tested = _changed(record, None, evidence, now)
        return tested._replace(events=(*tested.events, *map(Waived, waivers_of(result, evidence))))
    for member in asking:
        pools.members[member.pool.name] = member.with_result(BURN_IN, result)
    timer = test.since + (RETRY_AFTER if test.message else spec.timeout)
    return _changed(record, test, evidence, now)._replace(
        wake_at=timer if test.state in UNDER_WAY else math.inf,
        needs_others=test.state is BurnInState.SCORED or test.state.failed,
    )


def _changed(record: Record, new: BurnIn | None, evidence: Evidence, now: float) -> Tested:
    """The record with this state of the test, and with its pod if a run begins."""
    if (old := record.burn_in) == new:
        return Tested(record)
    ran, runs = (each is not None and each.state in UNDER_WAY for each in (old, new))
    record = replace(record, burn_in=new)
    if old and ran and not runs:
        verdict = new if new and new.state is not BurnInState.DUE else None
        record = with_result(record, verdict) if verdict else record
        return Tested(record, (BurnInEnded(old, verdict),))
    if new and runs and not ran:
        return Tested(with_pod(record, new, evidence, now), (BurnInStarted(new),))
    return Tested(record)


def with_pod(record: Record, test: BurnIn, evidence: Evidence, now: float) -> Record:
    name = evidence.unique_name(RETEST if test.round else "burn-in", now)
    return replace(
        record, task=NodeTask(name, "v1", POD_TEMPLATE, BURN_IN_NAMESPACE, test.template)
    )


def with_result(record: Record, result: BurnIn) -> Record:
    """The first result stays, since a slow decline shows only against it."""
    earlier = (replace(each, message="") for each in record.tests)
    first, *later = (*earlier, replace(result, boot="", proven=False))
    return replace(record, tests=(first, *later[1 - _RESULTS_KEPT :]))


def gpu_model(evidence: Evidence) -> str:
    return str(evidence.facts.get("gpu.product", ""))[:MAX_NAME]


@dataclass(frozen=True, slots=True)
class Tester:
    """One step of one node's burn-in, under the first of its pools that asks for one."""

    member: Membership
    spec: BurnInSpec
    record: Record
    evidence: Evidence
    budget: Budget
    pod: TaskStatus | None
    now: float

    def step(self) -> BurnIn | None:
        old, boot = self.record.burn_in, self.evidence.node.boot_id
        if old is None or (old.state is BurnInState.PASSED and old.boot != boot):
            if self._is_in_service():
                return old
            old = self._due(old)
        elif old.state is not BurnInState.PASSED and (
            old.template != self.spec.template
            or (old.state is not BurnInState.DUE and old.boot != boot)
        ):
            old = self._due(old)
        if old.state in UNDER_WAY:
            return self.follow(old)
        if old.state is BurnInState.DUE and self._may_run():
            running = replace(old, state=BurnInState.RUNNING, since=int(self.now), boot=boot)
            return replace(running, model=gpu_model(self.evidence))
        return old

    def follow(self, run: BurnIn) -> BurnIn:
        """A test that is under way: as it is, ended, or due again if it had no result."""
        return self._running(run) if run.state is BurnInState.RUNNING else self._scored(run)

    def _due(self, old: BurnIn | None, message: str = "") -> BurnIn:
        due = due_again(old, self.spec.template, self.now)
        return replace(due, message=message, crowded=bool(message and old and old.crowded))

    def _is_in_service(self) -> bool:
        """True if it may be running this pool's kind of work, which a test would disturb."""
        node, record, member = self.evidence.node, self.record, self.member
        entry = record.pools.get(member.pool.name)
        if entry and entry.state.admitted:
            return True
        if any(taint.key in member.spec.startup_taints for taint in node.taints):
            return False
        has_the_labels = any(key in record.labels for key in member.spec.labels)
        proven = not member.results.keys().isdisjoint(record.proof.passed)
        return proven or has_the_labels or labelled_by_hand(member, self.evidence)

    def _may_run(self) -> bool:
        record, repair = self.record, self.record.repair
        repairing = repair and (repair.request or repair.paused_since or not repair.tried)
        busy = self.member.finding or repairing or record.task
        return not (busy or self._is_someone_elses())

    def _is_someone_elses(self) -> bool:
        held = self.now < self.evidence.node.held_until
        return held or bool(self.evidence.neighbour or self.record.retired)

    def _running(self, old: BurnIn) -> BurnIn:
        pod, waited = self.pod, self.now - old.since
        if self.member.failures or self._is_someone_elses():
            return self._due(old)
        if pod is None:
            return old
        message = pod.message.strip()[:_MAX_MESSAGE]
        match pod.state:
            case TaskState.SUCCEEDED:
                scored = replace(old, state=BurnInState.SCORED, message="", crowded=False)
                return self._scored(replace(scored, score=_score(pod.message)))
            case TaskState.FAILED:
                words = f"it failed: {message or 'its pod left no message'}"
                return self._ended(old, BurnInState.FAILED, words)
            case TaskState.RUNNING if waited >= self.spec.timeout:
                words = "it did not finish within burnIn.timeout"
                return self._ended(old, BurnInState.FAILED, words)
            case TaskState.RUNNING:
                return replace(old, message="", crowded=False)
            case TaskState.BLOCKED | TaskState.CROWDED:
                old = replace(old, message=message, crowded=pod.state is TaskState.CROWDED)
                return self._due(old, message) if waited >= RETRY_AFTER else old
        return (
            self._due(old, "its pod did not start in time") if waited >= self.spec.timeout else old
        )

    def _scored(self, old: BurnIn) -> BurnIn:
        """Waits while other nodes' tests could still change the verdict, whatever their order."""
        if old.score is None:
            return self._ended(old, BurnInState.PASSED)
        pool, node, tolerance = self.member.pool.name, self.evidence.node.name, self.spec.tolerance
        medians = self.budget.scores.medians(pool, old, node)
        least, now, most = (old.score < each * (1 - tolerance / 100) for each in medians)
        undecided = least != most and self.now < old.since + self.spec.timeout
        if undecided or not self.budget.complete:
            return old
        if not now:
            return self._ended(old, BurnInState.PASSED, "", old.score)
        words = (
            f"its score {old.score:g} is more than {tolerance}% below the median, {medians[1]:g}"
        )
        return self._ended(old, BurnInState.SLOW, words, old.score)

    def _ended(
        self, old: BurnIn, state: BurnInState, message: str = "", score: float | None = None
    ) -> BurnIn:
        ended = replace(old, state=state, since=int(self.now), began=old.since, crowded=False)
        return replace(ended, score=score, message=message)


def due_again(old: BurnIn | None, template: str, now: float) -> BurnIn:
    same = old is not None and old.template == template
    proven = same and old is not None and (old.proven or old.state is BurnInState.PASSED)
    return BurnIn(BurnInState.DUE, template, int(now), proven=proven)


def is_sound(test: BurnIn | None, budget: Budget) -> bool:
    """True for a failure that condemns the node. A test that has passed nowhere may be at fault."""
    if test is None or not test.state.failed:
        return False
    slow = test.state is BurnInState.SLOW
    return slow or test.proven or budget.scores.has_passed_anywhere(test.template)


def is_untested(burn_in: BurnIn | None) -> bool:
    """True while the burn-in keeps the node closed."""
    return burn_in is not None and burn_in.state is not BurnInState.PASSED


def _as_check(burn_in: BurnIn) -> Check:
    """An unfinished or failed burn-in, as one more result of the pools that ask for it."""
    test = f"the burn-in {burn_in.template}"
    if burn_in.state.failed:
        reason = Reason.BURN_IN_SLOW if burn_in.state is BurnInState.SLOW else Reason.BURN_IN_FAILED
        return Check(BURN_IN, Status.FAIL, reason, f"{test}: {burn_in.message}", harm=Harm.RISK)
    if burn_in.message:
        message = f"{test} cannot run: {burn_in.message}"
        return Check(BURN_IN, Status.UNKNOWN, Reason.BURN_IN_BLOCKED, message)
    doing = "has yet to run" if burn_in.state is BurnInState.DUE else "is under way"
    return Check(BURN_IN, Status.UNKNOWN, Reason.BURN_IN_PENDING, f"{test} {doing}")


def _score(message: str) -> float | None:
    """Reads a termination message that is a number, or JSON with the key `score`."""
    try:
        value = json.loads(message, parse_int=float)
    except (ValueError, RecursionError):
        return None
    score = value.get("score") if isinstance(value, dict) else value
    return score if isinstance(score, float) and 0 <= score < math.inf else None
