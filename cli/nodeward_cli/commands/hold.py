"""`nodeward hold`."""

import time

import click

from nodeward_cli.completion import node_names
from nodeward_cli.selection import Selection, selection_flags
from nodeward_cli.terminal.options import (
    cluster_flags,
    duration,
    on_cluster,
    output_flag,
    reason_flag,
)

_LONGEST_HOLD = 36500 * 86400  # the end must be a date that the annotation can hold


@click.command()
@click.argument("node", required=False, shell_complete=node_names)
@selection_flags
@click.option(
    "--for", "seconds", metavar="2h|7d", callback=duration, help="End the hold after this."
)
@reason_flag
@output_flag
@cluster_flags
def hold(
    node: str | None,
    selector: str | None,
    pool: str | None,
    seconds: int | None,
    reason: str,
    output: str | None,
) -> None:
    """Close a node to new pods, and let nothing evict from it, repair it or retire it."""
    from nodeward_api.cluster import Cluster
    from nodeward_api.names import HOLD_ANNOTATION, HOLD_REASON_ANNOTATION
    from nodeward_api.units import format_time
    from nodeward_cli.cluster.node_annotations import annotate_nodes
    from nodeward_cli.cluster.selected import select_nodes
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    selection = Selection((node,) if node else (), selector, pool)
    if seconds is not None and seconds > _LONGEST_HOLD:
        raise click.UsageError("--for is over 100 years; leave it out to hold until release")
    until = None if seconds is None else format_time(time.time() + seconds)
    annotations = {HOLD_ANNOTATION: until or "true", HOLD_REASON_ANNOTATION: reason or None}

    async def set_holds(cluster: Cluster) -> list[str]:
        found = await select_nodes(cluster, selection)
        await annotate_nodes(cluster, {each.name: annotations for each in found})
        return [each.name for each in found]

    held = on_cluster(set_holds)
    data = {"held": True, "until": until, "reason": reason}
    if node:
        end = until or f'"nodeward release {node}"'
        print_outcome(f"node {node} is held until {end}", {"node": node, **data}, output)
    else:
        end = until or '"nodeward release"'
        text = f"{count_of(len(held), 'node')} held until {end}: {some_of(held, 20)}"
        print_outcome(text, {"nodes": held, **data}, output)
