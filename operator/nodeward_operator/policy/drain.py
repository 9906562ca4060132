"""The one drain: gives each pod of a node its fate, with the reason.

Drift, a repair, or both may want a pod gone. Each says from when, and the earlier counts:

    harmed by the fault        now
    would lose work            once it has ended, or the wait for jobs has
    spared by the pool         never for drift; for a repair, after repair.waitForPods
    any other                  now

A pod whose time has come is evicted within its disruption budget, and past onDrift.deadline
deleted in spite of it. NoExecute takes over once it would do no more than that.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf
from typing import NamedTuple

from nodeward_api.checks import Check, Remedy
from nodeward_api.pool import Action, Spec
from nodeward_api.repair import HAND_OFF, REPLACE, RETIRE
from nodeward_api.wait import PODS_NAMED, Wait, WaitReason
from nodeward_operator.policy.holders import Holders, blamed_gpus
from nodeward_operator.policy.repair import Work
from nodeward_operator.policy.selectors import required_labels, tolerated_for, tolerates
from nodeward_operator.policy.settings import Drift, Rules
from nodeward_operator.policy.world import Load, Pod, Taint

LATE_JOB_WAIT = 3600  # for a job that tolerates the closed node, and lands there during the drain
KILL_TIME = 60  # the kubelet kills a pod only when its grace period ends, and then frees its GPUs
_SERVICES = ("ReplicaSet", "StatefulSet")


class Fate(StrEnum):
    EVICTED = "Evicted"  # by NoExecute
    DRAINED = "Drained"  # through the Eviction API
    DELETED = "Deleted"  # in spite of its budget, past the deadline
    BLOCKED = "Blocked"  # its time has come, and a budget or a webhook refuses
    FINISHES = "Finishes"
    STAYS = "Stays"
    LEAVING = "Leaving"  # it is being deleted already


class Why(StrEnum):
    HARMED = "Harmed"
    MOVABLE = "Movable"
    WAIT_OVER = "WaitOver"

    RUNS_TO_COMPLETION = "RunsToCompletion"
    NO_CONTROLLER = "NoController"
    GPU_JOB = "GPUJob"
    LOCAL_VOLUME = "LocalVolume"
    ASKS_TO_STAY = "AsksToStay"
    HOLDERS_UNKNOWN = "HoldersUnknown"

    QUARANTINE = "Quarantine"
    DRAIN_PODS = "DrainPods"
    TOLERATES = "Tolerates"
    NOT_IN_THE_WAY = "NotInTheWay"
    NODE_IS_OPEN = "NodeIsOpen"
    CAME_LATER = "CameLater"
    DO_NOT_EVICT = "DoNotEvict"
    OF_THE_NODE = "OfTheNode"


_SPARED = (Why.QUARANTINE, Why.DRAIN_PODS)


@dataclass(frozen=True, slots=True)
class PodFate:
    pod: Pod
    fate: Fate
    why: Why
    until: float = inf  # when a timer changes its fate
    obstacle: str = ""  # what blocks its eviction
    in_the_way: bool = False  # the remedy cannot begin until it is gone
    for_repair: bool = False  # drift alone would not remove it yet

    @property
    def goes(self) -> bool:
        return self.fate in (Fate.EVICTED, Fate.DRAINED, Fate.DELETED)


class _Due(NamedTuple):
    """When a pod has to go, and why not sooner."""

    at: float
    why: Why


def would_lose_work(pod: Pod) -> Why | None:
    if not pod.running or pod.drain == "move":
        return None
    guesses = {
        Why.ASKS_TO_STAY: pod.drain == "finish" or pod.asks_to_stay,
        Why.RUNS_TO_COMPLETION: pod.runs_to_completion,
        Why.NO_CONTROLLER: pod.owner is None,
        Why.GPU_JOB: pod.may_want_gpu and pod.owner and pod.owner.kind not in _SERVICES,
        Why.LOCAL_VOLUME: pod.local_volume,
    }
    return next((why for why, applies in guesses.items() if applies), None)


def load_of(pods: Iterable[Pod]) -> Load:
    staying = [pod for pod in pods if pod.deadline is None]
    users = [pod for pod in staying if pod.drainable]
    return Load(
        sum(would_lose_work(pod) is not None for pod in users),
        sum(pod.gpu_count or pod.may_want_gpu for pod in users),
        tuple(str(pod) for pod in staying if pod.protected),
    )


@dataclass(frozen=True, slots=True)
class Drainer:
    drift: Drift | None
    work: Work | None
    holders: Holders
    no_execute: Taint
    closing: tuple[Taint, ...]  # a pod that tolerates one of these can land on the closed node
    since: int  # when the drain began
    now: float
    gpus_only: bool = False  # the node stays open, so only harmed pods go

    def fates(self, pods: Iterable[Pod]) -> tuple[tuple[PodFate, ...], bool]:
        """Each pod's fate, and whether NoExecute is safe."""
        spent = Counter[str]()  # the evictions taken from each budget
        present = (pod for pod in pods if self.now < self._gone_by(pod))
        fates = tuple(self._fate(pod, spent) for pod in present)
        doomed = {each.pod.uid: each.pod for each in fates if self._no_execute_deletes(each.pod)}
        evicts = self.drift is not None and self.drift.rules.action is Action.EVICT
        if self.gpus_only or not evicts or any(map(self._is_protected, doomed.values())):
            return fates, False
        return tuple(self._by_no_execute(f) if f.pod.uid in doomed else f for f in fates), True

    def is_harmed(self, pod: Pod) -> bool:
        return bool(self.drift and self.holders.harms(self.drift.failures.values(), pod))

    def _gone_by(self, pod: Pod) -> float:
        """From when a deleted pod no longer counts, even if its object stays."""
        if pod.deadline is None:
            return inf
        return pod.deadline + (KILL_TIME if self._is_in_the_way(pod) else 0)

    def _fate(self, pod: Pod, spent: Counter[str]) -> PodFate:
        in_the_way = self._is_in_the_way(pod)
        if self.gpus_only and not self.is_harmed(pod):
            return PodFate(pod, Fate.STAYS, Why.NODE_IS_OPEN if pod.drainable else Why.OF_THE_NODE)
        if pod.deadline is not None:
            return PodFate(pod, Fate.LEAVING, Why.MOVABLE, self._gone_by(pod), "", in_the_way)
        if pod.protected:
            return PodFate(pod, Fate.STAYS, Why.DO_NOT_EVICT, in_the_way=self.work is not None)
        if not pod.drainable:
            return PodFate(pod, Fate.STAYS, Why.OF_THE_NODE)
        if pod.created > self.since and not (self.gpus_only or self._is_early_job(pod)):
            return self._late(pod, in_the_way=in_the_way)

        for_drift = self._due_for_drift(pod)
        for_repair = self._due_for_repair(pod, self.work) if self.work and in_the_way else None
        due = for_repair if for_repair and for_repair.at <= for_drift.at else for_drift
        if self.now < due.at:
            finishes = in_the_way or due.why not in (*_SPARED, Why.TOLERATES, Why.NOT_IN_THE_WAY)
            fate = Fate.FINISHES if finishes else Fate.STAYS
            return PodFate(pod, fate, due.why, due.at, in_the_way=in_the_way)

        why = due.why if due.why in (Why.HARMED, Why.MOVABLE) else Why.WAIT_OVER
        fate, until, obstacle = self._within_its_budget(pod, spent)
        return PodFate(pod, fate, why, until, obstacle, in_the_way, self.now < for_drift.at)

    # When it has to go

    def _due_for_drift(self, pod: Pod) -> _Due:
        if self.drift is None:
            return _Due(inf, Why.NOT_IN_THE_WAY)
        rules, failures = self.drift.rules, self.drift.failures.values()
        harmed = self.holders.harms(failures, pod)
        if spared := self._spared(pod, rules, failures, harmed=harmed):
            return _Due(inf, spared)
        due = _Due(self.since, Why.HARMED if harmed else Why.MOVABLE)
        if not harmed and (why := would_lose_work(pod)):
            wait = rules.deadline if rules.wait_for_jobs is None else rules.wait_for_jobs
            due = _Due(self.since + wait, Why.HOLDERS_UNKNOWN if harmed is None else why)
        grace = tolerated_for(pod.tolerations, self.no_execute)
        if rules.action is Action.EVICT and grace and self.since + grace >= due.at:
            return _Due(self.since + grace, Why.TOLERATES)
        return due

    def _due_for_repair(self, pod: Pod, work: Work) -> _Due:
        settings, failures = work.settings, work.failures.values()
        limit = settings.wait_for_pods
        harmed = self.holders.harms(failures, pod)
        if failures and (spared := self._spared(pod, settings.rules, failures, harmed=harmed)):
            return _Due(self.since + (inf if limit is None else limit), spared)
        if harmed or not (why := would_lose_work(pod)):
            return _Due(self.since, Why.HARMED if harmed else Why.MOVABLE)
        waits = (limit, settings.rules.wait_for_jobs, inf)
        wait = next(each for each in waits if each is not None)
        return _Due(self.since + wait, Why.HOLDERS_UNKNOWN if harmed is None else why)

    def _spared(
        self, pod: Pod, rules: Rules, failures: Iterable[Check], *, harmed: bool | None
    ) -> Why | None:
        if rules.action is Action.QUARANTINE:
            return Why.QUARANTINE
        if harmed or rules.action is Action.EVICT:
            return None
        devices = blamed_gpus(failures)
        affected = self.holders.holds(pod, devices) is not False if devices else None
        taken = all(_drain_pods_takes(spec, pod, affected=affected) for spec in rules.specs)
        return None if taken else Why.DRAIN_PODS

    def _is_in_the_way(self, pod: Pod) -> bool:
        """Containers outlive a restart of their runtime, and a reset needs only its own GPUs."""
        work = self.work
        if work is None or work.remedy == Remedy.RESTART_RUNTIME or not pod.drainable:
            return False
        whole_node = work.remedy in (Remedy.REBOOT, HAND_OFF, REPLACE, RETIRE)
        return whole_node or self.holders.holds(pod, work.devices) is not False

    # Pods that land during the drain

    def _is_early_job(self, pod: Pod) -> bool:
        """True for a job that cannot have been scheduled past the closing, whatever its age."""
        tolerant = any(tolerates(pod.tolerations, taint) for taint in self.closing)
        return bool(would_lose_work(pod)) and not tolerant

    def _late(self, pod: Pod, *, in_the_way: bool) -> PodFate:
        """It was let in on purpose and would come back, so it is never evicted."""
        ends = pod.created + LATE_JOB_WAIT
        if in_the_way and self.now < ends and (why := would_lose_work(pod)):
            return PodFate(pod, Fate.FINISHES, why, ends, in_the_way=True)
        if in_the_way and self.now < self.deadline and (obstacle := _obstacle(pod, Counter())):
            return PodFate(pod, Fate.BLOCKED, Why.CAME_LATER, self.deadline, obstacle, True)
        return PodFate(pod, Fate.STAYS, Why.CAME_LATER)

    # How it goes

    @property
    def deadline(self) -> float:
        """From when budgets no longer count."""
        if self.drift:
            return self.since + self.drift.rules.deadline
        if self.work is None:
            return inf
        settings = self.work.settings
        patience = settings.wait_for_pods if settings.wait_for_pods != inf else None
        return self.since + (patience or 0) + settings.rules.deadline

    def _within_its_budget(self, pod: Pod, spent: Counter[str]) -> tuple[Fate, float, str]:
        if not (obstacle := _obstacle(pod, spent)):
            spent.update(budget.name for budget in pod.budgets if budget.allowed is not None)
            return Fate.DRAINED, inf, ""
        if pod.refusal and not pod.refusal.by_guard:
            return Fate.BLOCKED, inf, obstacle
        if self.now < self.deadline:
            return Fate.BLOCKED, self.deadline, obstacle
        return Fate.DELETED, inf, obstacle

    def _no_execute_deletes(self, pod: Pod) -> bool:
        staying = pod.deadline is None and not pod.static
        return staying and not tolerates(pod.tolerations, self.no_execute)

    def _is_protected(self, pod: Pod) -> bool:
        """True if NoExecute, which asks no budget and waits for no job, must not delete it yet."""
        guarded = pod.budgets or (pod.refusal and pod.refusal.by_guard)
        if pod.protected or (guarded and self.now < self.deadline):
            return True
        due = self._due_for_drift(pod)
        return pod.drainable and due.why is not Why.TOLERATES and self.now < due.at

    def _by_no_execute(self, fate: PodFate) -> PodFate:
        why = Why.HARMED if self.is_harmed(fate.pod) else Why.MOVABLE
        why = fate.why if fate.why is Why.WAIT_OVER else why
        return PodFate(fate.pod, Fate.EVICTED, why, in_the_way=fate.in_the_way)


