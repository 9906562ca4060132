"""`nodeward accept`.

annotations  finds what is meant, and sets its annotation
"""

import click

from nodeward_cli.completion import node_or_pool_names
from nodeward_cli.terminal.options import cluster_flags, object_name, on_cluster, output_flag


@click.command()
@click.argument("name", metavar="NODE|POOL", shell_complete=node_or_pool_names)
@output_flag
@cluster_flags
def accept(name: str, output: str | None) -> None:
    """Accept a node's GPUs and links as they are, or a pool's current spec.

    Accepting a pool allows eviction from its current members, also for a check that they never
    passed. Write node/NAME or pool/NAME where both have the same name.
    """
    from nodeward_cli.commands.accept.annotations import accept_named
    from nodeward_cli.terminal.output import print_outcome

    kind, _, name = name.rpartition("/")
    if kind not in ("", "node", "pool"):
        raise click.BadParameter(f"{kind!r} is not a kind; write node/NAME or pool/NAME")
    object_name(None, None, name)
    kind, value = on_cluster(lambda cluster: accept_named(cluster, kind, name))
    if kind == "node":
        text = f"node {name} is accepted with {value} GPUs, and its ports and links as they are"
        print_outcome(text, {"node": name, "gpus": value}, output)
    else:
        text = (
            f"pool {name} is accepted at generation {value}: pods can now be evicted from members "
            "that fail it. This covers the members of this moment, not nodes that join later"
        )
        print_outcome(text, {"pool": name, "generation": value}, output)
