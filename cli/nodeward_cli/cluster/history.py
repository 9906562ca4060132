"""Sums over the incidents of a period. Times are seconds since the epoch.

A fault counts in the period in which it began, and its time to repair in the one in which its node
reopened. GPU-hours are those of a closed node's GPUs that no unharmed pod used.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from math import inf
from statistics import median

from nodeward_api.incident import Incident, IncidentEnding, IncidentPhase

_HOUR, _DAY = 3600, 86400

# The groups that an incident belongs to. One in two pools counts in both.
GROUPS: Mapping[str, Callable[[Incident], Iterable[str]]] = {
    "node": lambda incident: (incident.spec.node,),
    "reason": lambda incident: (incident.status.reason,),
    "pool": lambda incident: incident.status.pools or ("",),
    "product": lambda incident: (incident.spec.product,),
}


@dataclass(frozen=True, slots=True)
class Totals:
    incidents: int  # that kept a node closed at some time in the period
    faults: int  # those that began in it, without repairs that somebody asked for
    open: int
    retired: int
    nodes: int
    evicted: int  # pods
    gpu_hours: float
    median_repair: float | None  # seconds from closing to reopening; None if no node reopened
    longest_repair: float | None


def within(incidents: Iterable[Incident], since: float, now: float) -> list[Incident]:
    """The incidents that kept a node closed at some time in the period."""
    return [each for each in incidents if _start(each) <= now and _end(each) >= since]


def gpu_hours(incident: Incident, since: float, now: float) -> float:
    uses = incident.status.gpus_in_use
    starts = [_start(incident), *(use.time.timestamp() for use in uses)]
    idle = [incident.spec.gpus - in_use for in_use in (0, *(use.gpus for use in uses))]
    spans = zip(idle, starts, [*starts[1:], inf], strict=True)
    first, last = max(_start(incident), since), min(_end(incident), now)
    return sum(n * max(min(end, last) - max(start, first), 0) for n, start, end in spans) / _HOUR


def totals(incidents: Iterable[Incident], since: float, now: float) -> Totals:
    found = within(incidents, since, now)
    new = [each for each in found if _start(each) >= since]
    repairs = [
        _end(each) - _start(each)
        for each in found
        if each.is_fault and each.status.ending is IncidentEnding.REOPENED and _end(each) <= now
    ]
    return Totals(
        incidents=len(found),
        faults=sum(each.is_fault for each in new),
        open=sum(each.status.ended is None for each in found),
        retired=sum(each.status.phase is IncidentPhase.RETIRED for each in found),
        nodes=len({each.spec.node for each in found}),
        evicted=sum(each.status.evicted for each in new),
        gpu_hours=round(sum((gpu_hours(each, since, now) for each in found), 0.0), 2),
        median_repair=median(repairs) if repairs else None,
        longest_repair=max(repairs, default=None),
    )


def totals_by(
    incidents: Iterable[Incident], group: str, since: float, now: float
) -> dict[str, Totals]:
    """The totals of each node, reason, pool or product: most faults first, then most GPU-hours."""
    members = defaultdict[str, list[Incident]](list)
    for incident in within(incidents, since, now):
        for name in GROUPS[group](incident):
            members[name].append(incident)
    sums = {name: totals(each, since, now) for name, each in members.items()}
    worst_first = sorted(sums, key=lambda name: (-sums[name].faults, -sums[name].gpu_hours, name))
    return {name: sums[name] for name in worst_first}


def totals_by_day(incidents: Iterable[Incident], since: float, now: float) -> dict[date, Totals]:
    """The totals of every day of the period, in UTC, oldest first."""
    days: dict[int, list[Incident]] = {day: [] for day in _days(since, now)}
    for incident in within(incidents, since, now):
        for day in _days(max(_start(incident), since), min(_end(incident), now)):
            days[day].append(incident)
    return {
        datetime.fromtimestamp(day, UTC).date(): totals(
            found, max(day, since), min(day + _DAY - 0.001, now)
        )
        for day, found in days.items()
    }


def _days(first: float, last: float) -> Sequence[int]:
    """The midnight that begins each day from `first` to `last`."""
    return range(int(first // _DAY) * _DAY, int(last) + 1, _DAY)


def _start(incident: Incident) -> float:
    return incident.spec.started.timestamp()


def _end(incident: Incident) -> float:
    return incident.status.ended.timestamp() if incident.status.ended else inf
