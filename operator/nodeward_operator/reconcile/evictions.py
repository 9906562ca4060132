"""A node's pods: reading them, and evicting them through the Eviction API."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from nodeward_api.clock import Clock
from nodeward_api.cluster import ApiError, Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.names import PODS_PATH
from nodeward_api.retry import is_overload
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.metrics.counters import POD_EVICTIONS
from nodeward_operator.policy.world import Pod
from nodeward_operator.work.backoff import Backoff

log = logging.getLogger(__name__)


async def pods_on(cluster: Cluster, node: str) -> tuple[Pod, ...]:
    bodies = cluster.items(PODS_PATH, fieldSelector=f"spec.nodeName={node}")
    return tuple([pod async for body in bodies if (pod := pod_from_json(body))])


@dataclass(slots=True)
class _BlockedPod:
    message: str = ""
    backoff: Backoff = field(default_factory=lambda: Backoff(5.0, 60.0))


class Evictions:
    """Evicts pods, with a back-off for each one whose eviction is refused."""

    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock = cluster, clock
        self._blocked: dict[str, dict[str, _BlockedPod]] = {}  # by node, then by the pod's uid

    def is_due(self, node: str, pod: Pod) -> bool:
        blocked = self._blocked.get(node, {}).get(pod.uid)
        return (blocked.backoff.due if blocked else -inf) <= self._clock.monotonic()

    def is_blocked(self, node: str) -> bool:
        return node in self._blocked

    def obstacle(self, node: str, pods: Iterable[Pod]) -> str:
        """Why the first of these pods that is blocked cannot be evicted. Empty if none is."""
        blocked = self._blocked.get(node, {})
        return next((blocked[pod.uid].message for pod in pods if pod.uid in blocked), "")

    def keep_only(self, node: str, pods: Iterable[Pod]) -> None:
        """Forgets the node's other pods."""
        blocked = self._blocked.pop(node, {})
        if kept := {pod.uid: blocked[pod.uid] for pod in pods if pod.uid in blocked}:
            self._blocked[node] = kept

    async def evict(self, node: str, pod: Pod) -> bool:
        """Returns whether the pod is on its way out. Only a busy API server raises."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": _only_this(pod),
        }
        try:
            await self._cluster.create(f"{_path(pod)}/eviction", eviction)
        except NodewardError as error:
            if is_overload(error):
                raise
            if not _is_gone(error):
                POD_EVICTIONS.labels("blocked").inc()
                blocked = self._blocked.setdefault(node, {}).setdefault(pod.uid, _BlockedPod())
                blocked.message = f"pod {pod} cannot be evicted: {error}"
                wait = error.retry_after if isinstance(error, ApiError) else 0.0
                blocked.backoff.fail(self._clock.monotonic(), at_least=wait)
                return False
        else:
            POD_EVICTIONS.labels("evicted").inc()
            log.info("evicted pod %s", pod, extra={"fields": {"pod": str(pod)}})
        self._blocked.get(node, {}).pop(pod.uid, None)
        return True

    async def delete(self, node: str, pod: Pod) -> None:
        """Deletes a pod whose eviction is refused, with its usual grace period."""
        try:
            await self._cluster.call("DELETE", _path(pod), _only_this(pod))
        except NodewardError as error:
            if is_overload(error):
                raise
            if not _is_gone(error):
                self._blocked[node][pod.uid].message = f"pod {pod} cannot be deleted: {error}"
                return
        else:
            POD_EVICTIONS.labels("deleted").inc()
            fields = {"pod": str(pod)}
            log.warning("deleted pod %s, past onDrift.deadline", pod, extra={"fields": fields})
        del self._blocked[node][pod.uid]


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"


def _only_this(pod: Pod) -> dict[str, object]:
    """Options that spare a StatefulSet's next pod, which has the same name on a healthy node."""
    return {"preconditions": {"uid": pod.uid}}


def _is_gone(error: NodewardError) -> bool:
    return isinstance(error, ApiError) and error.status in (404, 409) and not error.from_webhook
