"""Tells an evicted pod's owners why it went, with Events in their own namespace."""

import hashlib
from collections import deque
from dataclasses import dataclass, field

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.incident import EVICTED_EVENT, EvictionRoute
from nodeward_api.names import EVENT_SOURCE, NAMESPACES_PATH
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.text import printable
from nodeward_api.units import format_time
from nodeward_operator.incidents.owners import Owners
from nodeward_operator.incidents.removals import PodRemoval
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.policy.world import Owner

_BACKLOG = 20_000
_WORTH_TELLING = 3600.0  # by default, the API server keeps an Event no longer
_HOW = {
    EvictionRoute.NO_EXECUTE: "evicted pod {} with a NoExecute taint",
    EvictionRoute.DRAIN: "evicted pod {}",
    EvictionRoute.DEADLINE: "deleted pod {}, whose eviction was refused until onDrift.deadline",
}


def eviction_event(pod: PodRemoval, cause: str, owner: Owner | None = None) -> Json:
    """The Event on the pod, or on its owner. Its name is the same whoever writes it."""
    about = owner or Owner("v1", "Pod", pod.name, pod.uid)
    digest = hashlib.sha256(f"{about.uid} {pod.uid}".encode()).hexdigest()[:16]
    message = f"nodeward {_HOW[pod.by].format(pod.name)}, because {cause}"
    return {
        "metadata": {"name": f"{pod.name[:200].rstrip('.-')}.{digest}"},
        "involvedObject": {
            "apiVersion": about.api_version,
            "kind": about.kind,
            "namespace": pod.namespace,
            "name": about.name,
            "uid": about.uid,
        },
        "type": "Warning",
        "reason": EVICTED_EVENT,
        "message": printable(message)[:MAX_MESSAGE],
        "source": {"component": "nodeward"},
        "reportingComponent": EVENT_SOURCE,
        "firstTimestamp": format_time(pod.time),
        "lastTimestamp": format_time(pod.time),
        "count": 1,
    }


@dataclass
class PodEvents:
    cluster: Cluster
    turns: Turns
    owners: Owners
    _backlog: deque[tuple[PodRemoval, str]] = field(default_factory=lambda: deque(maxlen=_BACKLOG))

    def post(self, pod: PodRemoval, cause: str) -> None:
        self._backlog.append((pod, cause))
        self.turns.wake()

    async def run(self) -> None:
        while True:
            await self.turns.wait(lambda: self._backlog)
            pod, cause = self._backlog.popleft()
            fresh = self.turns.clock.now() < pod.time + _WORTH_TELLING
            if fresh and not await self.turns.attempt(self._write(pod, cause)):
                self._backlog.append((pod, cause))

    async def _write(self, pod: PodRemoval, cause: str) -> None:
        await self._create(pod.namespace, eviction_event(pod, cause))
        if owner := await self.owners.workload(pod.namespace, pod.owner):
            await self._create(pod.namespace, eviction_event(pod, cause, owner))

    async def _create(self, namespace: str, event: Json) -> None:
        try:
            async with self.turns.gate.writing():
                await self.cluster.create(f"{NAMESPACES_PATH}/{namespace}/events", event)
        except ApiError as error:
            if error.status == 403 and " cannot create " not in str(error):
                return  # this namespace takes none: it is being deleted, or has a quota
            if error.status not in (404, 409):
                raise
