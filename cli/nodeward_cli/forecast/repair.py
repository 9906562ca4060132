"""Foretells a node's next repair step, and adds it to the outcome of its drift."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from nodeward_api.pool import Pool
from nodeward_api.record import NO_RECORD, Record
from nodeward_api.repair import RepairPhase
from nodeward_api.units import format_time
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.forecast.drift import Fate, NodeOutcome, PodFate, in_sentences, lead_in
from nodeward_cli.forecast.fleet import reported_again
from nodeward_cli.forecast.node_pods import NodePod, drain_obstacles
from nodeward_operator.policy import Decision, Ledger, Node, step


@dataclass(frozen=True, slots=True)
class RepairProgress:
    """Where a node stands in its repair, as its record has it."""

    remedy: str
    phase: str  # a RepairPhase, Testing or Retired
    manual: bool
    tried: tuple[str, ...]
    message: str


def repair_progress(record: Record) -> RepairProgress | None:
    repair, test = record.repair, record.burn_in
    if record.retired:
        return RepairProgress("", "Retired", False, (), record.retired)
    if repair is None:
        return None
    testing = repair.phase is RepairPhase.CHECKING and test is not None and test.state == "Running"
    phase = "Testing" if testing else repair.phase
    return RepairProgress(repair.remedy, phase, repair.manual, repair.tried, repair.message)


def with_repair(
    drift: NodeOutcome | None,
    snapshot: Snapshot,
    name: str,
    ledger: Ledger,
    pods: Sequence[NodePod],
) -> NodeOutcome | None:
    """The outcome, with what a repair does to the pods that the drift leaves."""
    world, node, filed = snapshot.world, snapshot.nodes[name], snapshot.reports.get(name)
    fates = {each.pod: each for each in drift.pods} if drift else {}
    going = {pod for pod, each in fates.items() if each.fate in (Fate.EVICTED, Fate.DRAINED)}
    left = [each for each in pods if str(each.pod) not in going and each.pod.deadline is None]
    running = tuple(each.pod for each in left)
    decision = step(world, node, filed, ledger, now=snapshot.now, counted=True, pods=running)
    node = decision.marking.applied_to(node)
    if (repair := _record(node).repair) is None or repair.pool not in decision.standings:
        return drift

    pool, when, began = repair.pool, "", snapshot.now
    for moment in _moments(snapshot, node, pool) if filed else ():
        waiting = _record(node).repair
        if filed is None or waiting is None or waiting.phase is not RepairPhase.WAITING:
            break
        report, began = reported_again(filed, moment + 1), moment
        decision = step(world, node, report, ledger, now=moment + 1, counted=True, pods=running)
        node, when = (
            decision.marking.applied_to(node),
            lead_in(moment, snapshot.now, node.held_until),
        )

    drained = [each for each in left if each.pod in decision.drain.get(pool, ())]
    obstacles = {} if decision.past_deadline else drain_obstacles(drained)
    by_repair = [
        PodFate(str(each.pod), Fate.BLOCKED, obstacles[each.pod])
        if each.pod in obstacles
        else PodFate(str(each.pod), Fate.DRAINED)
        for each in drained
        if str(each.pod) not in fates or fates[str(each.pod)].fate is Fate.STAYS
    ]
    sentences = [_next_step(decision, _record(node), pool, when)]
    if drift is None and (without_repair := decision.standings[pool].outlook):
        sentences.insert(0, without_repair)
    if by_repair:
        sentences += in_sentences(by_repair, _deadline(snapshot, _record(node), pool), started=True)
    staying = {str(pod): PodFate(str(pod), Fate.STAYS) for pod in running}
    merged = tuple({**staying, **fates, **{each.pod: each for each in by_repair}}.values())
    if drift is None or (drift.evicts_at is None and (by_repair or not when)):
        return NodeOutcome(pool, tuple(sentences), merged, began if by_repair else None)
    return replace(drift, sentences=(*drift.sentences, *sentences), pods=merged)


def _record(node: Node) -> Record:
    return node.record if isinstance(node.record, Record) else NO_RECORD


def _moments(snapshot: Snapshot, node: Node, name: str) -> Iterator[float]:
    """Yields the times, from now on, at which a repair that waits may go ahead."""
    pool, repair = snapshot.world.pools[name], _record(node).repair
    if not isinstance(pool, Pool) or repair is None:
        return
    on_drift, start = pool.spec.on_drift, max(repair.since, snapshot.world.watching_since)
    moments = {start + on_drift.after, start + on_drift.after_restart, node.held_until}
    if pool.spec.repair and pool.spec.repair.wait_for_pods is not None:
        moments.add(repair.since + pool.spec.repair.wait_for_pods)
    yield from sorted({max(moment, snapshot.now) for moment in moments if moment < inf})


def _next_step(decision: Decision, record: Record, pool: str, when: str) -> str:
    repair = record.repair
    if record.retired:
        return f"{when}it is retired: {record.retired}"
    if when and repair and repair.phase is not RepairPhase.WAITING:
        return f"{when}its repair begins: {repair.remedy}"
    return decision.standings[pool].repair_outlook or "its repair waits for a new report"


def _deadline(snapshot: Snapshot, record: Record, name: str) -> str:
    pool = snapshot.world.pools[name]
    if isinstance(pool, Pool) and record.repair and pool.spec.on_drift.deadline is not None:
        return format_time(record.repair.since + pool.spec.on_drift.deadline)
    return ""
