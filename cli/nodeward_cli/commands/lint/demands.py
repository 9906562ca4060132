"""Each thing that a pod asks of a node's labels, with where it is written."""

from collections.abc import Iterator
from dataclasses import dataclass

from nodeward_api.cluster import Json
from nodeward_api.pool import Expression
from nodeward_cli.files import Path
from nodeward_cli.scheduling.parse import PREFERRED, REQUIRED, equalities
from nodeward_operator.policy import NAME_FIELD


@dataclass(frozen=True, slots=True)
class Demand:
    path: Path
    expression: Expression  # with one value at most
    required: bool
    firm: bool  # required, and with no other term or value that would do


def demands_of(spec: Json) -> Iterator[Demand]:
    for each in equalities(spec.get("nodeSelector", {})):
        yield Demand(("spec", "nodeSelector", each.key), each, required=True, firm=True)
    root, affinity = ("spec", "affinity", "nodeAffinity"), spec.get("affinity", {})
    terms = affinity.get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms", ())
    for index, term in enumerate(terms):
        path: Path = (*root, REQUIRED, "nodeSelectorTerms", index)
        yield from _demands_in(term, path, required=True, firm=len(terms) == 1)
    for index, weighted in enumerate(affinity.get("nodeAffinity", {}).get(PREFERRED, ())):
        path = (*root, PREFERRED, index, "preference")
        yield from _demands_in(weighted.get("preference", {}), path, required=False, firm=False)


def _demands_in(term: Json, root: Path, *, required: bool, firm: bool) -> Iterator[Demand]:
    for field in ("matchExpressions", "matchFields"):
        for index, body in enumerate(term.get(field, ())):
            key, path = NAME_FIELD if field == "matchFields" else body["key"], (*root, field, index)
            if not (values := body.get("values", ())):
                yield Demand(path, Expression(key=key, operator=body["operator"]), required, firm)
            for number, value in enumerate(values):
                expression = Expression(key=key, operator=body["operator"], values=(value,))
                only = firm and len(values) == 1
                yield Demand((*path, "values", number), expression, required, only)
