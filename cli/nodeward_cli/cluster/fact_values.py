"""Says which values nodes have, for a `match` that none of them meets."""

from collections.abc import Collection, Iterator

from nodeward_api.facts import Facts
from nodeward_api.pool import Spec
from nodeward_cli.terminal.output import some_of
from nodeward_operator.policy import as_text, holds


def unmatched_facts(spec: Spec, reported: Collection[Facts]) -> Iterator[str]:
    """Yields a sentence for each requirement of `match` or `matchAny` that no report meets."""
    for requirement in (*spec.match, *(each for term in spec.match_any for each in term.match)):
        if not reported or any(holds(requirement, facts) for facts in reported):
            continue
        values: set[str] = set()
        for facts in reported:
            value = facts.get(requirement.fact, ())
            values.update(value if isinstance(value, tuple) else [as_text(value)])
        found = some_of([f'"{value}"' for value in sorted(values)], 8)
        yield f"it wants {requirement}, and nodes report {found or 'no such fact'}"
