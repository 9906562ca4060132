"""What has happened to a node: its incidents, its Events, and the states in its record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nodeward_api.incident import Incident
from nodeward_api.record import Record
from nodeward_api.status import State
from nodeward_api.units import format_time, parse_time

MOST_INCIDENTS = 10


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    time: str
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class IncidentSummary:
    name: str
    phase: str
    started: str
    ended: str | None
    reason: str
    message: str
    evicted: int
    timeline: tuple[HistoryEntry, ...]
    pods: tuple[str, ...]  # that were evicted
    serials: tuple[str, ...]  # of the machine, and of the GPUs at fault


def summaries(incidents: Sequence[Incident]) -> tuple[IncidentSummary, ...]:
    """The latest incidents, the oldest first."""
    latest = sorted(incidents, key=lambda each: each.spec.started)[-MOST_INCIDENTS:]
    return tuple(
        IncidentSummary(
            each.name,
            each.status.phase,
            format_time(each.spec.started.timestamp()),
            format_time(each.status.ended.timestamp()) if each.status.ended else None,
            each.status.reason,
            each.status.message,
            each.status.evicted,
            tuple(
                HistoryEntry(format_time(entry.time.timestamp()), entry.reason, entry.message)
                for entry in each.status.timeline
            ),
            tuple(f"{pod.namespace}/{pod.name}" for pod in each.status.pods),
            tuple(filter(None, (each.spec.serial, *(gpu.serial for gpu in each.status.devices)))),
        )
        for each in latest
    )


def history_of(
    record: Record, events: Sequence[HistoryEntry], incidents: Sequence[IncidentSummary]
) -> tuple[HistoryEntry, ...]:
    """One list in the order of time. A step of an incident gives way to an Event like it."""

    def has_an_event(step: HistoryEntry) -> bool:
        near = (e for e in events if e.time and abs(parse_time(e.time) - parse_time(step.time)) < 5)
        return any(step.reason == each.reason for each in near)

    steps = [step for each in incidents for step in each.timeline if not has_an_event(step)]
    entries = (*_from_record(record, events), *steps, *events)
    return tuple(sorted(entries, key=lambda each: each.time))


def _from_record(record: Record, events: Sequence[HistoryEntry]) -> Iterator[HistoryEntry]:
    for pool, entry in record.pools.items():
        if entry.state is State.READY or not any(e.reason == entry.state for e in events):
            message = f"pool {pool}: became {entry.state}"
            yield HistoryEntry(format_time(entry.since), entry.state, message)
