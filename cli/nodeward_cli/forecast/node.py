"""Puts one failing node's wait, and what follows it for each pod, into sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_api.status import Phase
from nodeward_api.units import format_time
from nodeward_api.wait import Wait, WaitFor, WaitReason
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.terminal.output import count_of, some_of
from nodeward_operator import policy
from nodeward_operator.policy import Change, Decision, Fate, Fleet, Ledger, Pod, Why, events

_WHY = {
    Why.HARMED: "the fault harms it",
    Why.MOVABLE: "it loses no work by moving",
    Why.WAIT_OVER: "its time to finish is over",
    Why.RUNS_TO_COMPLETION: "it runs to completion",
    Why.NO_CONTROLLER: "it has no controller",
    Why.GPU_JOB: "it holds a GPU, and is no service",
    Why.LOCAL_VOLUME: "a local volume ties it to the node",
    Why.ASKS_TO_STAY: "an annotation asks for that",
    Why.HOLDERS_UNKNOWN: "it is not known whether it uses the failing GPU",
    Why.QUARANTINE: "the pool does not evict for this",
    Why.DRAIN_PODS: "drainPods leaves it out",
    Why.TOLERATES: "it tolerates the NoExecute taint",
    Why.NODE_IS_OPEN: "only the pods that a closed GPU harms leave",
    Why.NOT_IN_THE_WAY: "the remedy does not need it gone",
    Why.CAME_LATER: "it came after the drain began",
    Why.DO_NOT_EVICT: f"it is annotated {DO_NOT_EVICT_ANNOTATION}",
    Why.OF_THE_NODE: "it is a DaemonSet's pod, a static pod or nodeward's own",
}
_FORECASTS = {
    Fate.EVICTED: "Would be evicted",
    Fate.DRAINED: "Would be drained",
    Fate.DELETED: "Would be deleted",
    Fate.BLOCKED: "Would be blocked",
    Fate.FINISHES: "Would finish",
}
_REMOVALS = {
    Fate.EVICTED: "NoExecute deletes {}",
    Fate.DRAINED: "a drain evicts {}",
    Fate.DELETED: "the deadline deletes {}, in spite of disruption budgets",
}


@dataclass(frozen=True, slots=True)
class PodOutlook:
    pod: str
    fate: Fate
    why: str = ""
    forecast: bool = False  # the fate is still to come, and a recovery would avert it

    @property
    def in_words(self) -> str:
        return _FORECASTS.get(self.fate, self.fate) if self.forecast else self.fate


@dataclass(frozen=True, slots=True)
class NodeOutlook:
    """What happens if the node keeps failing and nothing else changes."""

    sentences: tuple[str, ...]
    pods: tuple[PodOutlook, ...]
    evicts_at: float | None  # when the drain began or can begin; None if none will


def is_failing(decision: Decision) -> bool:
    """True if the node's future depends on its pods and on the budget."""
    return decision.needs_pods or bool(decision.record.faults or decision.record.repair)


def current_wait(snapshot: Snapshot, name: str, decision: Decision) -> Wait | None:
    """The one that the operator has stored, or else the one that it is about to store."""
    return snapshot.nodes[name].known_record.wait or decision.wait


def wait_in_words(snapshot: Snapshot, name: str, wait: Wait) -> str:
    """For a slot, it also names the nodes that have one."""
    sentence = policy.wait_message(wait, name)
    if wait.reason.kind is not WaitFor.SLOT:
        return sentence
    holders = [n.name for n in snapshot.nodes.values() if policy.holds_slot(n.known_record, wait)]
    return f"{sentence}, held by {some_of(holders)}" if holders else sentence


def outlook_of(snapshot: Snapshot, name: str, ledger: Ledger, pods: Sequence[Pod]) -> NodeOutlook:
    """`ledger` counts the other nodes."""
    nodes, now = {name: snapshot.nodes[name]}, snapshot.now
    fleet = Fleet(snapshot.world, nodes, snapshot.reports, {name: tuple(pods)}, now, ledger)
    present = policy.simulate(fleet, until=now).decisions[name]
    future = policy.simulate(fleet)
    first, last = current_wait(snapshot, name, present), future.decisions[name].wait
    sentences = [wait_in_words(snapshot, name, first)] if first else []
    for change in future.changes:
        sentences += (_when(change.time, now) + each for each in _what_happens(change))
    requested = future.decisions[name].phase in (Phase.REPAIRING, Phase.REPLACING)
    if last and not requested and (first is None or last.reason is not first.reason):
        sentences.append(f"after that, {wait_in_words(snapshot, name, last)}")

    decisions = [present, *(change.decision for change in future.changes), future.decisions[name]]
    fates: dict[str, policy.PodFate] = {}
    for fate in (fate for each in decisions for fate in each.fates):
        known = fates.get(fate.pod.uid)
        if known is None or (known.fate is Fate.STAYS and fate.fate is not Fate.STAYS):
            fates[fate.pod.uid] = fate
    drains = (each.record.drain for each in decisions if _empties(each))
    return NodeOutlook(
        tuple(sentences),
        tuple(_pod(pod, fates.get(pod.uid), present) for pod in pods),
        next((each.since for each in drains if each and each.since), None),
    )


def _empties(decision: Decision) -> bool:
    """False for a drain that leaves every pod, as under Quarantine."""
    emptied = decision.wait is not None and decision.wait.reason is WaitReason.FIX
    return emptied or bool(decision.evict) or decision.phase is Phase.DRAINING


def _when(moment: float, now: float) -> str:
    return "" if moment <= now else f"at {format_time(moment)}, if nothing changes, "


def _what_happens(change: Change) -> Iterator[str]:
    decision = change.decision
    for fate, sentence in _REMOVALS.items():
        if pods := [str(each.pod) for each in decision.evict if each.fate is fate]:
            yield sentence.format(f"{count_of(len(pods), 'pod')} ({some_of(pods)})")
    for event in decision.events:
        if isinstance(event, events.RemedyRequested):
            yield f"its repair begins: {event.remedy}"
    if decision.record.retired and not change.before.known_record.retired:
        yield f"it is retired: {decision.record.retired}"


def _pod(pod: Pod, fate: policy.PodFate | None, present: Decision) -> PodOutlook:
    if pod.deadline is not None:
        return PodOutlook(str(pod), Fate.LEAVING, "it is being deleted")
    if fate is None:
        return PodOutlook(str(pod), Fate.STAYS)
    return PodOutlook(str(pod), fate.fate, why_in_words(fate), fate not in present.fates)


def why_in_words(fate: policy.PodFate) -> str:
    until = "" if fate.until == inf else f", at most until {format_time(fate.until)}"
    return (fate.obstacle or _WHY[fate.why]) + until
