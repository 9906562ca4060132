"""`nodeward incidents`.

listing  one row for each incident, and the sums below them
groups   --by
"""

from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import cluster_flags, duration, object_name, on_cluster
from nodeward_cli.terminal.spreadsheet import rows_output_flag

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_api.incident import Incident


@click.command()
@click.argument("node", required=False, shell_complete=node_names)
@click.option(
    "--since",
    "seconds",
    metavar="DURATION",
    default="30d",
    show_default=True,
    callback=duration,
    help="How far back to look.",
)
@click.option(
    "--by",
    "group",
    type=click.Choice(["node", "reason", "pool", "product"]),
    help="Sum them up, worst first.",
)
@rows_output_flag
@cluster_flags
def incidents(node: str | None, seconds: int, group: str | None, output: str | None) -> None:
    """Show past faults, repeat offenders, time to repair and GPU-hours lost.

    NODE may be one that has been deleted.
    """
    from nodeward_api.incident import read_incidents
    from nodeward_cli.cluster.history import within
    from nodeward_cli.commands.incidents.groups import print_groups
    from nodeward_cli.commands.incidents.listing import Period, print_incidents

    if node is not None:
        object_name(None, None, node)

    async def read(cluster: "Cluster") -> "tuple[list[Incident], float]":
        found = [each async for each in read_incidents(cluster, node=node or "")]
        return found, int(cluster.clock.now()) + 1  # the server's time is known to one second

    found, now = on_cluster(read)
    since = max(now - seconds, 0)
    period = Period(within(found, since, now), since, now, node or "")
    if group:
        print_groups(period, group, output)
    else:
        print_incidents(period, output)
