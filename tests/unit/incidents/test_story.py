from dataclasses import replace

from nodeward_operator.incidents.observation import Fault, Observation, Stage

from nodeward_api.incident import MAX_TIMELINE, FaultyGpu, IncidentEnding, format_span
from nodeward_api.record import BurnIn, Repair
from nodeward_api.repair import BurnInState, RepairPhase, RepairResult
from nodeward_operator.incidents.story import tell
from tests.unit.incidents.samples import MIDNIGHT, at, incident

SPEC = incident("a", MIDNIGHT).spec
XID = Fault("gpu.health", "FatalXid", "XID 79", ("NVRM: Xid 79",))


def seen(second, stage=None, **more):
    return Observation(SPEC, at(MIDNIGHT + second), stage, **more)


def burn_in(second, state, **more):
    return BurnIn(BurnInState(state), "dcgm", MIDNIGHT + second, **more)


def repair(name, phase, result=None):
    result = result and RepairResult(result)
    return Repair("gpu", RepairPhase(phase), MIDNIGHT, "boot", "Reboot", name, result=result)


STORY = [
    seen(0, Stage.CLOSED, faults=(XID,), devices=(FaultyGpu("01"),)),
    seen(1, Stage.REPAIRING, repair=repair("1", "Requested"), devices=(FaultyGpu("01", "U", "S"),)),
    seen(2, Stage.CLOSED, repair=repair("1", "Waiting", "Withdrawn"), devices=(FaultyGpu("01"),)),
    seen(3, Stage.CHECKING, repair=repair("1", "Checking", "Failed")),
    seen(4, Stage.TESTING, burn_in=burn_in(4, "Running")),
    seen(5, Stage.CLOSED, burn_in=burn_in(5, "Due")),
    seen(6, Stage.TESTING, burn_in=burn_in(6, "Running")),
    seen(9, ending=IncidentEnding.REOPENED, burn_in=burn_in(8, "Passed", score=97.0)),
]


def test_repairs_and_burn_ins_get_their_last_result():
    status = tell(None, STORY).status
    assert [(each.id, each.result) for each in status.repairs] == [("1", "Failed")]
    assert [(each.result, each.score) for each in status.burn_ins] == [
        ("Withdrawn", None),
        ("Passed", 97.0),
    ]
    assert status.devices == (FaultyGpu("01", "U", "S"),)
    assert status.kernel_lines == XID.kernel_lines


def test_telling_part_of_the_story_again_changes_nothing():
    for stored in range(1, len(STORY) + 1):
        for again in range(stored + 1):
            assert tell(tell(None, STORY[:stored]), STORY[again:]) == tell(None, STORY)


def test_attempt_whose_end_nobody_saw_has_no_made_up_result():
    told = tell(None, [STORY[1], seen(9, Stage.REPAIRING, repair=repair("2", "Requested"))])
    assert [each.result for each in told.status.repairs] == ["Unknown", "Running"]


def test_end_alone_makes_no_incident():
    assert tell(None, STORY[-1:]) is None


def test_long_timeline_keeps_its_beginning_and_its_end():
    flapping = [replace(seen(n, Stage.HELD), detail=str(n)) for n in range(1, 200)]
    timeline = tell(None, [STORY[0], *flapping]).status.timeline
    assert (len(timeline), timeline[1].reason) == (MAX_TIMELINE, "FatalXid")
    assert timeline[-1].message == "199"


def test_spans_have_two_units_at_most():
    spans = [format_span(each) for each in (0, 45, 750, 3600, 3905, 3 * 86400 + 59)]
    assert spans == ["0s", "45s", "12m30s", "1h", "1h5m", "3d"]
