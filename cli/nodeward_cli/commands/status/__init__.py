"""`nodeward status`.

overview  reads and prints the pools
reading   adds what the pools' status cannot show
problems  the rows of nodes that need attention
reports   what only the NodeReports show
nodes     --nodes
watch     --watch and --wait
"""

import click

from nodeward_cli.completion import pool_names
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    duration,
    object_name,
    on_cluster,
    output_flag,
)


@click.command()
@click.argument("pools", metavar="[POOL]...", nargs=-1, shell_complete=pool_names)
@click.option("--nodes", is_flag=True, help="List each node, with its pools and state.")
@click.option("-w", "--watch", is_flag=True, help="Show each change, until interrupted.")
@click.option("--wait", is_flag=True, help="Return once there is no finding.")
@click.option(
    "--for",
    "goal",
    type=click.Choice(["ready", "rollout", "repairs"]),
    help="What --wait waits for. ready (the default): every member is Ready. "
    "rollout: the current specs are in force, whatever single nodes do. "
    "repairs: what nodeward repair has asked for is done.",
)
@click.option("--timeout", metavar="5m", callback=duration, help="When --wait gives up.")
@output_flag
@cluster_flags
def status(
    pools: tuple[str, ...],
    nodes: bool,
    watch: bool,
    wait: bool,
    goal: str | None,
    timeout: int | None,
    output: str | None,
) -> int:
    """Show each pool, and each node that needs attention.

    The exit status is 1 unless an operator is running and every pool and member is Ready.
    """
    from nodeward_cli.commands.status import watch as watching
    from nodeward_cli.commands.status.nodes import print_nodes
    from nodeward_cli.commands.status.overview import findings_in
    from nodeward_cli.commands.status.reading import read_once

    for pool in pools:
        object_name(None, None, pool)
    if not wait and (goal or timeout is not None):
        raise click.UsageError("--for and --timeout belong to --wait; add it")
    if nodes and (watch or wait):
        raise click.UsageError("--nodes lists the nodes once; leave out --watch and --wait")
    if wait:
        reached = on_cluster(
            lambda cluster: watching.wait(
                cluster,
                pools,
                output,
                seconds=300 if timeout is None else timeout,
                goal=goal or "ready",
                watching=watch,
            )
        )
        return 0 if reached else FINDING
    if watch:
        on_cluster(lambda cluster: watching.watch(cluster, pools, output))
        return 0
    overview = on_cluster(lambda cluster: read_once(cluster, pools, nodes=nodes))
    if nodes and not output:
        print_nodes(overview["nodes"])
    else:
        watching.show(overview, output)
    return FINDING if findings_in(overview) else 0
