"""Tells a node's agent that the Node's record has a repair request for it."""

import logging

from nodeward_api.cluster import Cluster
from nodeward_api.names import REPORTS_PATH, REQUEST_ANNOTATION

log = logging.getLogger(__name__)


class Doorbell:
    """Annotates the report, which the agent watches anyway. The request itself is on the Node."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._rung: dict[str, str] = {}  # the last request of each node

    def has_rung(self, node: str, request: str) -> bool:
        return self._rung.get(node) == request

    async def ring(self, node: str, request: str) -> None:
        patch = {"metadata": {"annotations": {REQUEST_ANNOTATION: request}}}
        await self._cluster.merge(f"{REPORTS_PATH}/{node}", patch)
        self._rung[node] = request
        fields = {"node": node, "request": request}
        log.info("node %s: asked its agent for repair %s", node, request, extra={"fields": fields})

    def forget(self, node: str) -> None:
        self._rung.pop(node, None)
