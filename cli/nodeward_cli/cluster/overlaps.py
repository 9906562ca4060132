"""Finds pools whose onDrift action overrides that of a gentler pool on the same nodes."""

from nodeward_api.checks import REQUIRE
from nodeward_api.facts import FACTS, FactType
from nodeward_api.incident import format_span
from nodeward_api.pool import Action, OnDrift, Operator, Pool, Requirement, Spec
from nodeward_operator.policy import holds, matches, selects, strength

_SPARING = OnDrift(action=Action.QUARANTINE)
_DRAINS = {
    "Affected": "drain only the pods that hold a failing GPU",
    "Dependent": "drain only the pods that depend on it",
    "All": "drain all pods",
}


def override(strong: Pool, gentle: Pool) -> str:
    """How `strong` goes further than `gentle` on a node that is in both. Empty if it does not."""
    theirs, ours = strong.spec.on_drift, gentle.spec.on_drift
    if strong.name == gentle.name or ours.exclusive or not gentle.spec.can_fail:
        return ""
    if "Preview" in (strong.spec.mode, gentle.spec.mode):
        return ""
    for check in _failable(strong.spec):
        # evictFor says nothing about a check that the pool does not have.
        spares = check in _failable(gentle.spec) and not ours.evicts_for(check)
        if theirs.evicts_for(check) and strength(theirs) > strength(_SPARING if spares else ours):
            instead = _in_words(_SPARING if spares else ours)
            return (
                f"if {check} fails, pool {strong.name} will {_in_words(theirs)}, where pool "
                f"{gentle.name} would {instead}; set onDrift.exclusive: true in {gentle.name}"
            )
    return ""


def _failable(spec: Spec) -> tuple[str, ...]:
    return (*spec.check_names, REQUIRE) if spec.require else spec.check_names


def _in_words(on_drift: OnDrift) -> str:
    if on_drift.action is Action.QUARANTINE:
        return "leave the pods running"
    words = "evict all pods" if on_drift.action is Action.EVICT else _DRAINS[on_drift.drain_pods]
    limits = {"waitForJobs": on_drift.wait_for_jobs, "deadline": on_drift.deadline}
    given = [f"{name}: {format_span(time)}" for name, time in limits.items() if time is not None]
    return f"{words} ({', '.join(given)})" if given else words


def may_share_nodes(one: Spec, other: Spec) -> bool:
    """False only if the two specs plainly rule each other's nodes out."""
    selector = (*one.node_selector.expressions, *other.node_selector.expressions)
    for key in {each.key for each in selector}:
        on_key = [each for each in selector if each.key == key]
        values = {value for each in on_key for value in each.values} | {"any other value"}
        if not any(selects(on_key, labels) for labels in ({}, *({key: v} for v in values))):
            return False
    for first, second in ((one, other), (other, one)):
        if any(_rules_out(wanted, second.match) for wanted in first.match):
            return False
        if first.asks_for_gpu and _takes_no_gpu_node(second):
            return False
    return True


def _rules_out(wanted: Requirement, others: tuple[Requirement, ...]) -> bool:
    """True if every value that `wanted` allows fails one of `others`. A list fact can hold both."""
    if wanted.operator is not Operator.IN or _is_list(wanted.fact):
        return False
    return all(
        any(
            holds(other, {wanted.fact: value}) is False
            for other in others
            if other.fact == wanted.fact
        )
        for value in wanted.values
    )


def _is_list(fact: str) -> bool:
    return fact in FACTS and FACTS[fact].type is FactType.LIST


def _takes_no_gpu_node(spec: Spec) -> bool:
    return not spec.asks_for_gpu and all(
        matches(spec, {"gpu.count": count}) is False for count in (1, 2, 4, 8, 16)
    )
