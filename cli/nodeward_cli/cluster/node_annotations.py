"""Sets annotations on the nodes that a command names or selects."""

from collections.abc import Mapping, Sequence

from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH
from nodeward_cli.cluster.lookup import get_node
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.policy import Node

Annotations = Mapping[str, str | None]  # None removes one


async def select_nodes(cluster: Cluster, names: Sequence[str], selector: str | None) -> list[Node]:
    return list(map(node_from_json, await select_bodies(cluster, names, selector)))


async def select_bodies(cluster: Cluster, names: Sequence[str], selector: str | None) -> list[Json]:
    """The named nodes, or those that match the selector. It is an error if one is missing."""
    if selector is None:
        return [await get_node(cluster, name) for name in dict.fromkeys(names)]
    if bodies := [body async for body in cluster.items(NODES_PATH, labelSelector=selector)]:
        return bodies
    raise NodewardError(f'no node matches {selector}; see "kubectl get nodes --show-labels"')


async def annotate_nodes(cluster: Cluster, by_node: Mapping[str, Annotations]) -> None:
    """Patches one node after the other. An error says how far it got."""
    for done, (name, annotations) in enumerate(by_node.items()):
        try:
            patch = {"metadata": {"annotations": dict(annotations)}}
            await cluster.merge(f"{NODES_PATH}/{name}", patch)
        except NodewardError as error:
            if not done:
                raise
            progress = (
                f"{done} of {len(by_node)} nodes were changed, up to but not including {name}"
            )
            raise NodewardError(f"{error}; {progress}") from error
