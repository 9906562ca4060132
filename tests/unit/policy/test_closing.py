"""Rule 10: a failing node stays closed."""

from dataclasses import replace

import pytest

from nodeward_api.names import STATE_ANNOTATION
from nodeward_operator.policy.events import Reopened
from tests.support.builders import DRIFT, GPU_OPERATOR, NEW_DRIVER, STARTUP, UNREADY, gpu_pool, pool
from tests.unit.policy.model import DEDICATED, Model, busy_fleet

STARTING = {"startupTaints": [STARTUP["key"]]}
UNVERIFIED = "example.com/unverified:NoSchedule"


@pytest.mark.parametrize("delete_first", [False, True])
def test_rename_keeps_a_failing_node_and_a_short_one_closed_and_empties_them(delete_first):
    on_drift = {"maxConcurrent": 2, "haltAbove": 2}
    model, names = busy_fleet(2, **on_drift)
    model.fail("n0")
    model.report("n1", gpus=3)

    if delete_first:
        model.delete("gpu", proven=False)
    model.apply(gpu_pool("renamed", onDrift=on_drift))
    model.delete("gpu")

    assert model.in_state("Suspect", "renamed") == names
    for name in names:
        assert (model.labels(name), model.taints(name)) == (
            {"hardware": "gpu"},
            {DEDICATED, UNREADY},
        )
    model.wait(130)
    assert [model.running(name) for name in names] == [set(), set()]


def test_node_stays_closed_for_a_pool_in_preview_which_takes_over_once_enforced():
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.apply(gpu_pool("renamed", mode="Preview"))
    model.delete("gpu")
    model.wait(600)
    assert (model.taints("n0"), model.running("n0")) == ({UNREADY}, {"app"})

    model.apply(gpu_pool("renamed"))
    model.wait(130)
    assert DRIFT in model.taints("n0")


def test_node_with_a_dead_agent_stays_closed_through_a_rename():
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.kill_agent("n0")
    model.wait(1000)
    model.apply(gpu_pool("renamed"))
    model.delete("gpu")
    assert model.closed("n0")
    model.report("n0")
    model.wait(60)
    assert (model.state("n0", "renamed"), model.closed("n0")) == ("Ready", False)


def test_pool_that_refuses_a_node_for_its_own_reason_neither_evicts_nor_keeps_it_closed():
    model, _ = busy_fleet(1, action="Quarantine")
    model.apply(gpu_pool("strict", require=NEW_DRIVER, labels={"new": "driver"}))
    model.fail("n0")
    model.wait(600)
    assert model.running("n0") == {"app"}
    model.report("n0")
    model.wait(60)
    assert (model.state("n0", "strict"), model.closed("n0")) == ("Refused", False)


def test_node_reopens_with_its_last_pool_and_the_decision_says_so():
    model, _ = busy_fleet(2, haltAbove=2)
    model.apply(pool("team", labels={"team": "a"}))
    model.fail("n0")
    model.delete("gpu")
    assert (model.closed("n0"), model.events["n0"][-1]) == (False, Reopened(("gpu.driver",)))


def test_node_whose_record_is_deleted_stays_closed_until_it_passes():
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.wait(130)
    model.annotate("n0", STATE_ANNOTATION, None)
    assert (model.state("n0"), model.taints("n0")) == ("Refused", {DEDICATED, UNREADY})
    model.report("n0")
    assert model.taints("n0") == {DEDICATED}


def test_restored_node_is_frozen_until_it_reports():
    model, names = busy_fleet(2)
    model.report("n1", gpus=3)
    before = [(model.labels(name), model.taints(name)) for name in names]
    for name in names:
        model.restore_node(name)
    model.wait(3600)
    assert [(model.labels(name), model.taints(name)) for name in names] == before

    model.report("n0")
    model.report("n1", gpus=3)
    assert [model.closed(name) for name in names] == [False, True]


@pytest.mark.parametrize("cordoned", [False, True])
def test_failing_node_is_closed_again_however_often_someone_opens_it(cordoned):
    model, _ = busy_fleet(1)
    if cordoned:
        model.add_daemon_set("nvidia-driver", tolerations=GPU_OPERATOR)
    model.fail("n0")
    for _ in range(20):
        model.edit("n0", spec={"taints": [], "unschedulable": None})
        assert model.closed("n0")
    assert "keeps changing" in model.conditions()["Conflict"]
    model.wait(130)
    assert model.running("n0") == set()


@pytest.mark.parametrize(
    "lose",
    [
        lambda model: model.apply(gpu_pool(mode="Preview", **STARTING)),
        lambda model: model.apply(gpu_pool(fromTheFuture=1, **STARTING)),
        lambda model: model.delete("gpu", proven=False),
    ],
    ids=["preview", "unreadable", "absent"],
)
def test_startup_taint_stays_while_the_pool_that_refuses_is_not_in_force(lose):
    model = Model(gpu_pool(**STARTING), pool("team", labels={"team": "a"}, **STARTING))
    model.add_node("n", taints=[STARTUP], failing=["gpu.driver"])
    lose(model)
    assert UNVERIFIED in model.taints("n")
    assert model.status("n", "team").reason == "StartupTaint"


def test_startup_taint_stays_for_an_absent_pool_that_has_not_judged_the_node():
    model = Model(pool("team", labels={"team": "a"}, **STARTING))
    model.world = replace(model.world, held_startup_taints={STARTUP["key"]})
    model.add_node("n", taints=[STARTUP], silent=True)
    assert UNVERIFIED in model.taints("n")


def test_close_refused_closes_at_once_and_trades_the_startup_taint_later():
    model = Model(gpu_pool(closeRefused=True, **STARTING))
    model.add_node("n", taints=[STARTUP], failing=["gpu.driver"])
    model.wait(24 * 60)
    assert model.taints("n") == {UNVERIFIED, DEDICATED, UNREADY}
    model.wait(60)
    assert (model.state("n"), model.taints("n")) == ("Refused", {DEDICATED, UNREADY})

    model.report("n", unknown=["gpu.driver"])
    assert model.closed("n")
    model.report("n")
    assert model.taints("n") == {DEDICATED}
