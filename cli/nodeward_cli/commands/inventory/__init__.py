"""`nodeward inventory`."""

import click

from nodeward_cli.selection import Selection, selection_flags
from nodeward_cli.terminal.options import cluster_flags, on_cluster
from nodeward_cli.terminal.spreadsheet import rows_output_flag


@click.command()
@selection_flags
@rows_output_flag
@cluster_flags
def inventory(selector: str | None, pool: str | None, output: str | None) -> None:
    """List each node and GPU, with its pools, state, product, serial and driver."""
    from nodeward_cli.commands.inventory.stock import print_stock, read_stock

    selection = Selection((), selector or None, pool) if selector or pool else None
    print_stock(on_cluster(lambda cluster: read_stock(cluster, selection)), output)
