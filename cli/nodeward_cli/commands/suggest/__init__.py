"""`nodeward suggest`.

survey           collects the workers' facts, and the labels and taints set by hand
meanings         guesses what such a label says about hardware
suggestion       writes the pools
view             prints them
node_group       --node-group: what an autoscaler needs
reserved_labels  the labels that it cannot be given
"""

import click

from nodeward_cli.completion import pool_names
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    object_name,
    on_cluster,
    output_flag,
)


@click.command()
@click.option(
    "--node-group",
    "pool",
    metavar="POOL",
    shell_complete=pool_names,
    help="Instead, print what an autoscaler needs to scale this pool from zero.",
)
@output_flag
@cluster_flags
def suggest(pool: str | None, output: str | None) -> int:
    """Write pools for the cluster's hardware and hand-set labels.

    It changes nothing. The exit status is 1 if the hardware contradicts a label.
    """
    from nodeward_cli.cluster.snapshot import ACTION_INPUTS, read_snapshot
    from nodeward_cli.commands.suggest.node_group import read_node_group
    from nodeward_cli.commands.suggest.suggestion import suggest_pools
    from nodeward_cli.commands.suggest.view import as_data, print_suggestion
    from nodeward_cli.terminal.output import print_data
    from nodeward_cli.terminal.progress import progress

    if pool is not None:
        name = object_name(None, None, pool)
        print_data(on_cluster(lambda cluster: read_node_group(cluster, name)), output or "yaml")
        return 0
    with progress() as advance:
        snapshot = on_cluster(
            lambda cluster: read_snapshot(cluster, may_lack=ACTION_INPUTS, advance=advance)
        )
    suggestion = suggest_pools(snapshot)
    if output:
        print_data(as_data(suggestion), output)
    else:
        print_suggestion(suggestion)
    return FINDING if suggestion.contradictions else 0
