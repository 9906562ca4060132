"""`nodeward retire`."""

from typing import TYPE_CHECKING

import click

from nodeward_api import names
from nodeward_api.errors import NodewardError
from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    duration,
    object_name,
    on_cluster,
    output_flag,
    reason_flag,
)
from nodeward_cli.terminal.questions import confirm, yes_flag

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster, Json
    from nodeward_operator.policy import Node


@click.command()
@click.argument("node", callback=object_name, shell_complete=node_names)
@reason_flag
@click.option(
    "--timeout",
    metavar="10m",
    callback=duration,
    help="Stop waiting after this; the drain goes on. Default: wait until the node is empty.",
)
@yes_flag
@output_flag
@cluster_flags
def retire(node: str, reason: str, timeout: int | None, yes: bool, output: str | None) -> int:
    """Empty a node for a technician, and say when it is safe to power off.

    Jobs finish first and disruption budgets hold. The retirement takes the place of a hold, and
    lasts until "nodeward release". You can interrupt the wait, and run this again. The exit status
    is 1 if the node is not empty yet.
    """
    from nodeward_cli.cluster.node_annotations import annotate_nodes
    from nodeward_cli.terminal.output import print_outcome

    found = on_cluster(lambda cluster: _read(cluster, node))
    record = found.known_record
    reason = reason or found.hold_reason or (record.retired if record.retired_by_hand else "")
    if found.held_until or reason != record.retired or not record.retired_by_hand:
        hold = " Its hold ends." if found.held_until else ""
        confirm(f"Node {node} is closed and emptied; jobs finish first.{hold} Go on?", yes=yes)
        ended = (names.HOLD_ANNOTATION, names.HOLD_REASON_ANNOTATION, names.RELEASE_ANNOTATION)
        patch = {**dict.fromkeys(ended), names.RETIRE_ANNOTATION: reason}
        on_cluster(lambda cluster: annotate_nodes(cluster, {node: patch}))
    safe, words = on_cluster(lambda cluster: _follow(cluster, node, timeout))
    data = {"node": node, "reason": reason, "safeToPowerOff": safe, "message": words}
    print_outcome(
        f"node {node} {'is retired' if safe else 'is not empty yet'}: {words}", data, output
    )
    return 0 if safe else FINDING


async def _read(cluster: "Cluster", name: str) -> "Node":
    from nodeward_cli.cluster.leader import FIND_THE_OPERATOR, read_leader
    from nodeward_cli.cluster.lookup import get_node
    from nodeward_operator.cache.parse import node_from_json

    node = node_from_json(await get_node(cluster, name))
    if not node.known_record.pools:
        raise NodewardError(f'node {name} is in no enforcing pool; use "kubectl drain {name}"')
    if node.known_record.is_being_replaced:
        raise NodewardError(f'node {name} is being replaced; see "nodeward explain {name}"')
    if (await read_leader(cluster)).running is False:
        raise NodewardError(f"no operator is running to empty node {name}; {FIND_THE_OPERATOR}")
    return node


async def _follow(cluster: "Cluster", name: str, timeout: int | None) -> tuple[bool, str]:
    """Returns whether the node is empty, and its last wait in words."""
    from nodeward_api.wait import WaitReason
    from nodeward_cli.cluster.lookup import no_such_node
    from nodeward_cli.cluster.waiting import GaveUpError, until_object
    from nodeward_cli.terminal.output import print_note
    from nodeward_operator.cache.parse import node_from_json
    from nodeward_operator.policy import wait_message

    words = "the operator has yet to take this up"

    def is_empty(body: "Json | None") -> bool:
        nonlocal words
        if body is None:
            raise no_such_node(name)
        node = node_from_json(body)
        if node.retirement is not None:
            return False
        if not node.known_record.retired_by_hand or (wait := node.known_record.wait) is None:
            raise NodewardError(f"someone has released node {name}; do not power it off")
        before, words = words, wait_message(wait, name)
        if words != before and wait.reason not in (WaitReason.EMPTIED, WaitReason.DECIDING):
            print_note(f"node {name}: {words}")
        return wait.reason is WaitReason.EMPTIED

    selector, seconds = f"metadata.name={name}", None if timeout is None else max(timeout, 2)
    try:
        await until_object(cluster, names.NODES_PATH, selector, is_empty, name, seconds=seconds)
    except GaveUpError:
        return False, words
    return True, words