def _drain_pods_takes(spec: Spec, pod: Pod, *, affected: bool | None) -> bool:
    """`affected` is None where the fault is the whole node's."""
    if spec.on_drift.drain_pods == "All":
        return True
    if spec.on_drift.drain_pods == "Affected" and affected is not None:
        return affected
    if pod.may_want_gpu and (spec.asks_for_gpu or "gpu.driver" in spec.check_names):
        return True
    return not required_labels(pod.needs).isdisjoint((*spec.labels, *spec.member_labels))


def _obstacle(pod: Pod, spent: Counter[str]) -> str:
    """Why the Eviction API would refuse this pod now."""
    if len(pod.budgets) > 1 and not pod.pending:
        names = " and ".join(budget.name for budget in pod.budgets)
        return f"Kubernetes evicts no pod that is under two budgets ({names})"
    for budget in pod.budgets:
        if budget.allowed is not None and spent[budget.name] >= budget.allowed:
            return f"the PodDisruptionBudget {budget.name} allows no further eviction"
    return pod.refusal.message if pod.refusal else ""


def wait_for_pods(fates: Sequence[PodFate], rules: Rules, then: str) -> Wait | None:
    """What the node waits for while these pods are there. What needs a person comes first."""
    groups: dict[WaitReason, list[PodFate]] = {
        WaitReason.DO_NOT_EVICT: [f for f in fates if f.why is Why.DO_NOT_EVICT],
        WaitReason.EVICTION_BLOCKED: [f for f in fates if f.fate is Fate.BLOCKED],
        WaitReason.LEAVING: [f for f in fates if f.goes or f.fate is Fate.LEAVING],
        WaitReason.SPARED: [f for f in fates if f.fate is Fate.FINISHES and f.why in _SPARED],
        WaitReason.HOLDERS_UNKNOWN: [f for f in fates if f.why is Why.HOLDERS_UNKNOWN],
        WaitReason.JOBS: [f for f in fates if f.fate is Fate.FINISHES],
    }
    for reason, group in groups.items():
        if group:
            until = inf if reason is WaitReason.LEAVING else max(each.until for each in group)
            pool = rules.limited_by or rules.pool
            wait = Wait(reason, 0 if until == inf else int(until), pool, then, group[0].obstacle)
            return naming(wait, [each.pod for each in group])
    return None


def naming(wait: Wait, pods: Sequence[Pod]) -> Wait:
    named = tuple(map(str, pods[:PODS_NAMED]))
    return replace(wait, pods=named, more_pods=len(pods) - len(named))
