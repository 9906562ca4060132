"""Kubernetes' own rules for label selectors, node affinity and tolerations."""

import re
from collections.abc import Iterable, Mapping
from math import inf

from nodeward_api.pool import Expression, Operator
from nodeward_operator.policy.world import NAME_FIELD, NodeTerms, Taint, Toleration

_NEEDS_THE_LABEL = (Operator.IN, Operator.EXISTS, Operator.GT, Operator.LT)


def selects(expressions: Iterable[Expression], labels: Mapping[str, str]) -> bool:
    for expression in expressions:  # noqa: SIM110 - the hottest loop, and a generator doubles it
        if not _holds(expression, labels.get(expression.key)):
            return False
    return True


def fits(terms: NodeTerms, name: str, labels: Mapping[str, str]) -> bool:
    named = {**labels, NAME_FIELD: name}
    return any(selects(term, named) for term in terms)


def required_labels(terms: NodeTerms) -> set[str]:
    """The label keys that a node must have, in any of the terms."""
    return {each.key for term in terms for each in term if each.operator in _NEEDS_THE_LABEL}


def _holds(expression: Expression, value: str | None) -> bool:
    match expression.operator:
        case Operator.IN:
            return value in expression.values
        case Operator.NOT_IN:
            return value not in expression.values
        case Operator.EXISTS:
            return value is not None
        case Operator.DOES_NOT_EXIST:
            return value is None
    found, wanted = _integer(value or ""), _integer("".join(expression.values[:1]))
    if found is None or wanted is None:
        return False
    return found > wanted if expression.operator is Operator.GT else found < wanted


def _integer(text: str) -> int | None:
    """Parses an integer as Go does. Python would also take `1_0`, and more than 64 bits."""
    return int(text) if re.fullmatch(r"[0-9]{1,63}", text) and int(text) < 2**63 else None


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    """True if the taint is tolerated indefinitely; tolerationSeconds only delays eviction."""
    return tolerated_for(tolerations, taint) == inf


def tolerated_for(tolerations: Iterable[Toleration], taint: Taint) -> float:
    """In seconds. As in the taint controller, only the first toleration that matches counts."""
    for toleration in tolerations:
        if (
            toleration.effect in ("", taint.effect)
            and toleration.key in ("", taint.key)
            and (toleration.exists or toleration.value == taint.value)
        ):
            seconds = toleration.seconds
            return inf if taint.effect != "NoExecute" or seconds is None else max(seconds, 0)
    return 0
