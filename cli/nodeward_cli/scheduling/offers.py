"""Which labels exist or are promised, and the one that a mistyped selector probably meant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from nodeward_api.pool import PLACEHOLDER, Expression, Operator, Pool
from nodeward_cli.scheduling.model import Labels, SchedulerNode
from nodeward_cli.terminal.output import some_of
from nodeward_operator.policy import NAME_FIELD, selects

_LIKENESS = 0.7  # `ture` is 0.75 like `true`, and `hdd` 0.33 like `ssd`


def asks_for_a_label(expression: Expression) -> bool:
    return expression.operator not in (Operator.NOT_IN, Operator.DOES_NOT_EXIST)


def pool_labels(pool: Pool) -> Labels:
    return {**pool.spec.labels, **pool.spec.member_labels}


def may_satisfy(promised: Labels, expression: Expression) -> bool:
    """True if a pool's labels could satisfy the expression. A template counts by its shape."""
    template = promised.get(expression.key)
    if template is None or not asks_for_a_label(expression):
        return False
    if not PLACEHOLDER.search(template):
        return selects((expression,), promised)
    if expression.operator is not Operator.IN:
        return True
    return any(_has_shape(value, PLACEHOLDER.split(template)[::2]) for value in expression.values)


def _has_shape(value: str, literals: list[str]) -> bool:
    first, *inner, last = literals
    if not value.startswith(first):
        return False
    rest = value[len(first) :]
    for literal in inner:
        if literal not in rest:
            return False
        rest = rest[rest.index(literal) + len(literal) :]
    return rest.endswith(last)


def nearest(word: str, known: Collection[str]) -> str | None:
    """The known word that was probably meant: in another case, prefix or spelling."""
    folded = {each.casefold(): each for each in sorted(known) if each != word}
    if (plain := word.casefold()) in folded:
        return folded[plain]
    name = re.sub(r".*/", "", plain)
    if same_name := [each for each in folded if re.sub(r".*/", "", each) == name]:
        return folded[same_name[0]]
    # A long prefix that two keys share would make any two names look alike.
    close = get_close_matches(plain, folded, n=5, cutoff=_LIKENESS)
    alike = (c for c in close if get_close_matches(name, [re.sub(r".*/", "", c)], cutoff=_LIKENESS))
    return next((folded[each] for each in alike), None)


@dataclass(frozen=True, slots=True)
class KnownLabels:
    """The labels that nodes have, and those that pools give."""

    values: Mapping[str, Collection[str]]  # by key: on nodes, or written out in a pool
    pools: tuple[Pool, ...]

    def providers(self, expression: Expression) -> list[Pool]:
        """The pools whose labels could satisfy the expression."""
        return [pool for pool in self.pools if may_satisfy(pool_labels(pool), expression)]

    def has(self, expression: Expression) -> bool:
        key = expression.key
        return any(selects((expression,), {key: value}) for value in self.values.get(key, ()))

    def lacks(self, expression: Expression) -> bool:
        """True if the expression asks for a label that no node has and no pool gives."""
        return asks_for_a_label(expression) and not (
            self.has(expression) or self.providers(expression)
        )

    def advice(self, expression: Expression) -> str:
        """What to write in place of an expression that nothing meets. Empty if nothing is close."""
        if (near := self.near_miss(expression)) or not (known := self.values.get(expression.key)):
            return near
        return f"{expression.key.strip()} is one of {some_of(sorted(known), 6)}"

    def near_miss(self, expression: Expression) -> str:
        key = expression.key if expression.key in self.values else self.near_key(expression.key)
        if key is None:
            return ""
        known = self.values[key]
        if expression.operator is Operator.IN:
            for value in expression.values:
                if (near := value if value in known else nearest(value, known)) is not None:
                    case = f"{key}={near}".casefold() == f"{expression.key}={value}".casefold()
                    question = f"did you mean {key.strip()}={near}?"
                    return f"{question} Case matters" if case else question
        return f"did you mean the key {key}?" if key != expression.key else ""

    def near_key(self, key: str) -> str | None:
        return nearest(key, self.values.keys() - {NAME_FIELD})


def known_labels(nodes: Iterable[SchedulerNode], pools: Iterable[Pool]) -> KnownLabels:
    values: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        values[NAME_FIELD].add(node.name)
        for key, value in node.labels.items():
            values[key].add(value)
    pools = tuple(pools)
    for pool in pools:
        for key, value in pool_labels(pool).items():
            values[key].update(() if PLACEHOLDER.search(value) else (value,))
    return KnownLabels(dict(values), pools)
