"""Each pod's fate, on the default pool first."""

from dataclasses import replace

import pytest

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION, DRAIN_ANNOTATION
from tests.support.builders import DRIFT, gpu_pod, gpu_pool, owned_by, pod
from tests.unit.policy.model import GRACE, Model, busy_fleet
from tests.unit.policy.test_repair import ALL, fault, fleet, remedies, run

NO_OWNER = {"ownerReferences": None}
ANYWHERE = [{"operator": "Exists"}]
HOUR = 3600


def harm(what, **more):
    return fault(None, harm=what, **more)


def drifted(model, **host):
    model.report("n0", **host or {"failing": ["gpu.driver"]})
    model.wait(130)
    return model


def with_four_jobs(model):
    """Returns who holds which GPU."""
    for number in range(4):
        model.run_job("n0", f"job-{number}")
    return {number: [f"default/job-{number}"] for number in range(4)}


def test_driver_mismatch_moves_the_service_lets_the_job_finish_and_then_sets_no_execute():
    model, _ = busy_fleet(1)
    model.run_job("n0")
    model.run_pod("n0", pod("logs"), **owned_by("DaemonSet"))
    drifted(model).wait(72 * HOUR)

    assert (model.running("n0"), DRIFT in model.taints("n0")) == ({"job", "logs"}, False)
    assert (model.labels("n0"), model.node("n0").record.phase) == ({"hardware": "gpu"}, "Draining")
    assert (model.waits_for("n0"), model.ledger.totals["gpu"].slots) == ("JobsFinishing", 0)
    assert f"annotate pod job --overwrite {DRAIN_ANNOTATION}=Move" in model.status("n0").next_step

    model.end_pod("n0", "job")
    assert (model.running("n0"), DRIFT in model.taints("n0"), model.labels("n0")) == (
        set(),
        True,
        {},
    )


def test_no_execute_comes_in_the_patch_that_withdraws_the_labels_where_nothing_is_protected():
    model, _ = busy_fleet(1)
    versions = []
    model.on_patch = lambda _, node: versions.append((bool(node.labels), len(node.taints)))
    drifted(model)
    assert versions == [(True, 2), (False, 3)]


@pytest.mark.parametrize(
    ("spec", "metadata", "why"),
    [
        ({"restartPolicy": "Never"}, {}, "RunsToCompletion"),
        ({"restartPolicy": "OnFailure"}, owned_by("Job"), "RunsToCompletion"),
        ({}, NO_OWNER, "NoController"),
        ({"gpus": 1}, owned_by("PyTorchJob"), "GPUJob"),
        ({"resourceClaims": [{"name": "gpu"}]}, owned_by("PyTorchJob"), "GPUJob"),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, {}, "AsksToStay"),
        (
            {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}},
            {},
            "AsksToStay",
        ),
        (
            {"gpus": 1, "annotations": {DRAIN_ANNOTATION: "Finish"}},
            owned_by("StatefulSet"),
            "AsksToStay",
        ),
        ({"gpus": 1}, owned_by("StatefulSet"), None),
        ({"gpus": 1}, {}, None),
        ({}, owned_by("PyTorchJob"), None),
        ({"annotations": {DRAIN_ANNOTATION: "Move"}}, NO_OWNER, None),
        ({"restartPolicy": "Never"}, {"phase": "Pending"}, None),
    ],
)
@pytest.mark.parametrize("action", ["Evict", "Drain"])
def test_pod_finishes_first_only_if_it_would_lose_work(action, spec, metadata, why):
    model = Model(gpu_pool(onDrift={"action": action}))
    model.add_node("n0")
    model.run_pod("n0", pod("p", **spec), **metadata)
    drifted(model)
    assert [f.why for f in model.decisions["n0"].fates if f.fate == "Finishes"] == [why][
        : bool(why)
    ]
    assert model.running("n0") == ({"p"} if why else set())


def test_pod_that_a_local_volume_ties_to_the_node_finishes_first():
    model, _ = busy_fleet(1)
    model.pods["n0"] = [replace(each, local_volume=True) for each in model.pods["n0"]]
    assert drifted(model).fates("n0") == {"app": "Finishes"}


@pytest.mark.parametrize(
    ("what", "left"),
    [
        ("Risk", {"app", "gpu-job", "cpu-job", "starting"}),
        ("Starts", {"gpu-job", "cpu-job"}),
        ("GPUs", {"cpu-job"}),
        ("Node", set()),
    ],
)
def test_harm_says_which_jobs_go(what, left):
    model, _ = busy_fleet(1)
    model.run_job("n0", "gpu-job", annotations={DRAIN_ANNOTATION: "Finish"})
    model.run_job("n0", "cpu-job", gpus=0)
    model.run_job("n0", "starting", metadata={"phase": "Pending"})
    assert drifted(model, **harm(what)).running("n0") == left


def test_one_failing_gpu_ends_only_its_own_job():
    model, _ = busy_fleet(1)
    drifted(model, **harm("GPUs", gpu=2, holders=with_four_jobs(model)))
    assert model.running("n0") == {"job-0", "job-1", "job-3"}


