"""Decides when a failing node drifts, which pods then go, and how long it holds its slot."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.checks import Check
from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_api.pool import Action, Spec
from nodeward_api.status import State
from nodeward_api.units import format_time
from nodeward_operator.policy.budget import Budget, halt_in, refusal
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.decision import Eviction, Failure, Standing
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.holders import failing_gpus, holders
from nodeward_operator.policy.installers import locks_out
from nodeward_operator.policy.marks import drift_taint
from nodeward_operator.policy.proof import failed_twice
from nodeward_operator.policy.selectors import required_labels, tolerates
from nodeward_operator.policy.states import LONE_UNKNOWN, harmful, recovers_at, stop_eviction
from nodeward_operator.policy.world import DaemonSet, Pod, World

_SLOWEST_POLL = 10.0  # pods are read when needed, not watched
_PODS_NAMED = 3
_GENTLEST_FIRST = (Action.QUARANTINE, Action.DRAIN, Action.EVICT)
_UNDER_WAY = {
    Action.EVICT: "NoExecute evicts its pods",
    Action.DRAIN: "its pods are drained",
    Action.QUARANTINE: "its pods stay",
}


@dataclass(slots=True)
class Drift:
    """Applies `onDrift` to one node, and collects what the operator must do for that."""

    world: World
    evidence: Evidence
    installers: tuple[DaemonSet, ...]
    cases: Mapping[str, Case]  # in the pools that are in force
    budget: Budget
    pods: tuple[Pod, ...] | None
    now: float
    obstacle: str = ""  # why no pod may be evicted, whatever the pools say

    wake_at: float = inf
    needs_pods: bool = False
    needs_budget: bool = False
    started: bool = False
    drain: dict[str, tuple[Pod, ...]] = field(default_factory=dict)
    doomed: dict[str, tuple[Pod, ...]] = field(default_factory=dict)
    past_deadline: set[str] = field(default_factory=set)

    def apply(self, standings: Mapping[str, Standing]) -> dict[str, Standing]:
        """The standings after this step, each with its outlook."""
        actions = {
            name: self._action(self.cases[name], standing, standings)
            for name, standing in standings.items()
            if name in self.cases and standing.failure and standing.failure.since is not None
        }
        after = {
            name: self._step(name, each, actions.get(name)) for name, each in standings.items()
        }
        # A node has one outcome, so a gentler pool says what the strongest one does.
        if len(actions) > 1:
            leader = max(actions, key=lambda name: _GENTLEST_FIRST.index(actions[name]))
            for name, action in actions.items():
                if action is not actions[leader]:
                    outlook = f"pool {leader} decides: {after[leader].outlook}"
                    after[name] = replace(after[name], outlook=outlook)
        return after

    def _step(self, name: str, standing: Standing, action: Action | None) -> Standing:
        case = self.cases.get(name)
        if case and standing.closed:
            if action and standing.failure:
                standing = self._with_timer_running(case, standing, standing.failure, action)
            else:
                standing = replace(standing, outlook=self._why_it_stays(case, standing))
        if standing.eviction and standing.eviction.slot:
            return self._with_slot(case, standing, standing.eviction)
        return standing

    def _action(self, case: Case, standing: Standing, standings: Mapping[str, Standing]) -> Action:
        """The pool's action, made as gentle as exclusive pools and installers demand."""
        if standing.failure and standing.failure.unknown_since and standing.eviction:
            return standing.eviction.action or Action.QUARANTINE
        names = [check.name for check in harmful(case, standing, self.evidence).values()]
        actions = [_action_for(case.spec, names)]
        for name, theirs in standings.items():
            other = self.cases.get(name)
            if other is None:
                if self.evidence.record.pools[name].exclusive:
                    actions.append(Action.QUARANTINE)  # a pool that is not in force evicts nothing
            elif other is not case and other.spec.on_drift.exclusive:
                # Where that pool evicts too, its wait and its budget are the ones that count.
                handles = theirs.failure and theirs.failure.severe and theirs.failure.since
                defers = handles and not case.spec.on_drift.exclusive
                actions.append(Action.QUARANTINE if defers else _action_for(other.spec, names))
        action = min(actions, key=_GENTLEST_FIRST.index)
        no_execute = drift_taint(self.world.limits)
        if action is Action.EVICT and locks_out(no_execute, self.installers, self.evidence.node):
            return Action.DRAIN
        return action

    def _why_it_stays(self, case: Case, standing: Standing) -> str:
        if standing.failure and (passing_since := standing.failure.passing_since) is not None:
            moment = self._wake(recovers_at(case, standing, passing_since))
            return f"it is Ready again at {format_time(moment)}"
        if unproven := [check.name for check in case.failures.values() if not check.close_only]:
            return (
                f"not evicting: this node has never passed {_named(unproven[0])}. Fix it, or "
                f'allow eviction with "nodeward accept pool/{case.pool.name}"'
            )
        if case.failures:
            return "it takes no new pods, and its pods stay: this fault does not harm them"
        return "nothing is evicted without evidence"

    def _with_timer_running(
        self, case: Case, standing: Standing, failure: Failure, action: Action
    ) -> Standing:
        eviction, paused = standing.eviction, self.world.limits.paused
        stopped = self._held or paused or self.obstacle
        if failure.unknown_since:
            self._wake(failure.unknown_since + LONE_UNKNOWN)
            standing = stop_eviction(standing) if stopped else standing
            return replace(standing, outlook="nothing is evicted without evidence")
        if standing.state is State.DRIFTED and action is Action.QUARANTINE:
            eviction = replace(eviction or Eviction(None, int(self.now), False), action=action)
            return replace(standing, eviction=eviction, outlook=_UNDER_WAY[action])
        if (
            eviction
            and eviction.action is action
            and not (stopped or self._has_spread(case, standing, eviction))
        ):
            return replace(standing, outlook=self._under_way(case, standing, action))

        standing = stop_eviction(standing)
        if wait := self._what_it_waits_for(case, standing, action):
            return replace(standing, outlook=wait)
        self.started = self.started or action is not Action.QUARANTINE
        slot = action is not Action.QUARANTINE or standing.eviction is not None
        return replace(
            standing,
            state=State.DRIFTED,
            since=standing.since if standing.state is State.DRIFTED else int(self.now),
            eviction=Eviction(action, int(self.now), slot),
            outlook=self._under_way(case, standing, action),
        )

    def _under_way(self, case: Case, standing: Standing, action: Action) -> str:
        if action is not Action.DRAIN or case.spec.on_drift.drain_pods != "Affected":
            return _UNDER_WAY[action]
        if self._holders(case, standing, self.pods or ()) is not None:
            return "the pods that hold the failing GPU are drained, and the others stay"
        known = failing_gpus(self._deciding(case, standing).values())
        why = "the failing GPU's pods cannot be told" if known else "the fault is the whole node's"
        return f"{why}, so all pods that depend on the pool are drained"

    def _has_spread(self, case: Case, standing: Standing, eviction: Eviction) -> bool:
        """True if a finished drain of some GPUs' pods has more to do, and so needs a slot again."""
        if eviction.slot or case.spec.on_drift.drain_pods != "Affected":
            return False
        self.needs_pods |= self.pods is None
        return bool(self._to_evict(case, standing, eviction, self.pods or ()))

    def _deciding(self, case: Case, standing: Standing) -> dict[str, Check]:
        """The failures for which the node drifts."""
        severe = standing.failure is not None and standing.failure.severe
        return {
            key: check
            for key, check in harmful(case, standing, self.evidence).items()
            if not severe or case.spec.on_drift.evicts_for(check.name)
        }

    def _holders(self, case: Case, standing: Standing, pods: tuple[Pod, ...]) -> set[Pod] | None:
        devices = failing_gpus(self._deciding(case, standing).values())
        return holders(devices, self.evidence.report, pods)

    def _what_it_waits_for(self, case: Case, standing: Standing, action: Action) -> str:
        """Empty if the node drifts now."""
        node, evicts = self.evidence.node, action is not Action.QUARANTINE
        if self._held:
            return held_until(self.evidence)
        if node.cordoned_by_others:
            return "it is cordoned, so nothing is evicted"
        if self.obstacle and evicts:
            return self.obstacle
        due, then = drifts_at(case.spec, standing, self.world), _UNDER_WAY[action]
        if evicts and halt_in(case.pool, self.world.limits, self.budget.totals):
            then += " once evictions are no longer halted"
        if self.now < due or self.evidence.written < due:
            self._wake(due)
            return f"unless the check passes by {format_time(due)}, it drifts: {then}"
        deciding = self._deciding(case, standing)
        if not any(failed_twice(key, check, self.evidence) for key, check in deciding.items()):
            return f"unless the check passes at its next run, it drifts: {then}"
        if why := refusal(case.pool, self.world.limits, self.budget, needs_slot=evicts):
            self.needs_budget = True
            return why
        if self.pods is None:
            self.needs_pods = True
            return "it is about to drift"
        if protected := next((pod for pod in self.pods if pod.protected), None):
            self._wake(self.now + _SLOWEST_POLL / 2)
            return f"pod {protected} is annotated {DO_NOT_EVICT_ANNOTATION}, so nothing is evicted"
        return ""

    def _with_slot(self, case: Case | None, standing: Standing, eviction: Eviction) -> Standing:
        """Drains, and frees the slot once no pod is left to go."""
        if self.pods is None:
            self.needs_pods = True
            return standing
        remaining = self._to_evict(case, standing, eviction, self.pods) if case else []
        leaving = any(pod.deadline is not None and self.now < pod.deadline for pod in self.pods)
        if not remaining and not leaving:
            finished = replace(eviction, slot=False) if eviction.action else None
            return replace(standing, eviction=finished)
        self._wake(self.now + min(_SLOWEST_POLL, 1 + (self.now - eviction.since) / 20))
        if case and standing.evicting is Action.EVICT:
            self.doomed[case.pool.name] = tuple(remaining)
        # After an outage, the drain goes on only once a new report shows that the node still fails.
        confirmed = self.evidence.written >= self.world.watching_since
        if case and standing.evicting is Action.DRAIN and confirmed:
            if pods := tuple(pod for pod in remaining if not pod.protected):
                self.drain[case.pool.name] = pods
            if self.now >= eviction.since + longest_deadline(self._binding_specs(case)):
                self.past_deadline.add(case.pool.name)
        if remaining and standing.evicting:
            return replace(standing, outlook=f"{standing.outlook}; to go: {_some_pods(remaining)}")
        return standing

    def _to_evict(
        self, case: Case, standing: Standing, eviction: Eviction, pods: tuple[Pod, ...]
    ) -> list[Pod]:
        """The pods that the action has yet to delete."""
        running = (pod for pod in pods if pod.deadline is None and not pod.static)
        if eviction.action is Action.EVICT:
            taint = drift_taint(self.world.limits)
            return [pod for pod in running if not tolerates(pod.tolerations, taint)]
        if eviction.action is Action.DRAIN:
            # A pod that arrives during the drain was let in on purpose. Evicting it would loop.
            older = (pod for pod in running if pod.drainable and pod.created <= eviction.since)
            holding, specs = self._holders(case, standing, pods), self._binding_specs(case)
            return [pod for pod in older if all(_drains(spec, pod, holding) for spec in specs)]
        return []

    def _binding_specs(self, case: Case) -> list[Spec]:
        """The pool's own spec, and those of the exclusive pools, which it may not go beyond."""
        return [
            each.spec
            for each in self.cases.values()
            if each is case or each.spec.on_drift.exclusive
        ]

    @property
    def _held(self) -> bool:
        return self.now < self.evidence.node.held_until

    def _wake(self, moment: float) -> float:
        if moment > self.now:
            self.wake_at = min(self.wake_at, moment)
        return moment


