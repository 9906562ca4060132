"""The Lease and the gate."""

import pytest

from nodeward_api.api_errors import ApiError, UnreachableError
from nodeward_api.names import CLOCK_SKEW_ANNOTATION, LEASE, LEASES_PATH, NODES_PATH
from nodeward_operator.leader.lease import DEADLINE, DURATION
from tests.support.builders import DRIFT, gpu_pool, pool


def test_standby_takes_over_only_after_the_leaders_term(rig):
    leader, standby = rig.start(), rig.start()
    rig.run(61)
    assert (leader.elector.leading, standby.elector.leading) == (True, False)

    rig.crash(leader)
    renewed = rig.server.sent("PUT", LEASES_PATH)[-1].at

    rig.until(lambda: standby.elector.leading)
    assert DURATION <= rig.now - renewed <= DURATION + 3


def test_leader_that_cannot_renew_stops_writing_and_says_why(rig):
    operator = rig.running("a")

    def cut_off(request):
        if request.path.startswith(LEASES_PATH):
            raise UnreachableError("no route")

    rig.server.intercept = cut_off
    rig.run(DEADLINE + 0.1)
    rig.apply(pool("team", labels={"team": "a"}))
    rig.run(20)

    assert "team" not in rig.node("a").labels
    assert "cannot use the Lease" in operator.health.trouble
    rig.server.intercept = lambda request: None
    rig.until(lambda: "team" in rig.node("a").labels)


def test_deleting_the_lease_never_makes_two_leaders(rig):
    operators = [rig.start(), rig.start()]
    rig.run(5)
    rig.server.remove(LEASES_PATH, LEASE)
    for _ in range(300):
        rig.run(0.1)
        assert sum(each.elector.leading for each in operators) <= 1
    assert any(each.elector.leading for each in operators)


@pytest.mark.parametrize("seconds", [1, 2, 3])
def test_slow_api_server_is_worked_with_in_one_unbroken_term(rig, seconds):
    rig.server.delay = lambda request: seconds
    operator = rig.running("a", after="30s")
    term = operator.elector.elected_at

    rig.break_node("a")

    rig.until(lambda: DRIFT in rig.taints("a"), within=90)
    assert operator.elector.elected_at == term


def test_writes_in_flight_are_bounded(rig):
    for number in range(12):
        rig.add_node(f"n{number}")
    rig.apply(gpu_pool())
    rig.server.delay = lambda request: 3 if request.method == "PATCH" else 0.002
    rig.start(max_writes=3)
    rig.run(2)
    assert len(rig.server.sent("PATCH", "/")) == 3


def test_busy_server_pauses_every_write_for_its_retry_after(rig):
    rig.running(*"abcdefghijkl")
    refusals = iter([ApiError(429, "too many requests", retry_after=7)])

    def busy_once(request):
        if request.path.startswith(NODES_PATH) and (error := next(refusals, None)):
            raise error

    rig.server.intercept, began = busy_once, rig.now
    rig.apply(pool("team", labels={"team": "a"}))

    rig.until(lambda: rig.status("team").get("ready") == 12)
    assert not [each for each in rig.node_patches(began) if began + 0.1 < each.at < began + 7]


@pytest.mark.parametrize(("ahead", "words"), [(35, "35 s ahead of"), (-1200, "1200 s behind")])
def test_wrong_clock_is_logged_once_and_shown_on_the_lease(rig, caplog, ahead, words):
    rig.clock.ahead = ahead
    rig.start()
    rig.run(30)
    assert caplog.text.count(words) == 1
    assert rig.lease()["metadata"]["annotations"] == {CLOCK_SKEW_ANNOTATION: str(ahead)}

    rig.clock.ahead = 0
    rig.until(lambda: not rig.lease()["metadata"]["annotations"])
