"""Evicts or deletes a pod, and remembers the answer for the policy."""

import logging
from collections.abc import Sequence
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


_LISTED_WITHIN = 30.0  # the API server's cache shows a deletion by then


@dataclass(slots=True)
class _Answer:
    refusal: Refusal | None = None
    deadline: float | None = None  # it was removed
    backoff: Backoff = field(default_factory=lambda: Backoff(5.0, 60.0))


class Evictions:
    """Only a busy API server raises. Any other failure is that pod's refusal, with a back-off."""

    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock = cluster, clock
        self._answers: dict[str, dict[str, _Answer]] = {}  # by node, then by the pod's uid

    def with_answers(self, node: str, pods: Sequence[Pod]) -> tuple[Pod, ...]:
        """Takes all of a node's pods, from a list that may be older than the answers."""
        known = self._answers.pop(node, {})
        if kept := {p.uid: known[p.uid] for p in pods if p.uid in known and p.deadline is None}:
            self._answers[node] = kept
        return tuple(
            replace(pod, refusal=answer.refusal, deadline=answer.deadline)
            if (answer := kept.get(pod.uid))
            else pod
            for pod in pods
        )

    def is_refused(self, node: str) -> bool:
        return any(answer.refusal for answer in self._answers.get(node, {}).values())

    def is_worth_a_try(self, node: str, pod: Pod) -> bool:
        answer = self._answers.get(node, {}).get(pod.uid)
        return bool(answer and answer.refusal and answer.backoff.due <= self._clock.monotonic())

    def forget(self, node: str) -> None:
        self._answers.pop(node, None)

    async def evict(self, node: str, pod: Pod, *, dry_run: bool = False) -> bool:
        """Returns True if this call removed it. A dry run only learns if it is still refused."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.namespace, "name": pod.name},
            "deleteOptions": _only_this(pod),
        }
        query = {"dryRun": "All"} if dry_run else {}  # a webhook is told only of this form
        try:
            await self._cluster.call("POST", f"{_path(pod)}/eviction", eviction, query=query)
        except NodewardError as error:
            self._note(node, pod, error, by_guard=_is_a_guards(error))
            return False
        self._answer(node, pod).refusal = None
        if not dry_run:
            self._note_removal(node, pod)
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
        self._note_removal(node, pod)
        POD_EVICTIONS.labels("deleted").inc()
        fields = {"pod": str(pod)}
        log.warning("deleted pod %s, past onDrift.deadline", pod, extra={"fields": fields})
        return True

    def _answer(self, node: str, pod: Pod) -> _Answer:
        return self._answers.setdefault(node, {}).setdefault(pod.uid, _Answer())

    def _note_removal(self, node: str, pod: Pod) -> None:
        answer = self._answer(node, pod)
        answer.refusal, answer.deadline = None, self._clock.now() + _LISTED_WITHIN

    def _note(self, node: str, pod: Pod, error: NodewardError, *, by_guard: bool) -> None:
        said = error if isinstance(error, ApiError) else None
        if said and said.overloaded:
            raise error
        answer = self._answer(node, pod)
        if said and said.outdated:
            answer.refusal = None
            return
        POD_EVICTIONS.labels("blocked").inc()
        answer.refusal = Refusal(str(error)[:MAX_NOTE], by_guard)
        answer.backoff.fail(self._clock.monotonic(), at_least=said.retry_after if said else 0)


def _path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"


def _only_this(pod: Pod) -> Json:
    """Options that spare a StatefulSet's next pod, which has the same name on a healthy node."""
    return {"preconditions": {"uid": pod.uid}}


def _is_a_guards(error: NodewardError) -> bool:
    """True for a budget's or a webhook's refusal."""
    return isinstance(error, ApiError) and (
        error.status == 429 or error.from_webhook or error.from_budget
    )
