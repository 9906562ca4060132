"""`nodeward hold`, `release` and `accept`. Each only sets or removes one annotation."""

import time

import click

from nodeward_cli.completion import node_names, node_or_pool_names
from nodeward_cli.terminal.options import (
    cluster_flags,
    duration,
    object_name,
    on_cluster,
    output_flag,
)


def _say(text: str, data: dict[str, object], output: str | None) -> None:
    from nodeward_cli.terminal.output import print_data

    if output:
        print_data(data, output)
    else:
        click.echo(text)


@click.command()
@click.argument("node", callback=object_name, shell_complete=node_names)
@click.option("--for", "seconds", metavar="2h", callback=duration, help="End the hold after this.")
@output_flag
@cluster_flags
def hold(node: str, seconds: int | None, output: str | None) -> None:
    """Close a node to new pods, and let nothing be evicted from it."""
    from nodeward_api.units import format_time
    from nodeward_cli.cluster.annotations import set_hold

    until = None if seconds is None else format_time(time.time() + seconds)
    on_cluster(lambda cluster: set_hold(cluster, node, until or "true"))
    end = until or f'"nodeward release {node}"'
    _say(f"node {node} is held until {end}", {"node": node, "held": True, "until": until}, output)


@click.command()
@click.argument("node", callback=object_name, shell_complete=node_names)
@output_flag
@cluster_flags
def release(node: str, output: str | None) -> None:
    """End a node's hold. A cordon stays."""
    from nodeward_cli.cluster.annotations import set_hold

    was_held = on_cluster(lambda cluster: set_hold(cluster, node, None))
    text = f"node {node} {'is released' if was_held else 'was not held'}"
    _say(text, {"node": node, "held": False}, output)


@click.command()
@click.argument("name", metavar="NODE|POOL", shell_complete=node_or_pool_names)
@output_flag
@cluster_flags
def accept(name: str, output: str | None) -> None:
    """Accept a node's lower GPU count, or a pool's current spec.

    Accepting a pool lets the nodes drift that fail a spec which they never passed. Write node/NAME
    or pool/NAME where both have the same name.
    """
    from nodeward_cli.cluster.annotations import accept_named

    kind, _, name = name.rpartition("/")
    if kind not in ("", "node", "pool"):
        raise click.BadParameter(f"{kind!r} is not a kind; write node/NAME or pool/NAME")
    object_name(None, None, name)
    kind, value = on_cluster(lambda cluster: accept_named(cluster, kind, name))
    if kind == "node":
        _say(f"node {name} is accepted with {value} GPUs", {"node": name, "gpus": value}, output)
    else:
        text = f"pool {name} is accepted at generation {value}; nodes that fail it can now drift"
        _say(text, {"pool": name, "generation": value}, output)
