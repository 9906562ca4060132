"""Sums over the incidents of a period. Times are seconds since the epoch, and `until` is outside.

A fault counts in the period in which it began, a pod in that in which it was evicted, and a time to
repair in that in which its node reopened. So periods add up.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from math import inf
from statistics import median

from msgspec.structs import replace

from nodeward_api.incident import EvictedPod, Incident, IncidentEnding, IncidentKind, IncidentPhase

_HOUR, _DAY = 3600, 86400
NAMESPACE = "namespace"

# The groups that an incident belongs to. One in two pools counts in both.
_GROUPS: Mapping[str, Callable[[Incident], Iterable[str]]] = {
    "node": lambda incident: (incident.spec.node,),
    "reason": lambda incident: (incident.status.reason,),
    "pool": lambda incident: incident.status.pools or ("",),
    "product": lambda incident: (incident.spec.product,),
}


@dataclass(frozen=True, slots=True)
class Totals:
    incidents: int  # of any kind, that kept a node closed at some time in the period
    faults: int  # that began in it
    open: int
    retired: int
    nodes: int
    evicted: int  # pods
    gpu_hours: float  # that faults left idle
    median_repair: float | None  # seconds from closing to reopening; None if no node reopened
    longest_repair: float | None
    jobs_lost: int = 0
    work_gpu_hours: float = 0.0  # that those jobs had run
    planned: int = 0
    planned_gpu_hours: float = 0.0
    holds: int = 0
    held_gpu_hours: float = 0.0


def within(incidents: Iterable[Incident], since: float, until: float) -> list[Incident]:
    """The incidents that kept a node closed at some time in the period."""
    return [each for each in incidents if _start(each) < until and _end(each) >= since]


def gpu_hours(incident: Incident, since: float, until: float) -> float:
    """Of the closed node's GPUs that no unharmed pod used."""
    uses = incident.status.gpus_in_use
    starts = [_start(incident), *(use.time.timestamp() for use in uses)]
    idle = [incident.spec.gpus - in_use for in_use in (0, *(use.gpus for use in uses))]
    spans = zip(idle, starts, [*starts[1:], inf], strict=True)
    first, last = max(_start(incident), since), min(_end(incident), until)
    return sum(n * max(min(end, last) - max(start, first), 0) for n, start, end in spans) / _HOUR


def totals(incidents: Iterable[Incident], since: float, until: float) -> Totals:
    found = within(incidents, since, until)
    new = [each for each in found if _start(each) >= since]
    pods = [pod for each in found for pod in _pods(each, since, until)]
    reopened = (each for each in found if each.status.ending is IncidentEnding.REOPENED)
    repairs = [
        _end(i) - _start(i) for i in reopened if i.kind is IncidentKind.FAULT and _end(i) < until
    ]

    def count(kind: IncidentKind) -> int:
        return sum(each.kind is kind for each in new)

    def hours(kind: IncidentKind) -> float:
        return round(sum((gpu_hours(i, since, until) for i in found if i.kind is kind), 0.0), 2)

    return Totals(
        incidents=len(found),
        faults=count(IncidentKind.FAULT),
        open=sum(_end(each) >= until for each in found),
        retired=sum(each.status.phase is IncidentPhase.RETIRED for each in found),
        nodes=len({each.spec.node for each in found}),
        evicted=len(pods) + sum(each.status.evicted - len(each.status.pods) for each in new),
        gpu_hours=hours(IncidentKind.FAULT),
        median_repair=median(repairs) if repairs else None,
        longest_repair=max(repairs, default=None),
        jobs_lost=sum(pod.lost_seconds > 0 for pod in pods),
        work_gpu_hours=round(sum(pod.gpus * pod.lost_seconds for pod in pods) / _HOUR, 2),
        planned=count(IncidentKind.PLANNED),
        planned_gpu_hours=hours(IncidentKind.PLANNED),
        holds=count(IncidentKind.HOLD),
        held_gpu_hours=hours(IncidentKind.HOLD),
    )


def totals_by(
    incidents: Iterable[Incident], group: str, since: float, until: float
) -> dict[str, Totals]:
    """The totals of each group: the most GPU-hours lost first, be they idle or a job's."""
    members = defaultdict[str, list[Incident]](list)
    for incident in within(incidents, since, until):
        if group == NAMESPACE:
            parts = _by_namespace(incident, since, until)
        else:
            parts = ((name, incident) for name in _GROUPS[group](incident))
        for name, part in parts:
            members[name].append(part)
    sums = {name: totals(each, since, until) for name, each in members.items()}

    def cost(name: str) -> tuple[float, int, int, str]:
        its = sums[name]
        return -its.gpu_hours - its.work_gpu_hours, -its.faults, -its.evicted, name

    return {name: sums[name] for name in sorted(sums, key=cost)}


def _by_namespace(incident: Incident, since: float, until: float) -> Iterator[tuple[str, Incident]]:
    """Each namespace's part has its own pods, and none of the idle GPUs."""
    spec = replace(incident.spec, gpus=0)
    for name in {pod.namespace for pod in _pods(incident, since, until)}:
        pods = tuple(pod for pod in incident.status.pods if pod.namespace == name)
        status = replace(incident.status, pods=pods, evicted=len(pods), gpus_in_use=())
        yield name, Incident(spec, status)


def totals_by_day(incidents: Iterable[Incident], since: float, until: float) -> dict[date, Totals]:
    """The totals of every day of the period, in UTC, oldest first."""
    days: dict[int, list[Incident]] = {day: [] for day in _days(since, until - 1)}
    for incident in within(incidents, since, until):
        for day in _days(max(_start(incident), since), min(_end(incident), until - 1)):
            days[day].append(incident)
    return {
        datetime.fromtimestamp(day, UTC).date(): totals(
            found, max(day, since), min(day + _DAY, until)
        )
        for day, found in days.items()
    }


def _days(first: float, last: float) -> range:
    """The midnight that begins each day from `first` to `last`."""
    return range(int(first // _DAY) * _DAY, int(last) + 1, _DAY)


def _pods(incident: Incident, since: float, until: float) -> Iterator[EvictedPod]:
    last = _end(incident)
    return (p for p in incident.status.pods if since <= min(p.time.timestamp(), last) < until)


def _start(incident: Incident) -> float:
    return incident.spec.started.timestamp()


def _end(incident: Incident) -> float:
    return incident.status.ended.timestamp() if incident.status.ended else inf
