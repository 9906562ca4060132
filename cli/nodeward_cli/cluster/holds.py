"""Sets, removes and reads the annotations that hold a node."""

from nodeward_api import names
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import HOLD_REASON_ANNOTATION as HOLD_REASON_ANNOTATION
from nodeward_cli.cluster.lookup import get_node
from nodeward_operator.cache.parse import node_from_json


async def set_hold(
    cluster: Cluster, node: str | None, selector: str | None, value: str | None, reason: str = ""
) -> dict[str, bool]:
    """Sets the hold annotation of one node, or of all that match; a `value` of None removes it.

    Returns each node's name, with whether it was held before.
    """
    if node is not None:
        bodies = [await get_node(cluster, node)]
    else:
        matching = cluster.items(names.NODES_PATH, labelSelector=selector or "")
        bodies = [body async for body in matching]
        if not bodies:
            raise NodewardError(
                f'no node matches {selector}; see "kubectl get nodes --show-labels"'
            )
    annotations = {names.HOLD_ANNOTATION: value, HOLD_REASON_ANNOTATION: reason or None}
    was_held: dict[str, bool] = {}
    for before in map(node_from_json, bodies):
        try:
            path = f"{names.NODES_PATH}/{before.name}"
            await cluster.merge(path, {"metadata": {"annotations": annotations}})
        except NodewardError as error:
            if not was_held:
                raise
            done = f"{len(was_held)} of {len(bodies)} nodes were changed before {before.name}"
            raise NodewardError(f"{error}; {done}, so run this again") from error
        was_held[before.name] = before.held_until > cluster.clock.now()
    return was_held


def hold_reason(node: Json) -> str:
    """The text that `hold --reason` stored on the node, if any."""
    return str(node["metadata"].get("annotations", {}).get(HOLD_REASON_ANNOTATION, ""))
