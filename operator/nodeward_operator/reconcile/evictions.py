"""Evicts or deletes a pod, and remembers a refusal for the policy."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import STRATEGIC_PATCH, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.incident import MAX_NOTE
from nodeward_api.units import format_time
from nodeward_operator.metrics.counters import POD_EVICTIONS
from nodeward_operator.policy.world import Pod, Refusal
from nodeward_operator.work.backoff import Backoff

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Refused:
    refusal: Refusal
    backoff: Backoff = field(default_factory=lambda: Backoff(5.0, 60.0))


class Evictions:
    """Only a busy API server raises. Any other failure is that pod's refusal, with a back-off."""

    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock = cluster, clock
        self._refused: dict[str, dict[str, _Refused]] = {}  # by node, then by the pod's uid

    def with_refusals(self, node: str, pods: Iterable[Pod]) -> tuple[Pod, ...]:
        refused = self._refused.get(node, {})
        return tuple(
            replace(pod, refusal=refused[pod.uid].refusal if pod.uid in refused else None)
            for pod in pods
        )

    def is_refused(self, node: str) -> bool:
        return bool(self._refused.get(node))

    def is_worth_a_try(self, node: str, pod: Pod) -> bool:
        refused = self._refused.get(node, {}).get(pod.uid)
        return refused is not None and refused.backoff.due <= self._clock.monotonic()

    def keep_only(self, node: str, pods: Iterable[Pod]) -> None:
        """Forgets the node's other pods."""
        refused = self._refused.pop(node, {})
        if kept := {pod.uid: refused[pod.uid] for pod in pods if pod.uid in refused}:
            self._refused[node] = kept

    async def evict(self, node: str, pod: Pod, *, dry_run: bool = False) -> bool:
        """Returns True if this call removed it. A dry run only learns if it is still refused."""
        options = _only_this(pod) | ({"dryRun": ["All"]} if dry_run else {})
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": options,
        }
        try:
            await self._cluster.create(f"{_path(pod)}/eviction", eviction)
        except NodewardError as error:
            self._note(node, pod, error, by_guard=_is_a_guards(error))
            return False
        self._refused.get(node, {}).pop(pod.uid, None)
        if not dry_run:
            POD_EVICTIONS.labels("evicted").inc()
            log.info("evicted pod %s", pod, extra={"fields": {"pod": str(pod)}})
        return not dry_run

    async def delete(self, node: str, pod: Pod) -> bool:
        """Marks it as disrupted first, as an eviction would, so that its Job is not charged."""
        condition = {
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "DeletionByNodeward",
            "message": "nodeward: its eviction was refused until onDrift.deadline",
            "lastTransitionTime": format_time(self._clock.now()),
        }
        patch = {"metadata": {"uid": pod.uid}, "status": {"conditions": [condition]}}
        try:
            path = _path(pod)
            await self._cluster.call("PATCH", f"{path}/status", patch, content_type=STRATEGIC_PATCH)
            await self._cluster.call("DELETE", path, _only_this(pod))
        except NodewardError as error:
            self._note(node, pod, error, by_guard=False)
            return False
        POD_EVICTIONS.labels("deleted").inc()
        fields = {"pod": str(pod)}
        log.warning("deleted pod %s, past onDrift.deadline", pod, extra={"fields": fields})
        return True

    def _note(self, node: str, pod: Pod, error: NodewardError, *, by_guard: bool) -> None:
        answer = error if isinstance(error, ApiError) else None
        if answer and answer.overloaded:
            raise error
        if answer and answer.outdated:
            return
        POD_EVICTIONS.labels("blocked").inc()
        refusal = Refusal(str(error)[:MAX_NOTE], by_guard)
        refused = self._refused.setdefault(node, {}).setdefault(pod.uid, _Refused(refusal))
        refused.refusal = refusal
        refused.backoff.fail(self._clock.monotonic(), at_least=answer.retry_after if answer else 0)


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"


def _only_this(pod: Pod) -> Json:
    """Options that spare a StatefulSet's next pod, which has the same name on a healthy node."""
    return {"preconditions": {"uid": pod.uid}}


def _is_a_guards(error: NodewardError) -> bool:
    """True for a budget's or a webhook's refusal. A pod under two budgets is answered with 500."""
    return isinstance(error, ApiError) and (
        error.status == 429 or error.from_webhook or "PodDisruptionBudget" in str(error)
    )
