from nodeward_api.incident import GpuUse, IncidentEnding, IncidentPhase, PlannedReason
from nodeward_cli.cluster.history import Totals, totals, totals_by, totals_by_day
from tests.unit.incidents.samples import DAY, HOUR, MIDNIGHT, at, incident

SINCE, NOW = MIDNIGHT, MIDNIGHT + 2 * DAY + 12 * HOUR
FLEET = [
    incident("old", SINCE - DAY, 1),
    incident("a", SINCE - HOUR, 3, evicted=5),  # 2 of its hours are in the period
    incident("a", SINCE + 23 * HOUR, 2, evicted=1),  # across midnight
    incident("a", SINCE + 30 * HOUR, 1, reason="GpuLost", pools=("gpu", "team")),
    incident("b", SINCE + DAY, 10, reason=PlannedReason.REPAIR),
    incident("c", SINCE + DAY, 20, gpus=0, product="", ending=IncidentEnding.NODE_DELETED),
    incident("d", NOW - 4 * HOUR, gpus=4, product="T4", phase=IncidentPhase.RETIRED),
]

# A job keeps 7 of its 8 GPUs at work for two days, and the node reopens two hours later.
SPARED = incident(
    "a", SINCE, 50, gpus_in_use=(GpuUse(at(SINCE), 7), GpuUse(at(SINCE + 2 * DAY), 0))
)


def test_only_idle_gpus_are_lost():
    assert totals([SPARED], SINCE, NOW).gpu_hours == 48 + 8 * 2
    assert [day.gpu_hours for day in totals_by_day([SPARED], SINCE, NOW).values()] == [24, 24, 16]


def test_totals_count_only_the_period_and_only_real_repairs():
    assert totals(FLEET, SINCE, NOW) == Totals(
        incidents=6,
        faults=4,
        open=1,
        retired=1,
        nodes=4,
        evicted=1,
        gpu_hours=8 * (2 + 2 + 1) + 4 * 4,
        median_repair=2 * HOUR,
        longest_repair=3 * HOUR,
        planned=1,
        planned_gpu_hours=8 * 10,
    )


def test_no_incident_gives_no_time_to_repair():
    assert totals([], SINCE, NOW) == Totals(0, 0, 0, 0, 0, 0, 0.0, None, None)


def test_groups_come_worst_first():
    def faults(group):
        return [(name, each.faults) for name, each in totals_by(FLEET, group, SINCE, NOW).items()]

    assert faults("node") == [("a", 2), ("d", 1), ("c", 1), ("b", 0)]
    assert faults("reason") == [("FatalXid", 3), ("GpuLost", 1), (PlannedReason.REPAIR, 0)]
    assert faults("pool") == [("gpu", 4), ("team", 1)]
    assert faults("product") == [("H100", 2), ("T4", 1), ("", 1)]


def test_days_add_up_to_the_period():
    days = totals_by_day(FLEET, SINCE, NOW).values()
    assert [(day.faults, day.gpu_hours) for day in days] == [(1, 24), (2, 16), (1, 16)]