def test_gpu_that_leaves_the_bus_ends_no_job_on_a_guess():
    model, _ = busy_fleet(1)
    with_four_jobs(model)
    drifted(model, gpus=3).wait(GRACE)
    assert (len(model.running("n0")), model.waits_for("n0")) == (4, "HoldersUnknown")
    assert "not known which pods use the failing GPU" in model.status("n0").next_step


def test_pod_known_to_hold_a_healthy_gpu_stays_when_a_later_lookup_fails():
    model, _ = busy_fleet(1, action="Drain", drainPods="Affected")
    for number in (0, 1):
        model.run_pod("n0", pod(f"p{number}", resourceClaims=[{"name": "gpu"}]))
        model.pods["n0"][-1] = replace(model.pods["n0"][-1], devices=(f"GPU-{number}",))
    drifted(model, **harm("GPUs", gpu=0))
    model.pods["n0"] = [replace(each, devices=None) for each in model.pods["n0"]]
    model.restart_operator()
    model.wait(600)
    assert model.running("n0") == {"app", "p1"}


@pytest.mark.parametrize("action", ["Evict", "Drain"])
def test_budget_holds_even_for_a_harmed_pod(action):
    model, _ = busy_fleet(1, action=action)
    model.stubborn.add("app")
    drifted(model, **harm("Node")).wait(72 * HOUR)
    assert (model.running("n0"), DRIFT in model.taints("n0")) == ({"app"}, False)
    assert "default/app" in model.conditions()["EvictionBlocked"]


def test_pod_under_a_budget_leaves_through_the_eviction_api_before_no_execute():
    model, _ = busy_fleet(1)
    model.guarded.add("app")
    removed = []
    model.on_removal = lambda _, pod, fate: removed.append(fate)
    drifted(model)
    assert (removed, DRIFT in model.taints("n0")) == (["Drained"], True)


@pytest.mark.parametrize(
    ("on_drift", "job_ends", "budget_ends"),
    [
        ({"waitForJobs": "2h"}, 2, None),
        ({"deadline": "3h"}, 3, 3),
        ({"waitForJobs": "4h", "deadline": "1h"}, 4, 1),
        ({"waitForJobs": "0s", "deadline": "0s"}, 0, 0),
    ],
)
def test_wait_for_jobs_and_deadline_end_their_waits(on_drift, job_ends, budget_ends):
    model, _ = busy_fleet(1, **on_drift)
    model.run_job("n0")
    model.stubborn.add("app")
    ended = {}
    model.on_removal = lambda _, pod, fate: ended.setdefault(pod.name, (model.now - began) / HOUR)
    began = model.now + 130
    drifted(model)
    for _ in range(10):
        model.wait(HOUR / 2)
    assert (ended.get("job"), ended.get("app")) == (job_ends, budget_ends)


@pytest.mark.parametrize("setting", ["after", "waitForJobs", "deadline"])
def test_longest_time_that_a_pool_can_give_leaves_the_record_readable(setting):
    model, _ = busy_fleet(1, **{setting: "999999d"})
    model.run_job("n0")
    assert (drifted(model).node("n0").record.wait.until, model.closed("n0")) == (0, True)


def test_pod_keeps_its_toleration_seconds_while_no_execute_waits_for_a_job():
    model, _ = busy_fleet(1)
    model.run_job("n0")
    grace = {"key": "nodeward.io/drift", "operator": "Exists", "tolerationSeconds": 600}
    model.run_pod("n0", pod("patient", tolerations=[grace]))
    drifted(model).wait(599)
    assert model.running("n0") == {"job", "patient"}
    model.wait(1)
    assert model.running("n0") == {"job"}


def test_node_that_waits_for_a_budget_delays_no_other_nodes_harmed_pod():
    model, _ = busy_fleet(10, action="Drain", maxConcurrent=1)
    model.pods["n0"] = [replace(each, name="quorum") for each in model.pods["n0"]]
    model.stubborn.add("quorum")
    drifted(model)
    model.run_job("n1")
    model.report("n1", **harm("GPUs"))
    model.wait(121)
    assert (model.running("n0"), model.running("n1")) == ({"quorum"}, set())


def test_fault_that_grows_worse_gets_its_own_wait_and_leads_the_status():
    model, _ = busy_fleet(1)
    model.run_job("n0")
    model.run_pod("n0", pod("p", annotations={DO_NOT_EVICT_ANNOTATION: "true"}))
    drifted(model)
    checks = {"gpu.health": {"harm": "GPUs", "reason": "FatalXid"}}
    model.report("n0", failing=["gpu.driver", "gpu.health"], checks=checks)
    assert (model.status("n0").reason, model.waits_for("n0")) == ("FatalXid", "DoNotEvict")

    model.end_pod("n0", "p")
    assert model.running("n0") == {"job"}
    model.wait(121)
    assert model.running("n0") == set()


