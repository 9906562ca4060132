"""A node's place in one pool, and the tests that put it there or keep it out."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_api.facts import Facts
from nodeward_api.pool import Expression, Pool, Requirement, Spec, UnreadablePool
from nodeward_api.record import Record
from nodeward_api.status import Reason
from nodeward_api.units import format_time
from nodeward_cli.terminal.output import some_of
from nodeward_operator.policy import (
    Decision,
    Evidence,
    MemberStatus,
    as_text,
    holds,
    selects,
)

NOT_MEMBER = "NotMember"


@dataclass(frozen=True, slots=True)
class PlaceInPool:
    pool: str
    state: str  # one of the five, NotMember, or Frozen for a pool that cannot be read
    mode: str
    since: str | None
    reason: str
    why: str  # why it is in the pool, or is not
    problems: tuple[str, ...] = ()


def place_in(
    pool: Pool | UnreadablePool, record: Record, evidence: Evidence, decision: Decision
) -> PlaceInPool:
    entry = record.pools.get(pool.name)
    if isinstance(pool, UnreadablePool):
        why = f"the pool cannot be read, so its marks stay as they are: {pool.problem}"
        return PlaceInPool(pool.name, "Frozen", "", None, "InvalidSpec", why)
    status, spec = decision.pools[pool.name], pool.spec
    cause = "" if status.reason == Reason.WAIVED else status.message
    troubles = (cause, status.conflict, status.repair_blocked)
    return PlaceInPool(
        pool.name,
        status.state or NOT_MEMBER,
        spec.mode,
        format_time(entry.since) if entry and entry.state is status.state else None,
        status.reason,
        _why(spec, status, evidence),
        tuple(filter(None, troubles)),
    )


def _why(spec: Spec, status: MemberStatus, evidence: Evidence) -> str:
    """Says which tests put the node in the pool, or keep it out."""
    selector, labels = spec.node_selector.expressions, evidence.labels
    terms = [term.match for term in spec.match_any]
    if status.reason == Reason.CONTROL_PLANE:
        return "it is a control-plane node, and the pool does not set includeControlPlane"
    if status.reason == Reason.NOT_SELECTED:
        missed = (_label_test(each, labels) for each in selector if not selects([each], labels))
        return f"nodeSelector wants {'; '.join(missed)}"
    if status.reason == Reason.NO_MATCH:
        wants = [f"match wants {text}" for text in _fact_tests(spec.match, evidence.facts, False)]
        failed = [_fact_tests(term, evidence.facts, False) for term in terms]
        if failed and all(failed):
            wants.append(f"matchAny wants {', or '.join(' and '.join(each) for each in failed)}")
        return "; ".join(wants)
    if not status.member:
        return "it is not known yet whether it matches"
    met = [_label_test(each, labels) for each in selector]
    if evidence.report:
        term = next((t for t in terms if all(holds(r, evidence.facts) for r in t)), ())
        met += _fact_tests((*spec.match, *term), evidence.facts, True)
    if met:
        return "; ".join(met)
    return "it matched when it was admitted" if spec.match or terms else "the pool takes every node"


def _label_test(expression: Expression, labels: Mapping[str, str]) -> str:
    wanted = f"{expression.key} {expression.operator} {', '.join(expression.values)}".rstrip()
    found = labels.get(expression.key)
    return f"{wanted} ({'it has no such label' if found is None else f'it has {found}'})"


def _fact_tests(requirements: tuple[Requirement, ...], facts: Facts, outcome: bool) -> list[str]:
    def found(requirement: Requirement) -> str:
        value = facts.get(requirement.fact, "none")
        if not isinstance(value, tuple):
            return as_text(value)
        asked = {each.casefold() for each in requirement.values}
        return some_of([each for each in value if each.casefold() in asked] or value) or "none"

    return [f"{r} (it has {found(r)})" for r in requirements if holds(r, facts) is outcome]
