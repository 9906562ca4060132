"""Finds out whether nodeward evicted a pod, and for which fault."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster
from nodeward_api.incident import EVICTED_EVENT, Incident, PlannedReason, read_incidents
from nodeward_api.names import NAMESPACES_PATH
from nodeward_api.units import format_time


@dataclass(frozen=True, slots=True)
class PastEviction:
    time: str
    message: str  # begins like "nodeward evicted pod NAME, because"


async def eviction_event(
    cluster: Cluster, namespace: str, names: Collection[str]
) -> PastEviction | None:
    """The latest Event about an eviction, on a pod or an owner with one of these names."""
    found = []
    with suppress(ApiError):  # the caller may not read Events
        path = f"{NAMESPACES_PATH}/{namespace}/events"
        async for event in cluster.items(path, fieldSelector=f"reason={EVICTED_EVENT}"):
            if event["involvedObject"].get("name") in names:
                time = event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
                found.append(PastEviction(time, event.get("message", "")))
    return max(found, key=lambda each: each.time, default=None)


async def eviction_of(cluster: Cluster, namespace: str, name: str) -> PastEviction | None:
    """The eviction of a pod that is gone. An incident remembers it after the Event has expired."""
    if event := await eviction_event(cluster, namespace, [name]):
        return event
    found = []
    with suppress(ApiError):
        async for incident in read_incidents(cluster):
            for pod in incident.status.pods:
                if (pod.namespace, pod.name) == (namespace, name):
                    message = f"nodeward evicted pod {name}, because {_cause(incident)}"
                    found.append(PastEviction(format_time(pod.time.timestamp()), message))
    return max(found, key=lambda each: each.time, default=None)


def _cause(incident: Incident) -> str:
    node, status = incident.spec.node, incident.status
    if status.reason == PlannedReason.RETIREMENT:
        return f"an administrator retired node {node}"
    if not status.check:
        return f"an administrator asked for a repair of node {node}"
    return f"{status.check} failed on node {node}: {status.message}"
