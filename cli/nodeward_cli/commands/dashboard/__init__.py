"""`nodeward dashboard`.

server   serves HTTP on loopback
mirror   keeps a copy of the cluster current
board    answers the page's requests from that copy
fleet    the map of pools and nodes
pending  the Pending pods
past     the history view
static   the page
"""

import click

from nodeward_cli.terminal.options import cluster_flags, on_cluster, output_flag


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8470,
    show_default=True,
    help="On 127.0.0.1. 0 takes any free port.",
)
@click.option("--open", "launch", is_flag=True, help="Open the page in your browser.")
@output_flag
@cluster_flags
def dashboard(port: int, launch: bool, output: str | None) -> None:
    """Serve a live, read-only map of the fleet on loopback."""
    from nodeward_cli.commands.dashboard.server import serve
    from nodeward_cli.terminal.output import print_data

    def announce(url: str) -> None:
        if output:
            print_data({"url": url}, output)
        else:
            click.echo(f"The dashboard is at {url} (Ctrl-C stops it)")
        if launch:
            click.launch(url)

    on_cluster(lambda cluster: serve(cluster, port, announce))
