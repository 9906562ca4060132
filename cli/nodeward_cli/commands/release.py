"""`nodeward release`."""

import click

from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import (
    check_node_or_selector,
    cluster_flags,
    on_cluster,
    output_flag,
    selector_flag,
)


@click.command()
@click.argument("node", required=False, shell_complete=node_names)
@selector_flag
@output_flag
@cluster_flags
def release(node: str | None, selector: str | None, output: str | None) -> None:
    """End a node's hold. A cordon that you set stays."""
    from nodeward_cli.cluster.holds import set_hold
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    check_node_or_selector(node, selector)
    was_held = on_cluster(lambda cluster: set_hold(cluster, node, selector, None))
    if node:
        text = f"node {node} {'is released' if was_held[node] else 'was not held'}"
        print_outcome(text, {"node": node, "held": False}, output)
        return
    released = [name for name, held in was_held.items() if held]
    if released:
        text = f"{count_of(len(released), 'node')} released: {some_of(released, 20)}"
    else:
        text = f"no node that matches {selector} was held"
    print_outcome(text, {"nodes": released, "held": False}, output)
