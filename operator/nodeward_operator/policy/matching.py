"""Requirements against facts, in three values: True, False, and None for unknown."""

import re
from collections.abc import Iterable, Set
from decimal import Decimal
from functools import lru_cache

from nodeward_api.facts import CUSTOM_PREFIX, FACTS, Facts, FactType, FactValue
from nodeward_api.pool import Operator, Requirement, Spec
from nodeward_api.units import parse_quantity, parse_version

_SIGNS = {Operator.GT: (1,), Operator.GTE: (0, 1), Operator.LT: (-1,), Operator.LTE: (-1, 0)}


# Facts that a healthy host may lack. Any other built-in fact is absent only if reading it failed.
_OPTIONAL = (CUSTOM_PREFIX, "cpu.model", "disk.", "net.", "system.")
# Those that say whether another fact is absent, or only could not be read.
WITNESSES = ("gpu.count", "gpu.product", "runtime.version")


def matches(spec: Spec, facts: Facts, failed_probes: Set[str] = frozenset()) -> bool | None:
    """`failed_probes` are the custom probes that gave no answer."""
    results = [holds(requirement, facts, failed_probes) for requirement in spec.match]
    if spec.match_any:
        terms = (
            _all(holds(r, facts, failed_probes) for r in term.match) for term in spec.match_any
        )
        results.append(_any(terms))
    return _all(results)


def holds(
    requirement: Requirement, facts: Facts, failed_probes: Set[str] = frozenset()
) -> bool | None:
    operator, value = requirement.operator, facts.get(requirement.fact)
    if operator is Operator.DOES_NOT_EXIST:
        return False if value is not None else _is_absent(requirement.fact, facts, failed_probes)
    if value is None:
        # A machine with no GPU is known to have no GPU model. Any other gap is a failed reading.
        return (
            False if requirement.fact.startswith("gpu.") and facts.get("gpu.count") == 0 else None
        )
    if operator is Operator.EXISTS:
        return True
    return _compares(requirement.fact, operator, requirement.values, value)


def _is_absent(fact: str, facts: Facts, failed_probes: Set[str]) -> bool | None:
    """True if the host is known to lack the fact, and None if it may only be unreadable."""
    if fact.startswith("gpu."):
        known = facts.get("gpu.count") == 0 or "gpu.product" in facts
    elif fact.startswith("runtime."):
        known = "runtime.version" in facts
    else:
        unanswered = any(f"{fact}.".startswith(f"{probe}.") for probe in failed_probes)
        known = fact.startswith(_OPTIONAL) and not unanswered
    return True if known else None


@lru_cache(maxsize=1024, typed=True)  # a fleet has few kinds of hardware
def _compares(
    fact: str, operator: Operator, values: tuple[str, ...], value: FactValue
) -> bool | None:
    items = value if isinstance(value, tuple) else (as_text(value),)
    kind = FACTS[fact].type if fact in FACTS else _guess(operator, (as_text(value), *values))
    signs = [_compare(kind, item, wanted) for item in items for wanted in values]
    found = _any(None if sign is None else sign in _SIGNS.get(operator, (0,)) for sign in signs)
    return not found if operator is Operator.NOT_IN and found is not None else found


def as_text(value: FactValue) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _guess(operator: Operator, texts: tuple[str, ...]) -> FactType:
    """A custom fact has no declared type, so an ordering takes it from how the value looks."""
    if operator not in _SIGNS:
        return FactType.TEXT
    numbers = all(_number(text) is not None for text in texts)
    return FactType.QUANTITY if numbers else FactType.VERSION


def _compare(kind: FactType, found: str, wanted: str) -> int | None:
    if kind is FactType.VERSION:
        have, want = parse_version(found), parse_version(wanted)
        if have is None or want is None:
            return None
        have = (have + (0,) * len(want))[: len(want)]  # so that 535.104.05 is In ["535"]
        return (have > want) - (have < want)
    if kind in (FactType.INTEGER, FactType.QUANTITY):
        left, right = _number(found), _number(wanted)
        return None if left is None or right is None else (left > right) - (left < right)
    return int(found.casefold() != wanted.casefold())


def _number(text: str) -> Decimal | None:
    return Decimal(text) if re.fullmatch(r"-[0-9]+([.][0-9]+)?", text) else parse_quantity(text)


def _all(results: Iterable[bool | None]) -> bool | None:
    seen = set(results)
    return False if False in seen else None if None in seen else True


def _any(results: Iterable[bool | None]) -> bool | None:
    seen = set(results)
    return True if True in seen else None if None in seen else False
