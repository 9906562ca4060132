"""Foretells what happens to a failing node's pods, by running the policy at each timer's end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_api.pool import Action, Pool
from nodeward_api.units import format_time
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.forecast.fleet import reported_again
from nodeward_cli.forecast.node_pods import NodePod, drain_obstacles
from nodeward_cli.terminal.output import count_of, some_of
from nodeward_operator.policy import Decision, Ledger, Pod, World, drifts_at, step


class Fate(StrEnum):
    EVICTED = "Evicted"  # by NoExecute
    DRAINED = "Drained"
    BLOCKED = "Blocked"  # a drain asks, and a budget refuses
    STAYS = "Stays"


@dataclass(frozen=True, slots=True)
class PodFate:
    pod: str
    fate: Fate
    why: str = ""


@dataclass(frozen=True, slots=True)
class NodeOutcome:
    """What happens if the node keeps failing and nothing else changes."""

    pool: str  # whose action decides
    sentences: tuple[str, ...]
    pods: tuple[PodFate, ...]
    evicts_at: float | None = None  # when the eviction began or can begin; None if none will


def foretell(
    snapshot: Snapshot, name: str, ledger: Ledger, pods: Sequence[NodePod]
) -> NodeOutcome | None:
    """The node's outcome, or None if no drift timer runs. `ledger` counts the other nodes."""
    world, node, filed = snapshot.world, snapshot.nodes[name], snapshot.reports.get(name)
    running = tuple(each.pod for each in pods)
    decision = step(world, node, filed, ledger, now=snapshot.now, counted=True, pods=running)
    timers = _timers(world, decision)
    if not timers or filed is None:
        return None
    if _evicting_pool(world, decision) and filed.written < world.watching_since:
        # A new operator goes on with a drain at the next report.
        filed = reported_again(filed, snapshot.now)
        decision = step(world, node, filed, ledger, now=snapshot.now, counted=True, pods=running)
    hold_ends = node.held_until if node.held_until < inf else 0.0
    when = ""
    for due in sorted({max(due, hold_ends) for due in timers.values()}):
        if _evicting_pool(world, decision):
            break
        later = max(due, snapshot.now) + 1
        node, report = decision.marking.applied_to(node), reported_again(filed, later)
        decision = step(world, node, report, ledger, now=later, counted=True, pods=running)
        when = lead_in(due, snapshot.now, hold_ends)

    if pool := _evicting_pool(world, decision):
        return _eviction(world, decision, pool, pods, when)
    deciding = (p for p in timers if not decision.standings[p].outlook.startswith("pool "))
    pool = next(deciding, next(iter(timers)))
    why = _why_none_goes(world, decision, pool, ledger)
    staying = [each.pod for each in pods if each.pod.deadline is None]
    fates = tuple(PodFate(str(pod), Fate.STAYS) for pod in staying)
    return NodeOutcome(pool, (f"it takes no new pods, and its pods stay{why}",), fates)


def _timers(world: World, decision: Decision) -> dict[str, float]:
    """When the drift timer runs out, in each enforcing pool in which it runs."""
    timers = {
        name: drifts_at(pool.spec, standing, world)
        for name, standing in decision.standings.items()
        if isinstance(pool := world.pools[name], Pool) and _enforces(world, name)
        if not (standing.failure and standing.failure.unknown_since)
    }
    return {name: due for name, due in timers.items() if due < inf}


def _enforces(world: World, name: str) -> bool:
    pool = world.pools[name]
    return isinstance(pool, Pool) and pool.spec.mode == "Enforce"


def _evicting_pool(world: World, decision: Decision) -> str:
    """The pool whose eviction goes furthest, if any is under way."""
    for action in (Action.EVICT, Action.DRAIN):
        for name, standing in decision.standings.items():
            if standing.evicting is action and _enforces(world, name):
                return name
    return ""


def lead_in(due: float, now: float, hold_ends: float) -> str:
    """The words that begin a sentence about what happens at `due`."""
    if due <= now:
        return "at its next report, unless the check passes, "
    if due == hold_ends:
        return f"when its hold ends at {format_time(due)}, unless the check passes by then, "
    return f"at {format_time(due)}, unless the check passes by then, "


