"""`nodeward release`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from nodeward_api import names
from nodeward_api.errors import NodewardError
from nodeward_cli.completion import node_names
from nodeward_cli.selection import Selection, selection_flags
from nodeward_cli.terminal.options import cluster_flags, on_cluster, output_flag
from nodeward_cli.terminal.questions import can_ask, confirm, yes_flag

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_operator.policy import Node

_HOLD, _RETIREMENT, _REPAIR = "its hold", "retirement", "its repair"
_REMOVED = (
    names.HOLD_ANNOTATION,
    names.HOLD_REASON_ANNOTATION,
    names.REPAIR_ANNOTATION,
    names.RETIRE_ANNOTATION,
)


@click.command()
@click.argument("node", required=False, shell_complete=node_names)
@selection_flags
@click.option("--now", is_flag=True, help="Skip the recovery wait of a node that passes.")
@yes_flag
@output_flag
@cluster_flags
def release(
    node: str | None,
    selector: str | None,
    pool: str | None,
    now: bool,
    yes: bool,
    output: str | None,
) -> None:
    """End a node's hold or retirement.

    A retired node passes its pool's burn-in before it opens. It also ends a repair that you asked
    for, which lets a stopped rollout go on, and runs a failed burn-in again. A node that still
    fails stays closed, and a cordon that you set stays. To stop a rollout, use "repair --cancel".
    """
    from nodeward_cli.cluster.node_annotations import annotate_nodes, slots_last
    from nodeward_cli.cluster.selected import select_nodes
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    selection = Selection((node,) if node else (), selector, pool)

    async def read(cluster: "Cluster") -> "tuple[list[Node], float]":
        return await select_nodes(cluster, selection), cluster.clock.now()

    found, time = on_cluster(read)
    ended = {each.name: what for each in found if (what := _what_ends(each, time, now=now))}
    if not node:
        _ask_first([each for each in found if each.name in ended], ended, yes=yes)
    patches = {}
    for each in slots_last(found):
        by_the_operator = set(ended.get(each.name, ())) - {_HOLD}
        order = {names.RELEASE_ANNOTATION: "now" if now else "true"} if by_the_operator else {}
        if patch := dict.fromkeys(each.annotations.intersection(_REMOVED)) | order:
            patches[each.name] = patch
    on_cluster(lambda cluster: annotate_nodes(cluster, patches))

    data = {"held": False, "ended": ended}
    if node:
        said = f"is released from {' and '.join(ended[node])}" if ended else "was not held"
        if _RETIREMENT in ended.get(node, ()):
            said += ", and opens once it passes its checks, and its burn-in if its pool has one"
        print_outcome(f"node {node} {said}", {"node": node, **data}, output)
        return
    if ended:
        text = f"{count_of(len(ended), 'node')} released: {some_of(list(ended), 20)}"
    else:
        text = f"no node that matches {selector or pool} was held"
    print_outcome(text, {"nodes": list(ended), **data}, output)


def _what_ends(node: "Node", time: float, *, now: bool) -> list[str]:
    """The operator also forgets past repairs on a release, so it is told only with a cause."""
    record = node.known_record
    closed = any(each.state.troubled for each in record.pools.values())
    applies = {
        _HOLD: node.held_until > time,
        _RETIREMENT: record.retired or node.retirement is not None,
        _REPAIR: node.repair_request or record.in_rollout,
        "its failed burn-in": record.burn_in and record.burn_in.state.failed,
        "its recovery wait, if it passes": now and closed,
    }
    return [what for what, so in applies.items() if so]


def _ask_first(nodes: Sequence["Node"], ended: dict[str, list[str]], *, yes: bool) -> None:
    """Among many nodes, a hold or a retirement may be somebody else's."""
    from nodeward_cli.terminal.output import print_note

    notes = [
        f"node {node.name} would be released from {what}" + (f" ({why})" if why else "")
        for node in nodes
        for what, why in ((_HOLD, node.hold_reason), (_RETIREMENT, node.known_record.retired))
        if what in ended[node.name]
    ]
    if not notes or yes:
        return
    for note in notes:
        print_note(note)
    if any(_REPAIR in what for what in ended.values()) and not can_ask():
        raise NodewardError(
            'nothing was changed; to stop only the rollout, use "nodeward repair --cancel", '
            "and to end those too, add --yes"
        )
    confirm("End these?", yes=yes)
