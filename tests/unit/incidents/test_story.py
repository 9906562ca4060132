from nodeward_api.checks import Check, Status
from nodeward_api.incident import MAX_TIMELINE, FaultyGpu, IncidentEnding, format_span
from nodeward_api.record import Attempt, BurnIn, Request
from nodeward_api.repair import BurnInState, RepairResult
from nodeward_api.status import Phase
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.incidents.story import tell
from nodeward_operator.incidents.update import Update
from nodeward_operator.policy import events
from tests.unit.incidents.samples import MIDNIGHT, at, incident

SPEC = incident("a", MIDNIGHT).spec
XID, LINES = Check("gpu.health", Status.FAIL, "FatalXid", "XID 79"), ("NVRM: Xid 79",)
REQUEST = Request("1", MIDNIGHT + 1)


def seen(second, phase=None, *news, **more):
    return Update(SPEC, at(MIDNIGHT + second), phase and Phase(phase), events=news, **more)


def burn_in(second, state="Running", **more):
    return BurnIn(BurnInState(state), "dcgm", MIDNIGHT + second, **more)


STORY = [
    seen(0, "Closed", events.Failed(XID), devices=(FaultyGpu("01"),), kernel_lines=LINES),
    seen(1, gpus_in_use=7),
    seen(2, gpus_in_use=5),
    seen(2, gpus_in_use=3),
    seen(3, gpus_in_use=0),
    seen(
        3,
        "Repairing",
        events.RemedyRequested("Reboot", REQUEST),
        devices=(FaultyGpu("01", "U", "S"),),
    ),
    seen(
        4,
        "Testing",
        events.RemedyEnded(REQUEST, Attempt("Reboot", RepairResult.FAILED)),
        events.BurnInStarted(burn_in(4)),
        devices=(FaultyGpu("01"),),
    ),
    seen(5, "Closed", events.BurnInEnded(burn_in(4), None)),
    seen(6, "Testing", events.BurnInStarted(burn_in(6))),
    seen(
        9,
        None,
        events.BurnInEnded(burn_in(6), burn_in(9, "Passed", score=97.0)),
        ending=IncidentEnding.REOPENED,
    ),
]


def test_repairs_and_burn_ins_get_their_last_result():
    status = tell(None, STORY).status
    assert [(each.id, each.result) for each in status.repairs] == [("1", "Failed")]
    assert [(each.result, each.score) for each in status.burn_ins] == [
        ("Withdrawn", None),
        ("Passed", 97.0),
    ]
    assert status.devices == (FaultyGpu("01", "U", "S"),)
    assert status.kernel_lines == LINES
    assert [(each.time, each.gpus) for each in status.gpus_in_use] == [
        (at(MIDNIGHT + second), gpus) for second, gpus in ((0, 7), (2, 3), (3, 0))
    ]


def test_telling_part_of_the_story_again_changes_nothing():
    for stored in range(1, len(STORY) + 1):
        for again in range(stored + 1):
            assert tell(tell(None, STORY[:stored]), STORY[again:]) == tell(None, STORY)


def test_attempt_whose_end_nobody_saw_has_no_made_up_result():
    second = seen(7, "Repairing", events.RemedyRequested("Reboot", Request("2", MIDNIGHT + 7)))
    told = tell(None, [STORY[5], second])
    assert [each.result for each in told.status.repairs] == ["Unknown", "Running"]
    assert [each.result for each in tell(told, STORY[-1:]).status.repairs] == ["Unknown"] * 2


def test_end_alone_makes_no_incident():
    assert tell(None, STORY[-1:]) is None


def test_long_timeline_keeps_its_beginning_and_its_end():
    waits = (Wait(WaitReason.TESTING, detail=str(n)) for n in range(1, 200))
    flapping = [seen(int(wait.detail), "Testing", events.Waiting(wait)) for wait in waits]
    timeline = tell(None, [STORY[0], *flapping]).status.timeline
    assert (len(timeline), timeline[1].reason) == (MAX_TIMELINE, "FatalXid")
    assert timeline[-1].message.endswith(" 199")


def test_spans_have_two_units_at_most():
    spans = [format_span(each) for each in (0, 45, 750, 3600, 3905, 3 * 86400 + 59)]
    assert spans == ["0s", "45s", "12m30s", "1h", "1h5m", "3d"]
