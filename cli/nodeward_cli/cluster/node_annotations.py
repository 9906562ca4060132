"""Sets annotations on nodes."""

from collections.abc import Iterable, Mapping

from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH
from nodeward_operator.policy import Node

Annotations = Mapping[str, str | None]  # None removes one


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


def slots_last(nodes: Iterable[Node]) -> list[Node]:
    """The order in which to cancel: a slot freed early would start the next node's drain."""
    return sorted(nodes, key=lambda node: node.known_record.has_slot)
