"""A repair by hand is a rollout: idle nodes first, jobs finish, and the budget holds."""

import pytest

from nodeward_api.names import (
    DO_NOT_EVICT_ANNOTATION,
    HOLD_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
)
from nodeward_api.repair import CANCEL, RepairOrder
from tests.support.builders import gpu_pod, gpu_pool, pool
from tests.unit.policy.model import Model
from tests.unit.policy.test_repair import fault, run

DAY = 86400


def fleet(size, jobs=(), **spec):
    model = Model(gpu_pool(**spec))
    model.add_nodes(size)
    for name in jobs:
        model.run_job(name, f"job-{len(model.pods[name])}")
    return model


def order(model, *names, text=None):
    """All are annotated before the operator looks."""
    for name in names or list(model.bodies):
        asked = text or str(RepairOrder("Reboot", model.node(name).boot_id, 7, "kernel 6.8"))
        model._write(name, {"metadata": {"annotations": {REPAIR_ANNOTATION: asked}}})
    model.settle()


def rebooted(model):
    return [name for name, _ in model.done]


def closed(model):
    return [name for name in model.bodies if model.closed(name)]


def progress(model):
    rollout = model.pool_status().rollout
    return rollout and (rollout.done, rollout.active, rollout.waiting, rollout.stopped)


def test_idle_nodes_go_first_and_one_node_is_closed_however_long_its_job_runs():
    model = fleet(5, jobs=["n0", "n0", "n1"])
    model.run_pod("n2", gpu_pod("service", gpus=1))
    order(model)
    run(model, 10)
    assert rebooted(model) == ["n3", "n4", "n2"]
    for _ in range(3):
        model.wait(DAY)
        model.restart_operator()
        assert (closed(model), model.running("n1")) == (["n1"], {"job-0"})
    assert progress(model) == (3, 1, 1, 0)
    assert "n1: it waits for pod default/job-0 to finish" in model.pool_status().rollout.message
    assert [each.node for each in model.pool_status().problems] == ["n1"]

    for name, job in (("n1", "job-0"), ("n0", "job-0"), ("n0", "job-1")):
        model.end_pod(name, job)
    run(model, 10)

    assert (rebooted(model)[3:], closed(model), progress(model)) == (["n1", "n0"], [], None)


def test_percentage_of_the_pool_is_closed_at_once_whatever_other_pools_there_are():
    busy = [f"n{n}" for n in range(10)]
    model = fleet(10, busy, repair={"maxConcurrent": "30%"})
    model.apply(pool("all", labels={"a": "b"}), gpu_pool("next", mode="Preview"))
    order(model)
    run(model, 5)
    assert len(closed(model)) == 3


def test_node_that_has_rebooted_since_the_request_is_not_rebooted_again():
    model = fleet(3, jobs=["n0", "n1", "n1", "n2", "n2"])
    order(model, "n0", "n1")
    run(model, 1)
    model.reboot("n1")
    model.report("n1")
    order(model, "n2", text="Reboot an-earlier-boot 7")
    run(model, 2)
    assert progress(model) == (2, 1, 0, 0)
    model.end_pod("n0", "job-0")
    run(model, 5)
    assert rebooted(model) == ["n0"]


@pytest.mark.parametrize(
    ("obstruct", "reason"),
    [
        (lambda m: m.annotate("n0", HOLD_ANNOTATION, "true"), "Held"),
        (lambda m: m.edit("n0", spec={"unschedulable": True}), "Cordoned"),
        (lambda m: m.kill_agent("n0"), "FreshReport"),
        (
            lambda m: m.label("n0", {"nvidia.com/gpu-driver-upgrade-state": "drain-required"}),
            "NeighbourAtWork",
        ),
        (
            lambda m: m.run_pod("n0", gpu_pod("p", annotations={DO_NOT_EVICT_ANNOTATION: "true"})),
            "DoNotEvict",
        ),
    ],
)
def test_node_that_cannot_begin_is_left_alone_and_holds_up_nobody(obstruct, reason):
    model = fleet(3)
    order(model)
    obstruct(model)
    run(model, 8)
    assert (rebooted(model), model.waits_for("n0")) == (["n1", "n2"], reason)
    assert model.pool_status().rollout.message.startswith("n0: ")


def test_node_that_was_cordoned_before_the_command_is_repaired():
    model = fleet(1)
    model.edit("n0", spec={"unschedulable": True})
    order(model)
    run(model, 3)
    assert (rebooted(model), model.node("n0").cordoned) == (["n0"], True)


def test_rollout_stops_when_nodes_come_back_worse():
    model = fleet(10, repair={"maxConcurrent": 2})
    model.cures = dict.fromkeys(model.bodies, (["Reboot"], {"failing": ["gpu.driver"]}))
    order(model)
    run(model, 60)
    assert (len(rebooted(model)), progress(model)) == (2, (0, 0, 8, 2))
    assert "has left it failing" in model.pool_status().rollout.message


@pytest.mark.parametrize("harm", ["GPUs", "Risk"])
def test_fault_of_a_node_in_line_does_not_wait_for_its_turn(harm):
    model = fleet(6, jobs=["n0"], repair={"remedies": ["Reboot"]})
    order(model, "n0")
    run(model, 1)
    order(model, "n1")
    model.cures["n1"] = ["Reboot"], {}
    model.report("n1", **fault("Reboot", harm=harm))
    run(model, 10)
    assert (rebooted(model), closed(model)) == (["n1"], ["n0"])


def test_cancel_reopens_a_draining_node_and_ends_no_hold():
    model = fleet(3, jobs=["n0", "n1"])
    model.annotate("n2", HOLD_ANNOTATION, "true")
    order(model)
    run(model, 1)
    order(model, text=CANCEL)
    run(model, 5)
    assert (rebooted(model), closed(model), progress(model)) == ([], ["n2"], None)
    assert model.running("n0") == model.running("n1") == {"job-0"}


def test_cancel_leaves_a_node_that_came_back_worse_to_a_release():
    model = fleet(6)
    model.cures["n0"] = ["Reboot"], {"failing": ["gpu.driver"]}
    order(model)
    run(model, 30)
    order(model, text=CANCEL)
    assert progress(model) == (0, 0, 0, 1)
    model.annotate("n0", RELEASE_ANNOTATION, "true")
    assert (progress(model), model.node("n0").record.planned) == (None, False)


@pytest.mark.parametrize("text", ["", " ", "Explode boot-1", "Reboot", f"Reboot x {'9' * 30}"])
def test_order_that_makes_no_sense_does_nothing(text):
    model = fleet(1)
    model.annotate("n0", REPAIR_ANNOTATION, text)
    run(model, 3)
    assert (rebooted(model), closed(model), model.node("n0").repair_request) == ([], [], None)
