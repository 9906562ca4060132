"""Reads the text of `-l`. The API server has accepted it, so it is well formed."""

import re
from collections.abc import Iterator

from nodeward_api.pool import Expression, Operator

_OPERATORS = {
    "=": Operator.IN,
    "==": Operator.IN,
    "in": Operator.IN,
    "!=": Operator.NOT_IN,
    "notin": Operator.NOT_IN,
    ">": Operator.GT,
    "<": Operator.LT,
}


def expressions_of(selector: str) -> Iterator[Expression]:
    for requirement in re.findall(r"(?:[^,(]|\([^)]*\))+", selector):
        key, *rest = re.findall(r"[=!]=|[=<>!]|\([^)]*\)|[^\s=<>!(]+", requirement)
        if key == "!":
            yield Expression(key=rest[0], operator=Operator.DOES_NOT_EXIST)
        elif not rest:
            yield Expression(key=key, operator=Operator.EXISTS)
        else:
            values = tuple(each.strip() for each in "".join(rest[1:]).strip("()").split(","))
            yield Expression(key=key, operator=_OPERATORS[rest[0]], values=values)
