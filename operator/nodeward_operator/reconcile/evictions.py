"""A node's pods: reading them, and evicting them through the Eviction API."""

import logging

from nodeward_api.cluster import ApiError, Cluster
from nodeward_api.names import PODS_PATH
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.leader.gate import Gate
from nodeward_operator.metrics.counters import POD_EVICTIONS
from nodeward_operator.policy.world import Pod

log = logging.getLogger(__name__)


async def pods_on(cluster: Cluster, node: str) -> tuple[Pod, ...]:
    bodies = cluster.items(PODS_PATH, fieldSelector=f"spec.nodeName={node}")
    return tuple([pod async for body in bodies if (pod := pod_from_json(body))])


async def evict(cluster: Cluster, gate: Gate, pod: Pod) -> str:
    """What stands in the way, or nothing."""
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": pod.namespace, "name": pod.name},
        # A StatefulSet's next pod has the same name, on a healthy node.
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    async with gate.writing():
        try:
            await cluster.create(
                f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/eviction", eviction
            )
        except ApiError as error:
            if error.status in (404, 409):
                return ""
            if error.status == 429 and "disruption budget" not in str(error):
                raise
            POD_EVICTIONS.labels("blocked").inc()
            return f"pod {pod} cannot be evicted: {error}"
    POD_EVICTIONS.labels("evicted").inc()
    log.info("evicted pod %s", pod, extra={"fields": {"pod": str(pod)}})
    return ""
