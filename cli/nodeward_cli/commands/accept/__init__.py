"""`nodeward accept`.

preview      finds the pods that accepting a pool would evict
annotations  finds what is meant, and sets its annotation
"""

import click

from nodeward_cli.completion import node_or_pool_names
from nodeward_cli.terminal.options import cluster_flags, kind_and_name, on_cluster, output_flag
from nodeward_cli.terminal.questions import confirm, yes_flag


@click.command()
@click.argument("name", metavar="NODE|POOL", shell_complete=node_or_pool_names)
@yes_flag
@output_flag
@cluster_flags
def accept(name: str, yes: bool, output: str | None) -> None:
    """Accept a node's GPUs and links as they are, or a pool's current spec.

    Accepting a pool allows eviction from its current members, also for a check that they never
    passed. It first shows the pods that would go, and asks on a terminal. Write node/NAME or
    pool/NAME where both have the same name.
    """
    from nodeward_cli.cluster.lookup import kind_of
    from nodeward_cli.commands.accept.annotations import accept_node
    from nodeward_cli.terminal.output import print_outcome

    kind, name = kind_and_name(name)
    if (kind or on_cluster(lambda cluster: kind_of(cluster, name))) == "pool":
        _accept_pool(name, yes, output)
        return
    gpus = on_cluster(lambda cluster: accept_node(cluster, name))
    text = f"node {name} is accepted with {gpus} GPUs, and its ports and links as they are"
    print_outcome(text, {"node": name, "gpus": gpus}, output)


def _accept_pool(name: str, yes: bool, output: str | None) -> None:
    from nodeward_cli.commands.accept.annotations import accept_pool
    from nodeward_cli.commands.accept.preview import evicted_by_accepting
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    evicted = on_cluster(lambda cluster: evicted_by_accepting(cluster, name))
    if evicted is None:
        click.echo("You may not read enough of the cluster to see which pods would go.", err=True)
    elif evicted:
        pods, nodes = [each.pod for each in evicted], sorted({each.node for each in evicted})
        click.echo(
            f"If their nodes keep failing, this evicts {count_of(len(pods), 'pod')} "
            f"({some_of(pods, 20)}) from {count_of(len(nodes), 'node')} ({some_of(nodes, 20)}).",
            err=True,
        )
    if evicted != []:
        confirm(f"Accept pool {name}?", yes=yes)
    generation = on_cluster(lambda cluster: accept_pool(cluster, name))
    text = (
        f"pool {name} is accepted at generation {generation}: pods can now be evicted from members "
        "that fail it. This covers the members of this moment, not nodes that join later"
    )
    print_outcome(text, {"pool": name, "generation": generation, "evicted": evicted}, output)
