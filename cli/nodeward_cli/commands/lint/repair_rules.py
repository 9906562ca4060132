"""Finds a `repair` or `burnIn` that the API server accepts, and that cannot work."""

from collections.abc import Collection, Iterator

from nodeward_api.names import BURN_IN_NAMESPACE
from nodeward_api.pool import Pool
from nodeward_cli.commands.lint.finding import Flaw, Level, Rule
from nodeward_cli.scheduling.offers import nearest


def repair_flaws(pool: Pool, templates: Collection[str] | None) -> Iterator[Flaw]:
    """`templates` are the burn-in PodTemplates, or None if nothing is known about them."""
    spec = pool.spec
    if spec.repair and not spec.check_names:
        message = 'it has no checks, so only "nodeward repair" starts a repair; add checks'
        yield Flaw(Level.WARNING, Rule.IDLE_REPAIR, ("spec", "repair"), message)
    if spec.burn_in and templates is not None and spec.burn_in.template not in templates:
        near = nearest(spec.burn_in.template, templates)
        message = (
            f"there is no PodTemplate {spec.burn_in.template} in {BURN_IN_NAMESPACE}, so no new "
            f"node is admitted; {f'did you mean {near}?' if near else 'add it'}"
        )
        yield Flaw(Level.WARNING, Rule.UNKNOWN_TEMPLATE, ("spec", "burnIn", "template"), message)
