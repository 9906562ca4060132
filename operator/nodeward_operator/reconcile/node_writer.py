"""Sends a node's patch, and keeps the cache in step with the answer."""

from nodeward_api.cluster import MERGE_PATCH, ApiError, Cluster
from nodeward_api.names import NODES_PATH
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.leader.gate import Gate
from nodeward_operator.metrics.counters import measured_patch
from nodeward_operator.policy.decision import Marking
from nodeward_operator.policy.world import Node
from nodeward_operator.reconcile.patch import node_patch


class OutdatedError(Exception):
    """The cache was behind the API server, so the decision has to be made again."""


class NodeWriter:
    def __init__(self, cluster: Cluster, cache: Cache, gate: Gate) -> None:
        self._cluster, self._cache, self._gate = cluster, cache, gate

    async def write(self, node: Node, marking: Marking) -> Node:
        """Returns the node as the API server stored it. The caller holds a turn of the gate."""
        informer, patch = self._cache.node_informer, node_patch(node, marking)
        self._gate.check()
        with informer.holding_events(node.name):
            try:
                with measured_patch():
                    answer = await self._cluster.call(
                        "PATCH",
                        f"{NODES_PATH}/{node.name}",
                        patch,
                        content_type=MERGE_PATCH,
                        decode=informer.decode,
                    )
            except ApiError as error:
                if error.status in (404, 409) and not error.from_webhook:
                    raise OutdatedError from error
                raise
            written = node_from_json(answer)
            self._cache.nodes.confirm(node.name, int(written.version), written)
        return written
