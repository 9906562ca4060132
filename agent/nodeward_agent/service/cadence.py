"""When a report is written."""

from dataclasses import dataclass, replace

from nodeward_api.checks import Check, Status
from nodeward_api.report import Report

HEARTBEAT = 300.0
PROBES_WHILE_FAILING = 3


@dataclass(frozen=True, slots=True)
class Written:
    report: Report
    probe: int  # how many probes had been made
    at: float


def is_due(last: Written | None, report: Report, *, probe: int, now: float) -> bool:
    """True if the report has changed, or is to be repeated.

    A failure is repeated often, because only a fresh report can make a node Drifted.
    """
    return (
        last is None
        or _news(report) != _news(last.report)
        or (report.failing and probe - last.probe >= PROBES_WHILE_FAILING)
        or now - last.at >= HEARTBEAT
    )


def with_failing_runs(report: Report, run: str) -> Report:
    """Names the probe behind each failure, as one probe can be written more than once."""
    checks = (
        _with_run(check, check.run or run) if check.status is Status.FAIL else check
        for check in report.checks
    )
    return replace(report, checks=tuple(checks))


def _with_run(check: Check, run: str) -> Check:
    findings = tuple(replace(finding, run=run) for finding in check.findings)
    return replace(check, run=run, findings=findings)


def _news(report: Report) -> Report:
    """The part of a report whose change is worth a write: a new run is, only if it fails."""
    checks = (
        check if check.status is Status.FAIL else replace(check, run="") for check in report.checks
    )
    return replace(report, checks=tuple(checks))