def drifts_at(spec: Spec, standing: Standing, world: World) -> float:
    """When the drift timer runs out. Never, while it is not running."""
    if standing.failure is None or standing.failure.since is None:
        return inf
    on_drift = spec.on_drift
    wait = max(on_drift.after, on_drift.after_restart) if standing.restarted else on_drift.after
    return max(standing.failure.since, world.watching_since) + wait


def held_until(evidence: Evidence) -> str:
    node = evidence.node
    if node.held_until == inf:
        return f'it is held until "nodeward release {node.name}"'
    return f"it is held until {format_time(node.held_until)}"


def _some_pods(pods: Sequence[Pod]) -> str:
    """Names the first few."""
    more = len(pods) - _PODS_NAMED
    return ", ".join(map(str, pods[:_PODS_NAMED])) + (f" and {more} more" if more > 0 else "")


def _named(check: str) -> str:
    return "this requirement" if check == "require" else check


def _action_for(spec: Spec, failing: Iterable[str]) -> Action:
    on_drift = spec.on_drift
    return on_drift.action if any(map(on_drift.evicts_for, failing)) else Action.QUARANTINE


def longest_deadline(specs: Iterable[Spec]) -> float:
    deadlines = (spec.on_drift.deadline for spec in specs)
    return max(inf if deadline is None else deadline for deadline in deadlines)


def _drains(spec: Spec, pod: Pod, holding: set[Pod] | None) -> bool:
    if spec.on_drift.drain_pods == "All":
        return True
    if spec.on_drift.drain_pods == "Affected" and holding is not None:
        return pod in holding
    if pod.requests_gpu and (spec.asks_for_gpu or "gpu.driver" in spec.check_names):
        return True
    return not required_labels(pod.needs).isdisjoint((*spec.labels, *spec.member_labels))
