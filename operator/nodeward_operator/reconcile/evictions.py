"""A node's pods: reading them, and evicting them through the Eviction API."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.incident import EvictionRoute
from nodeward_api.names import PODS_PATH
from nodeward_operator.cache.claims import ClaimReader, claim_names
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.metrics.counters import POD_EVICTIONS
from nodeward_operator.policy.world import Pod
from nodeward_operator.work.backoff import Backoff

log = logging.getLogger(__name__)


async def pods_on(cluster: Cluster, node: str) -> tuple[Pod, ...]:
    """The node's pods that have not finished, each with the GPUs that its claims hold."""
    claims, pods = ClaimReader(cluster, node), []
    async for body in cluster.items(PODS_PATH, fieldSelector=f"spec.nodeName={node}"):
        if pod := pod_from_json(body):
            pods.append(await claims.with_gpus(pod, claim_names(body)))
    return tuple(pods)


@dataclass(slots=True)
class _BlockedPod:
    message: str = ""
    kept: bool = False  # the last attempt was an eviction that a budget or a webhook refused
    backoff: Backoff = field(default_factory=lambda: Backoff(5.0, 60.0))


class Evictions:
    """Evicts pods, with a back-off for each one whose eviction is refused."""

    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock = cluster, clock
        self._blocked: dict[str, dict[str, _BlockedPod]] = {}  # by node, then by the pod's uid

    def is_due(self, node: str, pod: Pod, *, past_deadline: bool) -> bool:
        blocked = self._blocked.get(node, {}).get(pod.uid)
        if blocked is None or (past_deadline and blocked.kept):
            return True
        return blocked.backoff.due <= self._clock.monotonic()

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

    async def remove(self, node: str, pod: Pod, *, past_deadline: bool) -> EvictionRoute | None:
        """Evicts the pod, or deletes it if that was refused and the deadline has passed.

        Returns how it went, if this call removed it. Only a busy API server raises. Any other
        failure is this pod's obstacle.
        """
        blocked = self._blocked.get(node, {}).get(pod.uid) or _BlockedPod()
        deleting, route = past_deadline and blocked.kept, None
        try:
            await (self._delete(pod) if deleting else self._evict(pod))
        except NodewardError as error:
            answer = error if isinstance(error, ApiError) else None
            if answer and answer.overloaded:
                raise
            if not (answer and answer.outdated):
                POD_EVICTIONS.labels("blocked").inc()
                verb = "deleted" if deleting else "evicted"
                blocked.message = f"pod {pod} cannot be {verb}: {error}"
                blocked.kept = not deleting and answer is not None and _keeps_the_pod(answer)
                wait = answer.retry_after if answer else 0.0
                blocked.backoff.fail(self._clock.monotonic(), at_least=wait)
                self._blocked.setdefault(node, {})[pod.uid] = blocked
                return None
        else:
            route = EvictionRoute.DEADLINE if deleting else EvictionRoute.DRAIN
        self._blocked.get(node, {}).pop(pod.uid, None)
        return route

    async def _evict(self, pod: Pod) -> None:
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": _only_this(pod),
        }
        await self._cluster.create(f"{_path(pod)}/eviction", eviction)
        POD_EVICTIONS.labels("evicted").inc()
        log.info("evicted pod %s", pod, extra={"fields": {"pod": str(pod)}})

    async def _delete(self, pod: Pod) -> None:
        await self._cluster.call("DELETE", _path(pod), _only_this(pod))
        POD_EVICTIONS.labels("deleted").inc()
        log.warning(
            "deleted pod %s, past onDrift.deadline", pod, extra={"fields": {"pod": str(pod)}}
        )


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"


def _only_this(pod: Pod) -> dict[str, object]:
    """Options that spare a StatefulSet's next pod, which has the same name on a healthy node."""
    return {"preconditions": {"uid": pod.uid}}


def _keeps_the_pod(error: ApiError) -> bool:
    """True for a budget's or a webhook's refusal. A pod under two budgets is answered with 500."""
    return error.status == 429 or error.from_webhook or "PodDisruptionBudget" in str(error)
