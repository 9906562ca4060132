"""One node in full: its evidence, its place in each pool, its marks, and what comes next."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from nodeward_api.checks import Check, Status
from nodeward_api.facts import Facts
from nodeward_api.incident import Incident
from nodeward_api.names import FACT_ANNOTATION_PREFIX
from nodeward_api.pool import Pool
from nodeward_api.record import Record
from nodeward_api.report import Gpu, Report
from nodeward_api.status import Phase, State
from nodeward_api.units import format_time
from nodeward_api.wait import WaitFor
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.commands.explain.hardware import gpus_with_faults
from nodeward_cli.commands.explain.history import (
    HistoryEntry,
    IncidentSummary,
    history_of,
    summaries,
)
from nodeward_cli.commands.explain.next_steps import next_steps
from nodeward_cli.commands.explain.ownership import OwnedMark, owned_labels, owned_taints
from nodeward_cli.commands.explain.pools import NOT_MEMBER, PlaceInPool, place_in
from nodeward_cli.commands.explain.tests import PastTest, past_tests, retest_steps
from nodeward_cli.commands.explain.verdict import Verdict, verdict_of
from nodeward_cli.files.schema.fact_names import unknown_fact_fix
from nodeward_cli.forecast.node import PodOutlook, current_wait, outlook_of, wait_in_words
from nodeward_operator.policy import (
    Evidence,
    Fate,
    Ledger,
    Membership,
    Pod,
    attempt_message,
    evidence_in,
    judge,
    repair_stage,
    step,
    wait_to_json,
)


@dataclass(frozen=True, slots=True)
class ReportAge:
    written: str | None
    problem: str  # why the operator does not believe it; empty where it does


@dataclass(frozen=True, slots=True)
class RepairProgress:
    """Where a node stands in its repair, as its record has it."""

    remedy: str
    phase: str  # the attempt's stage, Testing or Retired
    manual: bool
    tried: tuple[str, ...]
    message: str
    outcomes: tuple[str, ...] = ()  # of the remedies before this one


@dataclass(frozen=True, slots=True)
class WaiverInForce:
    waived: str
    until: str
    reason: str
    pool: str  # empty for the node's own


@dataclass(frozen=True, slots=True)
class NodeDetails:
    """What is read about one node, beside the snapshot."""

    label_writers: Mapping[str, str] = field(default_factory=dict)
    hold_reason: str = ""
    events: tuple[HistoryEntry, ...] = ()
    pods: tuple[Pod, ...] | None = None  # None if they were not read
    unread: Mapping[str, str] = field(default_factory=dict)  # what was forbidden, and the error
    incidents: tuple[Incident, ...] = ()
    mistakes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class NodeExplanation:
    node: str
    verdict: Verdict
    phase: Phase | None  # None for a node that is in no pool
    wait: Mapping[str, str] | None
    waivers: tuple[WaiverInForce, ...]
    report: ReportAge
    facts: Facts
    stated_facts: Mapping[str, str]  # by the annotation that states each
    gpus: tuple[Gpu, ...]
    checks: tuple[Check, ...]
    pools: tuple[PlaceInPool, ...]
    labels: tuple[OwnedMark, ...]
    taints: tuple[OwnedMark, ...]
    next: tuple[str, ...]
    history: tuple[HistoryEntry, ...]
    incidents: tuple[IncidentSummary, ...]
    pods: tuple[PodOutlook, ...]  # of a failing node
    evicts_at: str | None
    repair: RepairProgress | None
    closed_gpus: tuple[str, ...]  # on a node that stays open
    tests: tuple[PastTest, ...]
    mistakes: tuple[str, ...]  # in its annotations
    unread: Mapping[str, str]

    @property
    def has_finding(self) -> bool:
        failing = any(check.status is Status.FAIL for check in self.checks)
        return (
            failing
            or bool(self.mistakes)
            or any(
                place.state not in (State.READY, NOT_MEMBER) or place.problems
                for place in self.pools
            )
        )


def explain_node(
    snapshot: Snapshot, name: str, ledger: Ledger, details: NodeDetails
) -> NodeExplanation:
    """Explains one node. `ledger` counts them all."""
    node, filed, world = snapshot.nodes[name], snapshot.reports.get(name), snapshot.world
    pods = details.pods
    decision = step(world, node, filed, ledger, now=snapshot.now, counted=True, pods=pods)
    outcome = None if pods is None else outlook_of(snapshot, name, ledger, pods)
    wait = current_wait(snapshot, name, decision)
    sentences = (
        outcome.sentences if outcome else [wait_in_words(snapshot, name, wait)] if wait else []
    )
    record = node.known_record
    evidence = evidence_in(world, node, record, filed, snapshot.now)
    if filed and filed.owner != node.uid:
        filed = None
    report = filed.report if filed else Report()  # a stale report is still worth a look
    members = [
        pool
        for pool in world.pools.values()
        if isinstance(pool, Pool) and decision.pools[pool.name].member
    ]
    missing = evidence.missing
    checks = _merged(report.checks, list(_judged(members, evidence)))
    incidents = summaries(details.incidents)
    places = tuple(place_in(pool, record, evidence, decision) for pool in world.pools.values())
    verdict = verdict_of(snapshot, name, wait, checks, places)
    return NodeExplanation(
        node=name,
        verdict=verdict,
        phase=None if record.empty else record.phase,
        wait=wait_to_json(wait, name) if wait else None,
        waivers=tuple(_waivers(snapshot, evidence)),
        report=ReportAge(
            format_time(filed.written) if filed else None,
            f"{missing.message}; {missing.hint}" if missing else "",
        ),
        facts=dict(sorted((evidence.facts or report.facts).items())),
        stated_facts={fact: FACT_ANNOTATION_PREFIX + fact for fact, _ in node.stated_facts},
        gpus=gpus_with_faults(report.gpus, checks, details.incidents),
        checks=checks,
        pools=places,
        labels=owned_labels(node, record, details.label_writers),
        taints=owned_taints(node, record, world),
        next=(
            *filter(None, [verdict.stale]),
            *next_steps(snapshot, evidence, decision, sentences, details.hold_reason),
            *retest_steps(record),
        ),
        history=history_of(record, details.events, incidents),
        incidents=incidents,
        pods=tuple(sorted(outcome.pods if outcome else (), key=lambda p: p.fate is Fate.STAYS)),
        evicts_at=format_time(outcome.evicts_at) if outcome and outcome.evicts_at else None,
        repair=_repair_progress(record),
        closed_gpus=tuple(sorted(record.closed_gpus)),
        tests=past_tests(record),
        mistakes=tuple(
            f"the annotation {FACT_ANNOTATION_PREFIX}{fact} names no fact; {fix}"
            for fact, _ in node.stated_facts
            if (fix := unknown_fact_fix(fact))
        )
        + details.mistakes,
        unread={**snapshot.unread, **details.unread},
    )


def _waivers(snapshot: Snapshot, evidence: Evidence) -> Iterator[WaiverInForce]:
    pools = (snapshot.world.pools.get(name) for name in evidence.record.pools)
    owners = {each: p.name for p in pools if isinstance(p, Pool) for each in p.waivers}
    for each in evidence.waivers:
        yield WaiverInForce(each.subject, format_time(each.until), each.why, owners.get(each, ""))


def _repair_progress(record: Record) -> RepairProgress | None:
    if record.retired:
        return RepairProgress("", "Retired", False, (), record.retired)
    if (repair := record.repair) is None:
        return None
    testing = record.wait is not None and record.wait.reason.kind is WaitFor.TEST
    stage = "Testing" if testing else repair_stage(record, repair)
    tried = tuple(attempt.remedy for attempt in repair.tried)
    said = repair.tried[-1].message if repair.tried else ""
    over = (each for each in repair.tried if each.remedy != repair.remedy)
    outcomes = tuple(map(attempt_message, over))
    return RepairProgress(repair.remedy, stage, repair.manual, tried, said, outcomes)


def _merged(reported: Sequence[Check], judged: Sequence[Check]) -> tuple[Check, ...]:
    """One result for each check. The operator's stands, as it also knows the node's past."""
    by_name = {check.name: check for check in judged}
    return tuple(dict.fromkeys((*(by_name.get(each.name, each) for each in reported), *judged)))


def _judged(pools: list[Pool], evidence: Evidence) -> Iterator[Check]:
    """Yields the operator's result for each check and requirement of these pools."""
    if evidence.report is None:
        return
    for pool in pools:
        if isinstance(member := judge(pool, evidence), Membership):
            yield from (member.results[name] for name in pool.spec.check_names)
            yield from member.failures.values() or filter(
                None, (member.unknown, member.unread_fact)
            )
