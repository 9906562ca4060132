"""`nodeward release`."""

from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import (
    check_node_or_selector,
    cluster_flags,
    on_cluster,
    output_flag,
    selector_flag,
)

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_operator.policy import Node


@click.command()
@click.argument("node", required=False, shell_complete=node_names)
@selector_flag
@click.option("--now", is_flag=True, help="Skip the recovery wait of a node that passes.")
@output_flag
@cluster_flags
def release(node: str | None, selector: str | None, now: bool, output: str | None) -> None:
    """End a node's hold or retirement.

    It also cancels a repair that you asked for, which lets a stopped rollout go on, and runs a
    failed burn-in again. A node that still fails stays closed, and a cordon that you set stays.
    """
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    check_node_or_selector(node, selector)
    ended = on_cluster(lambda cluster: _release(cluster, node, selector, now=now))
    data = {"held": False, "ended": ended}
    if node:
        said = f"is released from {' and '.join(ended[node])}" if ended else "was not held"
        print_outcome(f"node {node} {said}", {"node": node, **data}, output)
        return
    if ended:
        text = f"{count_of(len(ended), 'node')} released: {some_of(list(ended), 20)}"
    else:
        text = f"no node that matches {selector} was held"
    print_outcome(text, {"nodes": list(ended), **data}, output)


async def _release(
    cluster: "Cluster", name: str | None, selector: str | None, *, now: bool
) -> dict[str, list[str]]:
    """Returns what ended, for each node on which anything did."""
    from nodeward_api import names
    from nodeward_cli.cluster.node_annotations import annotate_nodes, select_nodes

    removed = (names.HOLD_ANNOTATION, names.HOLD_REASON_ANNOTATION, names.REPAIR_ANNOTATION)
    patches: dict[str, dict[str, str | None]] = {}
    ended = {}
    for node in await select_nodes(cluster, [name] if name else [], selector):
        waits = _ended_by_the_operator(node, now=now)
        patches[node.name] = dict.fromkeys(removed)
        if waits:
            patches[node.name][names.RELEASE_ANNOTATION] = "now" if now else "true"
        if node.held_until > cluster.clock.now():
            waits.insert(0, "its hold")
        if waits:
            ended[node.name] = waits
    await annotate_nodes(cluster, patches)
    return ended


def _ended_by_the_operator(node: "Node", *, now: bool) -> list[str]:
    """What the release annotation would end. It also forgets past repairs, so it needs a cause."""
    from nodeward_api.record import NO_RECORD, Record

    record = node.record if isinstance(node.record, Record) else NO_RECORD
    repair, burn_in = record.repair, record.burn_in
    closed = any(each.state.troubled for each in record.pools.values())
    applies = {
        "retirement": record.retired,
        "its repair": node.repair_request or (repair and repair.manual),
        "its failed burn-in": burn_in and burn_in.state.failed,
        "its recovery wait, if it passes": now and closed,
    }
    return [what for what, so in applies.items() if so]
