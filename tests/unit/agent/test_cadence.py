"""When a report is written."""

from dataclasses import replace

import pytest

from nodeward_agent.service.cadence import Written, is_due, with_failing_runs
from nodeward_api import reasons
from nodeward_api.checks import worst
from nodeward_api.report import Report

WELL = Report(checks=(reasons.HEALTHY.verdict(""),))
BLIND = Report(checks=(reasons.DAEMON_SILENT.verdict(""),))
SICK = Report(checks=(reasons.FATAL_XID.verdict(""),))


def writes(reports):
    """The probes, ten seconds apart, after which the agent writes."""
    last, found = None, []
    for probe, report in enumerate(reports):
        if is_due(last, report, probe=probe, now=10 * probe):
            last = Written(report, probe, 10 * probe)
            found.append(probe)
    return found


@pytest.mark.parametrize("report", [WELL, BLIND])
def test_unchanged_report_is_written_every_five_minutes(report):
    assert writes([report] * 65) == [0, 30, 60]


def test_change_is_written_at_once_and_a_failure_every_third_probe():
    assert writes([WELL] * 2 + [SICK] * 8 + [WELL] * 8) == [0, 2, 5, 8, 10]


def rerun(report, run):
    return Report(checks=(replace(report.checks[0], run=str(run)),))


def test_new_run_of_a_cached_check_is_written_only_if_it_fails():
    assert writes([rerun(WELL, n) for n in range(5)]) == [0]
    assert writes([rerun(SICK, n // 2) for n in range(5)]) == [0, 2, 4]


def test_failure_is_written_with_its_own_run_or_else_the_probes():
    report = Report(checks=(*WELL.checks, *SICK.checks, *rerun(SICK, "own").checks))

    assert [check.run for check in with_failing_runs(report, "p").checks] == ["", "p", "own"]


def test_each_finding_is_written_with_its_checks_run():
    both = worst([reasons.FATAL_XID.verdict("a"), reasons.UNLICENSED.verdict("b")])

    [check] = with_failing_runs(Report(checks=(both,)), "p").checks

    assert [finding.run for finding in check.findings] == ["p", "p"]