def _why_none_goes(world: World, decision: Decision, pool: str, ledger: Ledger) -> str:
    standing, settings = decision.standings[pool], world.pools[pool]
    if standing.eviction and standing.eviction.action is Action.QUARANTINE:
        return f": {_why_quarantined(world, decision, pool)}"
    if decision.needs_budget and (halt := ledger.halt(settings, world.limits)):
        return f" while evictions are halted: {halt.message}"
    return f" for now: {standing.outlook or 'its repair decides'}"


def _why_quarantined(world: World, decision: Decision, name: str) -> str:
    pool, failure = world.pools[name], decision.standings[name].failure
    if isinstance(pool, Pool) and pool.spec.on_drift.action is Action.QUARANTINE:
        return "the pool's action is Quarantine"
    if failure and not failure.severe:
        return "the failing check is not in the pool's evictFor"
    return "another pool on this node sets onDrift.exclusive, and does not evict for this"


def _eviction(
    world: World, decision: Decision, pool: str, pods: Sequence[NodePod], when: str
) -> NodeOutcome:
    standing, settings = decision.standings[pool], world.pools[pool]
    began = standing.eviction.since if standing.eviction else 0
    doomed = {pod for found in decision.doomed.values() for pod in found}
    drained = {pod for found in decision.drain.values() for pod in found} - doomed
    obstacles = drain_obstacles([each for each in pods if each.pod in drained])
    if decision.past_deadline:
        obstacles = {}

    def fate(pod: Pod) -> PodFate:
        if pod in doomed:
            return PodFate(str(pod), Fate.EVICTED)
        if pod in obstacles:
            return PodFate(str(pod), Fate.BLOCKED, obstacles[pod])
        if pod in drained:
            return PodFate(str(pod), Fate.DRAINED)
        return PodFate(str(pod), Fate.STAYS, _why_spared(pod, standing.evicting, began))

    fates = tuple(fate(each.pod) for each in pods if each.pod.deadline is None)
    deadline = settings.spec.on_drift.deadline if isinstance(settings, Pool) else None
    ends = "" if deadline is None else format_time(began + deadline)
    first, *rest = in_sentences(fates, ends, started=not when)
    affected = isinstance(settings, Pool) and settings.spec.on_drift.drain_pods == "Affected"
    if affected and standing.evicting is Action.DRAIN and not standing.repairing:
        rest.append(standing.outlook.partition("; ")[0])  # says whether the GPU's pods are known
    return NodeOutcome(pool, (when + first, *rest), fates, began)


def _why_spared(pod: Pod, action: Action | None, began: float) -> str:
    if pod.static:
        return "it is a static pod"
    if action is Action.EVICT:
        return "it tolerates the NoExecute taint"
    if pod.daemon:
        return "a drain leaves a DaemonSet's pods"
    if not pod.drainable:
        return "a drain leaves nodeward's own pods"
    if pod.protected:
        return f"it is annotated {DO_NOT_EVICT_ANNOTATION}"
    if pod.created > began:
        return "it came after the drain began"
    return "drainPods leaves it out"


def in_sentences(fates: Sequence[PodFate], deadline: str, *, started: bool) -> Iterator[str]:
    """Says which pods go, and which a budget keeps. Yields at least one sentence."""

    def named(fate: Fate, why: str = "") -> str:
        pods = [each.pod for each in fates if (each.fate, each.why) == (fate, why)]
        return f"{count_of(len(pods), 'pod')} ({some_of(pods)})" if pods else ""

    if evicted := named(Fate.EVICTED):
        yield f"NoExecute deletes {evicted}, regardless of disruption budgets"
    if drained := named(Fate.DRAINED):
        yield f"a drain evicts {drained}"
    for why in dict.fromkeys(each.why for each in fates if each.fate is Fate.BLOCKED):
        end = (
            f"what is left is deleted at {deadline}"
            if deadline
            else "it waits until that changes, because onDrift.deadline is not set"
        )
        yield f"the drain of {named(Fate.BLOCKED, why)} is blocked: {why}; {end}"
    if all(each.fate is Fate.STAYS for each in fates):
        yield (
            "no pod is left to evict, and it stays closed until it passes"
            if started
            else "it drifts, and has no pod that would be evicted"
        )
