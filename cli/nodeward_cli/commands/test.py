"""`nodeward test`."""

from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_names
from nodeward_cli.selection import Selection, selection_flags
from nodeward_cli.terminal.options import (
    cluster_flags,
    on_cluster,
    output_flag,
)

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster


@click.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1, shell_complete=node_names)
@selection_flags
@output_flag
@cluster_flags
def test(
    nodes: tuple[str, ...], selector: str | None, pool: str | None, output: str | None
) -> None:
    """Run the pool's burn-in on nodes, each as it becomes idle.

    A node stays open meanwhile, nothing is evicted, and the test gives way to any GPU pod that
    waits. "nodeward explain NODE" shows the result.
    """
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    selection = Selection(nodes, selector, pool)
    asked, skipped = on_cluster(lambda cluster: _ask(cluster, selection))
    text = f"{count_of(len(asked), 'node')} will be tested when idle: {some_of(asked, 20)}"
    if skipped:
        text += f"; left out, as no pool of theirs has a burnIn: {some_of(skipped, 20)}"
    print_outcome(text, {"nodes": asked, "skipped": skipped}, output)


async def _ask(cluster: "Cluster", selection: Selection) -> tuple[list[str], list[str]]:
    """Returns the nodes that will be tested, and those that a selector matched in vain."""
    from nodeward_api.errors import NodewardError
    from nodeward_api.names import POOLS_PATH, TEST_ANNOTATION
    from nodeward_api.pool import Pool, pool_from_json
    from nodeward_cli.cluster.node_annotations import annotate_nodes
    from nodeward_cli.cluster.selected import select_nodes
    from nodeward_cli.terminal.output import some_of

    pools = [pool_from_json(body) async for body in cluster.items(POOLS_PATH)]
    enforced = (pool for pool in pools if isinstance(pool, Pool) and pool.spec.mode == "Enforce")
    testing = {pool.name for pool in enforced if pool.spec.burn_in}
    asked, skipped = list[str](), list[str]()
    for node in await select_nodes(cluster, selection):
        has_a_test = not testing.isdisjoint(node.known_record.pools)
        (asked if has_a_test else skipped).append(node.name)
    if not asked or (skipped and selection.names):
        raise NodewardError(
            f"no enforced pool of {some_of(skipped, 20)} has a test; set spec.burnIn.template"
        )
    await annotate_nodes(cluster, {name: {TEST_ANNOTATION: "true"} for name in asked})
    return asked, skipped
