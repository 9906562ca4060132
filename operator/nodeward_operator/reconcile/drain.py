"""Evicts a node's pods one after another, and checks before each that this is still right."""

from dataclasses import dataclass, replace

from nodeward_api.clock import Clock
from nodeward_operator.incidents.recorder import IncidentRecorder
from nodeward_operator.leader.gate import Gate
from nodeward_operator.policy import Decision, Pod, Standing
from nodeward_operator.reconcile.attempt import NodeAttempt, OutdatedError, Stepper
from nodeward_operator.reconcile.evictions import Evictions

_LIVE_CHECK_LASTS = 1.0  # a drain that has run this long since its check hands the node back


@dataclass
class Drainer:
    clock: Clock
    gate: Gate
    stepper: Stepper
    evictions: Evictions
    incidents: IncidentRecorder

    async def drain(self, attempt: NodeAttempt) -> bool:
        """Evicts the pods that are due. Returns True if it stopped before the last of them."""
        name, tried = attempt.node.name, set[str]()
        if attempt.pods is not None or not attempt.decision.needs_pods:
            self.evictions.keep_only(name, (pod for pod, _ in _to_evict(attempt.decision)))

        def next_pod() -> tuple[Pod, bool] | None:
            for pod, late in _to_evict(attempt.decision):
                if pod.uid not in tried and self.evictions.is_due(name, pod, past_deadline=late):
                    return pod, late
            return None

        if not attempt.decision.drain or next_pod() is None:
            return False
        await self.stepper.check_live(attempt)
        check_expires = self.clock.monotonic() + _LIVE_CHECK_LASTS
        while (due := next_pod()) and not attempt.changes:
            if self.clock.monotonic() > check_expires:
                return True
            pod, late = due
            tried.add(pod.uid)
            self.gate.check()
            if route := await self.evictions.remove(name, pod, past_deadline=late):
                self.incidents.evicted(name, pod, route)
            self.stepper.again(attempt)
        if attempt.changes:  # a pause, hold or recovery, which has to be written first
            raise OutdatedError
        return False

    def standings(self, attempt: NodeAttempt) -> dict[str, Standing]:
        """The decision's standings, with what blocks each pool's drain."""
        standings = dict(attempt.decision.standings)
        for pool, pods in attempt.decision.drain.items():
            if obstacle := self.evictions.obstacle(attempt.node.name, pods):
                standings[pool] = replace(standings[pool], eviction_blocked=obstacle)
        return standings


def _to_evict(decision: Decision) -> list[tuple[Pod, bool]]:
    """Each pod that is to be drained, and whether its deadline has passed."""
    late = decision.past_deadline
    return [(pod, pool in late) for pool, pods in decision.drain.items() for pod in pods]
