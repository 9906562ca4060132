"""`nodeward uninstall`."""

from typing import TYPE_CHECKING

import click

from nodeward_api.text import printable
from nodeward_cli.terminal.options import FINDING, cluster_flags, on_cluster, output_flag

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_cli.commands.uninstall.removal import Removal


@click.command()
@click.option("--keep-labels", is_flag=True, help="Leave labels and dedicated taints, unowned.")
@click.option("--helm-hook", is_flag=True, hidden=True, help="Leave the rest to Helm.")
@output_flag
@cluster_flags
def uninstall(keep_labels: bool, helm_hook: bool, output: str | None) -> int:
    """Remove nodeward with its pools, and put each node back as it was."""
    from nodeward_cli.commands.uninstall import removal
    from nodeward_cli.terminal.output import print_data

    async def run(cluster: "Cluster") -> "tuple[list[str], Removal]":
        keys = await removal.startup_taints(cluster)
        for key in keys:  # now: if a later step fails, the pools are gone for the next attempt
            _warn(f"nothing lifts the startup taint {key} now; remove it from your node groups")
        result = await removal.withdraw(cluster, keep_labels=keep_labels)
        if not helm_hook:
            await removal.delete_remains(cluster)
        return keys, result

    keys, result = on_cluster(run)
    if output:
        data = {"restored": sorted(result.restored), "left": result.left, "startupTaints": keys}
        print_data(data, output)
    else:
        click.echo(f"nodeward is removed. Nodes put back: {len(result.restored)}")
        for node, why in sorted(result.left.items()):
            click.echo(printable(f"node {node} is not put back: {why}"), err=True)
    return FINDING if result.left else 0


def _warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)
