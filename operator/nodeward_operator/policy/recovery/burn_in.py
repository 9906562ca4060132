"""Runs the burn-in test of a node that is new or has been repaired, and gives its result."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from nodeward_api.checks import Check, Harm, Status
from nodeward_api.names import BURN_IN_NAMESPACE
from nodeward_api.pool import BurnInSpec
from nodeward_api.record import BurnIn, Errand
from nodeward_api.repair import BurnInState, RepairPhase
from nodeward_api.status import Reason
from nodeward_operator.policy.budget import Budget
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.states import labelled_by_hand
from nodeward_operator.policy.world import ErrandState, ErrandStatus

BURN_IN = "burnIn"  # its name among a case's results
POD_TEMPLATE = "PodTemplate"
RETRY_AFTER = 300  # a pod that cannot start is replaced this often
_TOO_SLOW = "its score"
_MAX_MESSAGE = 400


@dataclass(frozen=True, slots=True)
class BurnInRun:
    """One step of one node's burn-in, under the first of its pools that asks for one."""

    case: Case
    spec: BurnInSpec
    evidence: Evidence
    budget: Budget
    status: ErrandStatus | None  # of the pod
    now: float

    def step(self) -> tuple[BurnIn | None, Errand | None]:
        """The next state, and the pod to run if a run begins now."""
        old, boot = self.evidence.record.burn_in, self.evidence.node.boot_id
        if old is None or (old.state is BurnInState.PASSED and old.boot != boot):
            if self._is_in_service():
                return old, None
            old = self._due()
        elif old.state is BurnInState.FAILED and old.boot != boot:
            old = self._due()
        if old.state is BurnInState.RUNNING:
            return self._running(old), None
        if old.state is BurnInState.DUE and self._may_run() and self.evidence.record.errand is None:
            name = unique_name("burn-in", self.evidence, self.now)
            errand = Errand(name, "v1", POD_TEMPLATE, BURN_IN_NAMESPACE, self.spec.template)
            return replace(self._due(old.message), state=BurnInState.RUNNING, boot=boot), errand
        return old, None

    def _due(self, message: str = "") -> BurnIn:
        return BurnIn(BurnInState.DUE, self.spec.template, int(self.now), message=message)

    def _is_in_service(self) -> bool:
        """True if it may be running this pool's kind of work, which a test would disturb."""
        node, record = self.evidence.node, self.evidence.record
        entry = record.pools.get(self.case.pool.name)
        if entry and entry.state.admitted:
            return True
        if any(taint.key in self.case.spec.startup_taints for taint in node.taints):
            return False
        has_the_labels = any(key in record.labels for key in self.case.spec.labels)
        proven = not self.case.results.keys().isdisjoint(record.proof.passed)
        return proven or has_the_labels or labelled_by_hand(self.case, self.evidence)

    def _may_run(self) -> bool:
        record = self.evidence.record
        repairing = record.repair is not None and record.repair.phase is not RepairPhase.CHECKING
        held = self.now < self.evidence.node.held_until
        return not (self.case.finding or repairing or held or record.retired)

    def _running(self, old: BurnIn) -> BurnIn:
        node, status = self.evidence.node, self.status
        disturbed = self.case.failures or self.now < node.held_until or old.boot != node.boot_id
        if disturbed or old.template != self.spec.template:
            return self._due()
        if status is None:
            return old
        message, waited = status.message.strip()[:_MAX_MESSAGE], self.now - old.since
        if status.state is ErrandState.SUCCEEDED:
            return self._scored(old, _score(status.message))
        if status.state is ErrandState.FAILED:
            return self._failed(old, f"it failed: {message or 'its pod left no message'}")
        if status.state is ErrandState.RUNNING:
            if waited >= self.spec.timeout:
                return self._failed(old, "it did not finish within burnIn.timeout")
            return replace(old, message="")
        if status.state is ErrandState.BLOCKED:
            return self._due(message) if waited >= RETRY_AFTER else replace(old, message=message)
        return self._due("its pod did not start in time") if waited >= self.spec.timeout else old

    def _scored(self, old: BurnIn, score: float | None) -> BurnIn:
        median = self.budget.scores.median(
            self.case.pool.name, old.template, self.evidence.node.name
        )
        tolerance = self.spec.tolerance
        if score is not None and median is not None and score < median * (1 - tolerance / 100):
            words = f"{_TOO_SLOW} {score:g} is more than {tolerance}% below the median, {median:g}"
            return replace(self._failed(old, words), score=score)
        return replace(old, state=BurnInState.PASSED, since=int(self.now), score=score, message="")

    def _failed(self, old: BurnIn, message: str) -> BurnIn:
        return replace(old, state=BurnInState.FAILED, since=int(self.now), message=message)


def is_untested(burn_in: BurnIn | None) -> bool:
    """True while the burn-in keeps the node closed."""
    return burn_in is not None and burn_in.state is not BurnInState.PASSED


def with_burn_in(cases: Mapping[str, Case], burn_in: BurnIn | None) -> dict[str, Case]:
    """The cases, with an unfinished or failed burn-in as one more result where it is asked for."""
    if burn_in is None or not is_untested(burn_in):
        return dict(cases)
    result = _as_check(burn_in)
    return {
        name: case.with_result(BURN_IN, result) if case.spec.burn_in else case
        for name, case in cases.items()
    }


def unique_name(prefix: str, evidence: Evidence, now: float) -> str:
    """A name for one run or attempt on this node."""
    digest = hashlib.sha256(f"{evidence.node.uid} {evidence.node.version} {now}".encode())
    return f"{prefix}-{digest.hexdigest()[:16]}"


def _as_check(burn_in: BurnIn) -> Check:
    test = f"the burn-in {burn_in.template}"
    if burn_in.state is BurnInState.FAILED:
        slow = burn_in.message.startswith(_TOO_SLOW)
        return Check(
            BURN_IN,
            Status.FAIL,
            Reason.BURN_IN_SLOW if slow else Reason.BURN_IN_FAILED,
            f"{test}: {burn_in.message}",
            'it runs again after a reboot or "nodeward release"',
            harm=Harm.RISK,
        )
    if burn_in.message:
        message = f"{test} cannot run: {burn_in.message}"
        return Check(BURN_IN, Status.UNKNOWN, Reason.BURN_IN_BLOCKED, message)
    doing = "is running" if burn_in.state is BurnInState.RUNNING else "has yet to run"
    return Check(BURN_IN, Status.UNKNOWN, Reason.BURN_IN_PENDING, f"{test} {doing}")


def _score(message: str) -> float | None:
    """Reads a termination message that is a number, or JSON with the key `score`."""
    try:
        value = json.loads(message, parse_int=float)
    except (ValueError, RecursionError):
        return None
    score = value.get("score") if isinstance(value, dict) else value
    return score if isinstance(score, float) and 0 <= score < math.inf else None
