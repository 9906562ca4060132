"""One row for each incident, oldest first, and the sums below them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from nodeward_api.incident import Incident, IncidentEnding, format_span
from nodeward_api.units import format_time
from nodeward_cli.cluster.history import Totals, gpu_hours, totals, totals_by
from nodeward_cli.terminal.output import (
    count_of,
    print_data,
    print_heading,
    print_line,
    print_table,
    some_of,
)
from nodeward_cli.terminal.spreadsheet import Cell, print_csv

_TABLE = ("CLUSTER", "STARTED", "NODE", "PHASE", "REASON", "GPU", "EVICTED", "LASTED", "REPAIRS")
_OFFENDERS_SHOWN = 5
_ENDINGS = {
    IncidentEnding.NODE_DELETED: "deleted",
    IncidentEnding.LEFT_POOL: "left its pool",
    IncidentEnding.REPLACED: "replaced",
}


@dataclass(frozen=True, slots=True)
class Period:
    incidents: Sequence[Incident]
    since: float
    until: float
    node: str  # empty for the whole fleet
    cluster: str = ""
    preview: bool = False  # these are what pools in Preview would have done
    previews: int = 0  # how many of those are left out

    @property
    def totals(self) -> Totals:
        return totals(self.incidents, self.since, self.until)

    def summary(self) -> dict[str, object]:
        """What JSON and YAML begin with."""
        since, until = format_time(self.since), format_time(self.until)
        return {"cluster": self.cluster, "since": since, "until": until, "totals": self.totals}


def print_incidents(period: Period, output: str | None) -> None:
    found = sorted(period.incidents, key=lambda each: (each.spec.started, each.spec.node))
    if output == "csv":
        print_csv(_CSV, (_csv_row(each, period) for each in found))
    elif output:
        print_data({**period.summary(), "incidents": [_data(i, period) for i in found]}, output)
    else:
        if found:
            print_table(_TABLE, ((period.cluster, *_row(each, period.until)) for each in found))
        if found and period.node:
            _print_story(found[-1])
        print_sums(period)


def print_sums(period: Period) -> None:
    sums, span = period.totals, f"from {format_time(period.since)} to {format_time(period.until)}"
    if sums.incidents:
        counts = f"{count_of(sums.incidents, 'incident')} on {count_of(sums.nodes, 'node')} {span}"
        print_heading(
            f"Had the pools in Preview been enforced: {counts}" if period.preview else counts
        )
        print_table((), _sums(period, sums), "  ")
    else:
        where = f"on node {period.node} " if period.node else ""
        print_line(f"No incident {'in Preview ' if period.preview else ''}{where}{span}.")
    if period.previews:
        print_line(f"Pools in Preview would have had {period.previews:,}; --preview shows those.")


def _sums(period: Period, sums: Totals) -> Iterator[tuple[str, str]]:
    yield "Faults", f"{sums.faults:,}, with {sums.gpu_hours:,.1f} GPU-hours idle"
    if sums.planned or sums.planned_gpu_hours:
        yield "Planned work", f"{sums.planned:,}, with {sums.planned_gpu_hours:,.1f} GPU-hours idle"
    if sums.holds or sums.held_gpu_hours:
        yield "Holds", f"{sums.holds:,}, with {sums.held_gpu_hours:,.1f} GPU-hours idle"
    yield "Pods evicted", f"{sums.evicted:,}"
    yield "Jobs lost", f"{sums.jobs_lost:,}, with {sums.work_gpu_hours:,.1f} GPU-hours of work"
    yield "Still closed", count_of(sums.open, "node")
    yield "Retired", count_of(sums.retired, "node")
    if sums.median_repair is not None and sums.longest_repair is not None:
        times = format_span(sums.median_repair), format_span(sums.longest_repair)
        yield "Time to repair", "median {}, longest {}".format(*times)
    by_node = {} if period.node else totals_by(period.incidents, "node", period.since, period.until)
    repeats = sorted((-each.faults, name) for name, each in by_node.items() if each.faults > 1)
    if repeats:
        yield (
            "Repeat offenders",
            some_of([f"{name} ({-n})" for n, name in repeats], _OFFENDERS_SHOWN),
        )


def _print_story(incident: Incident) -> None:
    status = incident.status
    rows = [
        (format_time(entry.time.timestamp()), entry.reason, entry.message)
        for entry in status.timeline
    ]
    print_heading(f"The latest, {incident.name}")
    print_table((), rows, "  ")
    for gpu in status.devices:
        known = (gpu.address, gpu.product, gpu.uuid, gpu.serial and f"serial {gpu.serial}")
        print_line(f"GPU {', '.join(filter(None, known))}", "  ")
    for line in status.kernel_lines:
        print_line(f"kernel: {line}", "  ")
    for title, words in (
        ("reason given", [status.note] if status.note else ()),
        ("serials before", status.serials_before),
        ("serials after", status.serials_after),
        ("repairs", incident.outcomes),
    ):
        if words:
            print_line(f"{title}: {', '.join(words)}", "  ")
    for pod in status.pods:
        lost = (
            f", a job that had run for {format_span(pod.lost_seconds)}" if pod.lost_seconds else ""
        )
        verb = "would have evicted" if incident.spec.preview else "evicted"
        print_line(f"{verb} {pod.namespace}/{pod.name}{lost}", "  ")


def _row(incident: Incident, now: float) -> Sequence[object]:
    status, started = incident.status, incident.spec.started.timestamp()
    gpus = [gpu.address or gpu.uuid for gpu in status.devices]
    ending = _ENDINGS.get(status.ending) if status.ending else None
    return (
        format_time(started),
        incident.spec.node,
        f"{status.phase} ({ending})" if ending else status.phase,
        status.reason or "-",
        f"{len(gpus)} GPUs" if len(gpus) > 1 else "".join(gpus) or "-",
        status.evicted,
        format_span(_seconds(incident, now)) + ("" if status.ended else " so far"),
        _repairs(incident) or "-",
    )


def _seconds(incident: Incident, now: float) -> int:
    ended = incident.status.ended
    return int((ended.timestamp() if ended else now) - incident.spec.started.timestamp())


def _repairs(incident: Incident) -> str:
    return ", ".join(incident.outcomes)


def _data(incident: Incident, period: Period) -> dict[str, object]:
    return {
        "name": incident.name,
        "cluster": period.cluster,
        "kind": incident.kind,
        "gpuHours": round(gpu_hours(incident, period.since, period.until), 2),
        "workGpuHours": totals([incident], period.since, period.until).work_gpu_hours,
        "outcomes": incident.outcomes,
        **msgspec.to_builtins(incident),
    }


_CSV = (
    *("name", "node", "providerID", "pools", "product", "started", "ended", "phase", "ending"),
    *("check", "reason", "gpuAddresses", "gpuUUIDs", "gpuSerials", "evicted", "repairs"),
    *("seconds", "gpuHours", "message", "kind", "note", "jobsLost", "workGpuHours", "cluster"),
)


def _csv_row(incident: Incident, period: Period) -> Sequence[Cell]:
    spec, status = incident.spec, incident.status
    sums = totals([incident], period.since, period.until)
    return (
        incident.name,
        spec.node,
        spec.provider_id,
        " ".join(status.pools),
        spec.product,
        spec.started,
        status.ended,
        status.phase,
        status.ending,
        status.check,
        status.reason,
        " ".join(gpu.address for gpu in status.devices if gpu.address),
        " ".join(gpu.uuid for gpu in status.devices if gpu.uuid),
        " ".join(gpu.serial for gpu in status.devices if gpu.serial),
        status.evicted,
        _repairs(incident),
        _seconds(incident, period.until),
        round(gpu_hours(incident, period.since, period.until), 2),
        status.message,
        incident.kind,
        status.note,
        sums.jobs_lost,
        sums.work_gpu_hours,
        period.cluster,
    )
