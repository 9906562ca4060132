"""A node is tested while it is closed: before it is first admitted, and after each repair."""

import pytest

from nodeward_api.names import RELEASE_ANNOTATION
from tests.support.builders import STARTUP, gpu_pool, pool
from tests.unit.policy.model import Model, busy_fleet
from tests.unit.policy.test_repair import ALL, fault, remedies, run

BURN_IN = {"burnIn": {"template": "dcgm"}}


def joined(**spec):
    model = Model(gpu_pool(**BURN_IN | spec), pool("team", labels={"team": "a"}))
    model.add_node("n", silent=True)
    model.report("n")
    return model


def test_new_node_is_closed_until_its_test_passes():
    model = joined()
    assert (model.state("n"), model.closed("n"), "hardware" in model.labels("n")) == (
        "Pending",
        True,
        False,
    )
    model.finish_task("n", "SUCCEEDED")
    assert (model.state("n"), model.closed("n"), model.tasks) == ("Ready", False, {})
    model.reboot("n")
    model.report("n")
    assert (model.closed("n"), model.tasks) == (False, {})


def test_node_that_is_born_with_the_labels_is_tested_behind_its_startup_taint():
    model = Model(gpu_pool(startupTaints=[STARTUP["key"]], **BURN_IN))
    model.add_node("n", labels={"hardware": "gpu"}, taints=[STARTUP])
    assert "n" in model.tasks


@pytest.mark.parametrize("name", ["gpu", "renamed"])
def test_adding_burn_in_disturbs_no_node_in_service(name):
    model, _ = busy_fleet(1)
    model.apply(gpu_pool(name, **BURN_IN))
    assert (model.state("n0", name), model.closed("n0"), model.tasks) == ("Ready", False, {})


@pytest.mark.parametrize(
    "again",
    [
        lambda model: (model.reboot("n"), model.report("n")),
        lambda model: model.annotate("n", RELEASE_ANNOTATION, "true"),
    ],
    ids=["reboot", "release"],
)
def test_failed_test_refuses_the_node_for_this_boot(again):
    model = joined()
    model.finish_task("n", "FAILED", "GPU 3: memory test")
    run(model, 30)
    assert (model.state("n"), model.closed("n"), model.tasks) == ("Refused", True, {})
    assert "GPU 3: memory test" in model.status("n").message
    again(model)
    assert "n" in model.tasks


def test_test_that_runs_too_long_fails():
    model = joined()
    run(model, 30)
    assert (model.status("n").reason, model.tasks) == ("BurnInFailed", {})


def test_pod_that_cannot_start_is_unknown_and_is_tried_again():
    model = joined()
    first = model.tasks["n"].name
    model.finish_task("n", "BLOCKED", "the PodTemplate dcgm does not exist")
    assert (model.state("n"), model.status("n").reason) == ("Pending", "BurnInBlocked")
    assert "does not exist" in model.status("n").repair_blocked
    model.wait(300)
    assert model.tasks["n"].name != first


@pytest.mark.parametrize(
    ("message", "state"),
    [
        ("89", "Refused"),
        ('{"score": 89.9}', "Refused"),
        ("90", "Ready"),
        ("all good", "Ready"),
        ("NaN", "Ready"),
    ],
)
def test_score_is_compared_with_the_pools_median(message, state):
    model = Model(gpu_pool(**BURN_IN))
    for name, score in (("a", "60"), ("b", "100"), ("c", "104")):
        model.add_node(name)
        model.finish_task(name, "SUCCEEDED", score)
    model.restart_operator()
    model.add_node("n")
    model.finish_task("n", "SUCCEEDED", message)
    assert model.state("n") == state


def test_removing_burn_in_admits_the_node_and_deletes_the_pod():
    model = joined()
    model.apply(gpu_pool())
    assert (model.state("n"), model.closed("n"), model.tasks) == ("Ready", False, {})


def test_repaired_node_is_tested_and_a_failed_test_escalates():
    model, _ = busy_fleet(1)
    model.apply(gpu_pool(repair={"remedies": ALL, "waitForPods": "0s"}, **BURN_IN))
    model.add_node("good")
    model.finish_task("good", "SUCCEEDED")
    model.cures["n0"] = (ALL, {})
    model.report("n0", **fault("ResetGPU", gpu=0))
    run(model, 10)
    assert (remedies(model), model.closed("n0")) == (["ResetGPU"], True)

    model.finish_task("n0", "FAILED")
    run(model, 2)
    assert (remedies(model), model.closed("n0")) == (["ResetGPU", "Reboot"], True)

    model.finish_task("n0", "SUCCEEDED")
    model.wait(60)
    assert (model.state("n0"), model.closed("n0")) == ("Ready", False)


def test_failed_test_does_not_keep_a_renamed_pool_from_carrying_a_fault_on():
    model, _ = busy_fleet(1)
    model.apply(gpu_pool(repair={"remedies": ALL[:1]}, **BURN_IN))
    model.cures["n0"] = (ALL, {})
    model.report("n0", **fault("RestartRuntime"))
    run(model, 5)
    model.finish_task("n0", "FAILED")
    model.fail("n0")
    model.apply(gpu_pool("renamed", **BURN_IN))
    model.delete("gpu")
    assert model.status("n0", "renamed").troubled


def test_unrelated_pool_in_preview_keeps_no_test_due():
    model = joined()
    model.apply(pool("team", labels={"team": "a"}, mode="Preview"))
    model.apply(gpu_pool())
    assert not model.closed("n")
