"""When a report is written."""

from dataclasses import dataclass

from nodeward_api.report import Report

HEARTBEAT = 300.0
PROBES_WHILE_FAILING = 3


@dataclass(frozen=True, slots=True)
class Written:
    report: Report
    probe: int  # how many probes had been made
    at: float


def is_due(last: Written | None, report: Report, *, probe: int, now: float) -> bool:
    """A failure is repeated often because only a fresh report can make a node Drifted."""
    return (
        last is None
        or report != last.report
        or (report.failing and probe - last.probe >= PROBES_WHILE_FAILING)
        or now - last.at >= HEARTBEAT
    )
