"""A waived verdict keeps nodes in service for a time, and every other failure still counts."""

import pytest

from nodeward_api.names import WAIVER_PREFIX
from nodeward_operator.policy.events import Waived
from tests.support.builders import gpu_pool
from tests.unit.policy.model import Model, busy_fleet, merge
from tests.unit.policy.test_repair import fault, fleet, run, run_until_requested


def waive(model, subject, seconds=3600):
    model.annotate("n0", WAIVER_PREFIX + subject, f"{model.timestamp(seconds)} a known bug")


@pytest.mark.parametrize("subject", ["Broken", "gpu.driver"])
def test_waiver_reopens_a_drifted_node_at_once_and_ends_by_itself(subject):
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.wait(130)
    waive(model, subject)
    status = model.status("n0")
    assert (status.state, status.reason, status.available) == ("Ready", "Waived", True)
    assert ("a known bug" in status.message, model.labels("n0")) == (True, {"hardware": "gpu"})
    assert any(isinstance(each, Waived) for each in model.events["n0"])

    model.wait(3600)
    assert (model.state("n0"), model.closed("n0"), model.node("n0").waivers) == (
        "Suspect",
        True,
        (),
    )


def test_pools_waiver_covers_its_members_in_every_pool_and_lifts_the_halt():
    model, names = busy_fleet(5)
    model.apply(gpu_pool("other"))
    model.fail(*names)
    model.add_node("new", failing=["gpu.driver"])
    waiver = {"annotations": {WAIVER_PREFIX + "Broken": model.timestamp(3600)}}
    model.apply(merge(gpu_pool(), {"metadata": waiver}))
    assert model.in_state("Ready", "other") == [*names, "new"]
    assert "EvictionHalted" not in model.conditions()


def test_another_failure_of_the_same_check_still_counts():
    model, _ = busy_fleet(1)
    waive(model, "RowRemapFailed")
    findings = [
        {
            "name": "gpu.health",
            "status": "Fail",
            "reason": reason,
            "devices": [{"uuid": f"GPU-{n}"}],
        }
        for n, reason in enumerate(("RowRemapFailed", "FatalXid"))
    ]
    model.run_job("n0", "on-0")
    model.run_job("n0", "on-1")
    holders = {0: ["default/on-0"], 1: ["default/on-1"]}
    model.report("n0", **fault(None, reason="RowRemapFailed", findings=findings, holders=holders))
    model.wait(130)
    assert (model.status("n0").reason, model.running("n0")) == ("FatalXid", {"on-0"})


def test_what_a_waived_driver_fault_hides_does_not_keep_the_node_closed():
    model, _ = busy_fleet(1)
    blind = {"gpu.health": {"reason": "NeedsDriver"}}
    model.report("n0", failing=["gpu.driver"], unknown=["gpu.health"], checks=blind)
    waive(model, "Broken")
    assert (model.state("n0"), model.closed("n0")) == ("Ready", False)


def test_waived_check_is_not_passed():
    model = Model(gpu_pool())
    model.add_node("n0", failing=["gpu.driver"])
    waive(model, "Broken", 60)
    model.run_job("n0", metadata={"phase": "Pending"})
    run(model, 10)
    assert (model.waits_for("n0"), model.running("n0")) == ("NeverPassed", {"job"})


def test_waived_loss_of_a_gpu_is_not_accepted():
    model, _ = busy_fleet(1)
    model.report("n0", gpus=3)
    waive(model, "FewerGPUs", 60)
    assert not model.closed("n0")
    model.wait(60)
    assert (model.status("n0").reason, model.closed("n0")) == ("FewerGPUs", True)


def test_waiver_withdraws_a_request():
    model = fleet()
    model.report("n0", **fault("Reboot"))
    run_until_requested(model)
    waive(model, "Broken")
    assert model.closed("n0")
    run(model, 1)
    assert (model.done, model.closed("n0")) == ([], False)


def test_waived_burn_in_admits_the_node():
    model = Model(gpu_pool(burnIn={"template": "test"}))
    model.add_node("n0")
    model.finish_task("n0", "FAILED")
    waive(model, "BurnInFailed")
    assert (model.state("n0"), model.closed("n0"), model.tasks) == ("Ready", False, {})


@pytest.mark.parametrize("text", ["true", "for ever", "", "9999-12-31T23:59:59-23:00"])
def test_annotation_without_an_end_waives_nothing(text):
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.annotate("n0", WAIVER_PREFIX + "Broken", text)
    assert model.closed("n0")
