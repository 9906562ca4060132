"""Sends a node's patch, and keeps the cache in step with the answer."""

from collections.abc import Mapping

from nodeward_api.cluster import MERGE_PATCH, Cluster, Json
from nodeward_api.names import NODES_PATH, STATE_ANNOTATION
from nodeward_operator.cache.cache import Cache
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.leader.gate import Gate
from nodeward_operator.metrics.counters import measured_patch
from nodeward_operator.policy.patch import NodePatch
from nodeward_operator.policy.world import Node
from nodeward_operator.reconcile.patch import node_patch


class NodeWriter:
    def __init__(self, cluster: Cluster, cache: Cache, gate: Gate) -> None:
        self._cluster, self._cache, self._gate = cluster, cache, gate

    async def write(self, node: Node, patch: NodePatch) -> Node:
        """Returns the node as the API server stored it. The caller holds a turn of the gate."""
        body = node_patch(node, patch)
        self._gate.check()
        with self._cache.node_informer.holding_events(node.name):
            with measured_patch():
                answer = await self._send(node, body, {})
            sent = _record_text(body)
            stored_as_sent = sent is not None and sent == _record_text(answer)
            written = node_from_json(answer, patch.record if stored_as_sent else None)
            self._cache.nodes.confirm(node.name, int(written.version), written)
        return written

    async def dry_run(self, node: Node, patch: NodePatch) -> None:
        """Raises what `write` would raise, and changes nothing."""
        self._gate.check()
        await self._send(node, node_patch(node, patch), {"dryRun": "All"})

    async def _send(self, node: Node, patch: Json, query: Mapping[str, str]) -> Json:
        return await self._cluster.call(
            "PATCH",
            f"{NODES_PATH}/{node.name}",
            patch,
            content_type=MERGE_PATCH,
            query=query,
            decode=self._cache.node_informer.decode,
        )


def _record_text(body: Json) -> object:
    return body["metadata"].get("annotations", {}).get(STATE_ANNOTATION)
