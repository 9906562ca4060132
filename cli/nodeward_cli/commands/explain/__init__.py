"""`nodeward explain`.

reading     reads the node, its pods and its Events
account     puts together all that is known about the node
verdict     says what is wrong, and what to do
pools       says why it is in each pool, or not
next_steps  puts what happens next into sentences
ownership   finds who owns each label and taint
hardware    finds the GPUs at fault
history     merges its incidents and Events
view        prints it
bundle      writes the archive of --bundle
ticket      its first page
"""

import time
from pathlib import Path

import click

from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    object_name,
    on_cluster,
    output_flag,
)


@click.command()
@click.argument("node", shell_complete=node_names)
@click.option(
    "--bundle",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a .tar.gz or .zip archive for a vendor's ticket.",
)
@output_flag
@cluster_flags
def explain(node: str, bundle: Path | None, output: str | None) -> int:
    """Show a node's pools, checks and marks, and what happens next.

    The exit status is 1 if a check fails, or the node has a problem in one of its pools.
    """
    from nodeward_cli.commands.explain.reading import read_explanation
    from nodeward_cli.commands.explain.view import print_explanation
    from nodeward_cli.terminal.output import print_data

    name = object_name(None, None, node.removeprefix("node/"))
    account = on_cluster(lambda cluster: read_explanation(cluster, name))
    if bundle:
        from nodeward_cli.commands.explain.bundle import bundle_files, write_bundle

        write_bundle(bundle, name, on_cluster(lambda cluster: bundle_files(cluster, account)))
    if output:
        print_data(account, output)
    else:
        print_explanation(account, time.time())
    return FINDING if account.has_finding else 0
