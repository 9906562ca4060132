"""The replay, on a small made-up trace."""

import pytest

from tests.bench.replay.operators import AllKnowing, Nobody
from tests.bench.replay.report import SCENARIOS, play, plot, table
from tests.bench.replay.run import Replay
from tests.bench.replay.trace import DAY, START, read_faults
from tests.bench.replay.workload import HOUR, Stretch
from tests.bench.rolling_reboot import compare

ECC = ("Hardware Failure", "GPU", "GPU DBE(Double Bit ECC) > Threshold")
FAN = ("Hardware Failure", "Fan", "Redundancy Lost")
STRESS = ("Other Failure", "Stress Test Failure", "Unknown Error")
SOFTWARE = ("Software Failure", "Operating System", "Kernel Panic")


def faults_of(*faults):
    events = [
        {
            "node_id": node,
            "event_time": day,
            "event_type": f"fault_{edge}",
            "fault_type": dict(zip(("Level", "Class", "Desc"), kind, strict=True)),
        }
        for node, kind, *days in faults
        for edge, day in zip(("start", "end"), days, strict=True)
    ]
    return read_faults(sorted(events, key=lambda event: event["event_time"]), 1)


def test_scenarios_differ_as_their_settings_do():
    cards = [(f"card-{n}", ECC, 1 + 3 * n, 4 + 3 * n) for n in range(8)]
    faults = faults_of(*cards, ("a", FAN, 2, 6), ("b", STRESS, 2, 30), ("c", SOFTWARE, 1, 2))
    assert len(faults) == 10

    results = {name: play(name, faults, 20, 1) for name in SCENARIOS}

    nobody, at_once, defaults, tuned, least = results.values()
    assert nobody.after_its_probe > 0
    assert [each.after_its_probe for each in (at_once, defaults, tuned)] == [0, 0, 0]
    assert at_once.unharmed_ended > 0
    assert (defaults.unharmed_ended, tuned.unharmed_ended) == (0, 0)
    assert tuned.on_a_fault < defaults.on_a_fault < nobody.on_a_fault
    assert tuned.lost < defaults.lost < at_once.lost
    assert nobody.idle == 0 < least.idle < defaults.idle < at_once.idle
    assert table(results).count("\n") == 10
    assert "xychart" in plot(results)
    assert play("Defaults", faults, 20, 1) == defaults


def test_burst_shows_as_hours_halted_or_waiting_for_a_slot():
    def burst(size):
        return play("Evict at once", faults_of(*((n, ECC, 1, 2) for n in range(size))), 20, 1)

    assert (burst(4).halted, burst(4).slot > 0) == (0, True)
    assert burst(5).halted == pytest.approx(5 * 24, abs=1)


@pytest.mark.parametrize(
    ("kind", "operator", "lost", "idle"),
    [(ECC, Nobody, 8 * 72, 0), (ECC, AllKnowing, 8 * 48, 0), (FAN, AllKnowing, 0, 8 * 24)],
)
def test_hours_are_those_that_one_counts_by_hand(kind, operator, lost, idle):
    """A fault on days 1 to 3, under whole-node jobs on days 0 to 2 and 2 to 3."""
    replay = Replay(faults_of(("a", kind, 1, 3)), 1, 1)
    workload, starts = replay.workloads["n0"], [START, START + 2 * DAY]
    ends = [START + 48 * HOUR, START + 72 * HOUR]
    workload.stretches = [Stretch(str(a), a, b, False) for a, b in zip(starts, ends, strict=True)]
    workload._starts = starts

    figures = replay.play(operator)

    assert (figures.lost, figures.idle) == (lost, idle)


def test_rolling_reboot_loses_no_job_where_a_plain_drain_does():
    ours, plain, waiting = compare(30, 3, 1).values()
    assert (ours.jobs_lost, ours.most_closed, waiting.jobs_lost) == (0, 3, 0)
    assert plain.jobs_lost > 0
    assert plain.ended < ours.ended < waiting.ended
