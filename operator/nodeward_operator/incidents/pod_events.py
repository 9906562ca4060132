"""Tells a pod's owners that a fault harms it, or why it went, with Events in its namespace."""

import hashlib
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.incident import EVICTED_EVENT, HARMED_EVENT, EvictionRoute
from nodeward_api.names import EVENT_SOURCE, NAMESPACES_PATH
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.text import printable
from nodeward_api.units import format_time
from nodeward_operator.incidents.owners import Owners
from nodeward_operator.incidents.removals import PodRemoval
from nodeward_operator.incidents.turns import Turns
from nodeward_operator.policy.world import Owner, Pod

_BACKLOG = 20_000
_WORTH_TELLING = 3600.0  # by default, the API server keeps an Event no longer
_HOW = {
    EvictionRoute.NO_EXECUTE: "evicted pod {} with a NoExecute taint",
    EvictionRoute.DRAIN: "evicted pod {}",
    EvictionRoute.DEADLINE: "deleted pod {}, whose eviction was refused until onDrift.deadline",
}


class PodNews(NamedTuple):
    pod: Pod | PodRemoval
    reason: str
    message: str  # with {} for the pod, and for what it is part of
    cause: str
    time: float


def pod_event(news: PodNews, about: Owner, owner: Owner | None) -> Json:
    """The Event on the pod, or on its owner. Its name is the same whoever writes it."""
    pod = news.pod
    whole = pod.gang or (owner and f"{owner.kind}/{owner.name}")
    what = news.message.format(f"{pod.name} of {whole}" if whole else pod.name)
    digest = hashlib.sha256(f"{about.uid} {pod.uid} {news.reason}".encode()).hexdigest()[:16]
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
        "reason": news.reason,
        "message": printable(f"{what}, because {news.cause}")[:MAX_MESSAGE],
        "source": {"component": "nodeward"},
        "reportingComponent": EVENT_SOURCE,
        "firstTimestamp": format_time(news.time),
        "lastTimestamp": format_time(news.time),
        "count": 1,
    }


@dataclass
class PodEvents:
    cluster: Cluster
    turns: Turns
    owners: Owners
    _backlog: deque[PodNews] = field(default_factory=lambda: deque(maxlen=_BACKLOG))

    def removed(self, pod: PodRemoval, cause: str) -> None:
        message = f"nodeward {_HOW[pod.by]}"
        self._backlog.append(PodNews(pod, EVICTED_EVENT, message, cause, pod.time))
        self.turns.wake()

    def harmed(self, pod: Pod, cause: str) -> None:
        message = "pod {} is harmed, and may be evicted"
        self._backlog.append(PodNews(pod, HARMED_EVENT, message, cause, self.turns.clock.now()))
        self.turns.wake()

    async def run(self) -> None:
        while True:
            await self.turns.wait(lambda: self._backlog)
            news = self._backlog.popleft()
            fresh = self.turns.clock.now() < news.time + _WORTH_TELLING
            if fresh and not await self.turns.attempt(self._write(news)):
                self._backlog.append(news)

    async def _write(self, news: PodNews) -> None:
        pod = news.pod
        owner = await self.owners.workload(pod.namespace, pod.owner)
        for about in filter(None, (Owner("v1", "Pod", pod.name, pod.uid), owner)):
            await self._create(pod.namespace, pod_event(news, about, owner))

    async def _create(self, namespace: str, event: Json) -> None:
        try:
            async with self.turns.gate.writing():
                await self.cluster.create(f"{NAMESPACES_PATH}/{namespace}/events", event)
        except ApiError as error:
            if error.status == 403 and not error.lacks_a_right:
                return  # this namespace takes none: it is being deleted, or has a quota
            if error.status not in (404, 409):
                raise