def test_job_outlives_a_restart_of_the_runtime():
    model = fleet()
    model.run_job("n0")
    model.report("n0", **fault("RestartRuntime"))
    run(model, 5)
    assert (remedies(model), model.state("n0")) == (["RestartRuntime"], "Ready")
    assert "job" in model.running("n0")


def test_reset_of_one_gpu_waits_for_no_other_gpus_job():
    model = fleet()
    model.report("n0", **fault("ResetGPU", gpu=1, holders=with_four_jobs(model)))
    run(model, 6)
    assert (remedies(model), model.state("n0")) == (["ResetGPU"], "Ready")
    assert model.running("n0") == {"job-0", "job-2", "job-3"}


@pytest.mark.parametrize(("job", "minutes"), [(False, 3), (True, 63)])
def test_pod_that_lands_on_the_closed_node_cannot_block_a_repair_for_ever(job, minutes):
    model = fleet()
    drifted(model, **fault("Reboot"))
    model.now += 5
    late = {"creationTimestamp": model.timestamp()} | (NO_OWNER if job else {})
    model.run_pod("n0", pod("late", tolerations=ANYWHERE), **late)
    run(model, minutes - 4)
    if job:
        assert (model.done, model.ledger.totals["gpu"].repairs) == ([], 0)
    run(model, 4)
    assert remedies(model) == ["Reboot"]


def test_deadline_cuts_no_job_short_for_a_repair_alone():
    model = fleet(on_drift={"deadline": "1h"})
    model.run_job("n0")
    model.report("n0", **fault("Reboot", closeOnly=True))
    for _ in range(10):
        model.wait(HOUR)
    assert (model.done, model.running("n0")) == ([], {"job"})


def test_wait_for_pods_outlasts_a_restart_of_the_operator():
    model = fleet(waitForPods="1h")
    model.run_job("n0")
    drifted(model, **fault("Reboot", closeOnly=True)).wait(HOUR - 60)
    model.restart_operator()
    run(model, 3)
    assert remedies(model) == ["Reboot"]


def test_stronger_pool_decides_and_both_pools_say_so():
    model, _ = busy_fleet(1, action="Drain", drainPods="Affected")
    model.apply(gpu_pool("all", onDrift={"action": "Drain", "waitForJobs": "1h"}))
    drifted(model, **harm("GPUs", gpu=0, holders=with_four_jobs(model))).wait(GRACE)
    assert model.running("n0") == {"job-1", "job-2", "job-3"}
    assert model.status("n0").wait.pool == "all"
    assert "at most until" in model.status("n0").next_step


def test_weaker_pools_short_wait_does_not_hasten_the_stronger_pools_action():
    model, _ = busy_fleet(1, action="Drain", drainPods="Dependent")
    model.apply(gpu_pool("all", onDrift={"after": "1h"}))
    model.run_pod("n0", pod("web"))
    assert drifted(model).running("n0") == {"web"}
    model.wait(HOUR)
    assert model.running("n0") == set()


def test_repair_that_an_exclusive_pool_holds_up_names_that_pool():
    model = fleet(waitForPods="0s")
    model.apply(gpu_pool("training", onDrift={"action": "Quarantine", "exclusive": True}))
    drifted(model, **fault("Reboot"))
    wait = model.status("n0").wait
    assert (wait.reason, wait.pool, wait.pods) == ("PodsSpared", "training", ("default/app",))


def test_exclusive_pool_without_a_deadline_lifts_another_exclusive_pools():
    model, _ = busy_fleet(1, action="Drain", deadline="1m", exclusive=True)
    model.apply(gpu_pool("other", onDrift={"action": "Drain", "exclusive": True}))
    model.stubborn.add("app")
    drifted(model).wait(HOUR)
    assert (model.running("n0"), model.status("n0").wait.until) == ({"app"}, 0)


def test_new_exclusive_pool_in_preview_changes_nothing():
    model, _ = busy_fleet(1)
    model.apply(
        gpu_pool("new", mode="Preview", onDrift={"action": "Quarantine", "exclusive": True})
    )
    assert drifted(model).running("n0") == set()


def test_burn_in_that_finds_no_free_gpu_moves_the_services_and_waits_for_the_jobs():
    model, _ = busy_fleet(1, action="Drain", drainPods="Affected")
    model.run_job("n0")
    model.run_pod("n0", gpu_pod("server", gpus=1))
    on_drift = {"action": "Drain", "drainPods": "Affected"}
    model.apply(gpu_pool(onDrift=on_drift, repair={"remedies": ALL}, burnIn={"template": "t"}))
    model.cures["n0"] = (ALL, {})
    model.report(
        "n0", **fault("ResetGPU", gpu=0, holders={1: ["default/job"], 2: ["default/server"]})
    )
    run(model, 5)
    assert model.running("n0") == {"app", "job", "server"}

    model.finish_task("n0", "CROWDED", "OutOfnvidia.com/gpu")
    model.wait(GRACE)
    assert (model.running("n0"), model.waits_for("n0")) == ({"app", "job"}, "JobsFinishing")
    model.finish_task("n0", "SUCCEEDED")
    assert (model.state("n0"), model.closed("n0")) == ("Ready", False)
