"""Removes the pods that a decision names, and checks before each that this is still right."""

from dataclasses import dataclass

from nodeward_api.clock import Clock
from nodeward_operator.incidents.recorder import IncidentRecorder
from nodeward_operator.leader.gate import Gate
from nodeward_operator.policy import Fate, PodFate
from nodeward_operator.reconcile.attempt import NodeAttempt, OutdatedError, Stepper
from nodeward_operator.reconcile.evictions import Evictions

_LIVE_CHECK_LASTS = 1.0  # a drain that has run this long since its check hands the node back


@dataclass
class Evictor:
    clock: Clock
    gate: Gate
    stepper: Stepper
    evictions: Evictions
    incidents: IncidentRecorder

    async def run(self, attempt: NodeAttempt) -> bool:
        """Returns True if the node is to be decided again at once."""
        name, fates = attempt.node.name, attempt.decision.fates
        if attempt.decision.record.drain is None:
            self.evictions.forget(name)
            return False
        if await self._remove(attempt):
            return True
        blocked = (each.pod for each in fates if each.fate is Fate.BLOCKED)
        if pod := next((p for p in blocked if self.evictions.is_worth_a_try(name, p)), None):
            self.gate.check()
            await self.evictions.evict(name, pod, dry_run=True)  # it holds no slot
        return pod is not None

    async def _remove(self, attempt: NodeAttempt) -> bool:
        name, tried, news = attempt.node.name, set[str](), False

        def next_pod() -> PodFate | None:
            ours = (each for each in attempt.decision.evict if each.fate is not Fate.EVICTED)
            return next((each for each in ours if each.pod.uid not in tried), None)

        if next_pod() is None:
            return False
        await self.stepper.check_live(attempt)
        check_expires = self.clock.monotonic() + _LIVE_CHECK_LASTS
        while (due := next_pod()) and not attempt.changes:
            if self.clock.monotonic() > check_expires:
                return True
            tried.add(due.pod.uid)
            self.gate.check()
            remove = self.evictions.delete if due.fate is Fate.DELETED else self.evictions.evict
            if await remove(name, due.pod):
                self.incidents.removed(name, due)
            news |= self.evictions.is_refused(name)
            self.stepper.again(attempt)
        if attempt.changes:  # a pause, hold or recovery, which has to be written first
            raise OutdatedError
        return news
