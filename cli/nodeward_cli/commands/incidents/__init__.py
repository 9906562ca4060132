"""`nodeward incidents`.

listing  one row for each incident, and the sums below them
groups   --by
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import cluster_flags, object_name, on_cluster
from nodeward_cli.terminal.spreadsheet import rows_output_flag

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_cli.commands.incidents.listing import Period

Moment = Callable[[float], float]  # takes the time that a duration is counted back from


def _moment(_context: object, _parameter: object, text: str) -> Moment:
    from nodeward_api.units import DURATION_PATTERN, parse_duration, parse_time

    if re.fullmatch(DURATION_PATTERN, text):
        return lambda now: max(now - parse_duration(text), 0)
    try:
        time = parse_time(f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)
    except (ValueError, OverflowError):
        examples = "30d, 2026-12, 2026-12-01 or 2026-12-01T08:00+01:00"
        raise click.BadParameter(f"{text!r} is no time; write it like {examples}") from None
    return lambda _: max(time, 0)


@click.command()
@click.argument("node", required=False, shell_complete=node_names)
@click.option(
    "--since",
    metavar="TIME",
    default="30d",
    show_default=True,
    callback=_moment,
    help="A date, a month or a time, in UTC; or a duration before --until.",
)
@click.option(
    "--until",
    metavar="TIME",
    default="0s",
    callback=_moment,
    help="Where the period ends, at the start of that date or month. Default: now.",
)
@click.option(
    "--by",
    "group",
    type=click.Choice(["node", "reason", "pool", "product", "namespace"]),
    help="Sum them up, the costliest first.",
)
@click.option("--preview", is_flag=True, help="Show what pools in Preview would have done.")
@rows_output_flag
@cluster_flags
def incidents(
    node: str | None,
    since: Moment,
    until: Moment,
    group: str | None,
    preview: bool,
    output: str | None,
) -> None:
    """Show past faults and planned work, and the GPU-hours lost.

    NODE may be one that has been deleted. For December: --since 2026-12 --until 2027-01
    """
    from nodeward_api.connection import cluster_name
    from nodeward_api.incident import read_incidents
    from nodeward_cli.cluster.history import within
    from nodeward_cli.commands.incidents.groups import print_groups
    from nodeward_cli.commands.incidents.listing import Period, print_incidents

    if node is not None:
        object_name(None, None, node)

    async def read(cluster: "Cluster") -> "Period":
        stored = [each async for each in read_incidents(cluster, node=node or "", previews=True)]
        now = int(cluster.clock.now()) + 1  # the server's time is known to one second
        end = min(until(now), now)
        if (start := since(end)) >= end:
            raise click.UsageError("--since must be earlier than --until, and than now")
        found = within(stored, start, end)
        shown = [each for each in found if each.spec.preview == preview]
        previews = 0 if preview else len(found) - len(shown)
        return Period(shown, start, end, node or "", cluster_name(cluster), preview, previews)

    period = on_cluster(read)
    if group:
        print_groups(period, group, output)
    else:
        print_incidents(period, output)
