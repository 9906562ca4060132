"""A mistake stops: a request that is withdrawn, a rollout that goes wrong, a verdict on a fleet."""

import itertools

import pytest

from nodeward_api.names import (
    DO_NOT_EVICT_ANNOTATION,
    HOLD_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
)
from nodeward_operator.policy.events import RemedyEnded
from tests.support.builders import gpu_pool, pod
from tests.unit.policy.model import Model, busy_fleet
from tests.unit.policy.test_repair import ALL, fault, fleet, remedies, run, run_until_requested

BURN_IN = {"burnIn": {"template": "test"}}
RISK = fault(None, closeOnly=True)
PORT_DOWN = {"failing": ["rdma.ports"], "checks": {"rdma.ports": {"closeOnly": True}}}


def results(model, name="n0"):
    return [each.attempt.result for each in model.events[name] if isinstance(each, RemedyEnded)]


def by_hand(model, *names, remedy="Reboot"):
    for name in names:
        model.annotate(name, REPAIR_ANNOTATION, f"{remedy} {model.node(name).boot_id}")


def closed(model):
    return [name for name in model.bodies if model.closed(name)]


# A request names its fault


def requested():
    model = fleet()
    model.report("n0", **fault("Reboot"))
    run_until_requested(model)
    return model


def test_agent_does_not_reboot_for_another_fault_than_the_requests():
    model = requested()
    model.hosts["n0"] = PORT_DOWN  # which the pool does not check; the operator has yet to see it
    run(model, 5)
    assert (model.done, results(model), model.state("n0")) == ([], ["Withdrawn"], "Ready")


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_node_stays_closed_until_the_agent_confirms_the_withdrawal_or_it_has_rebooted(steps):
    model = requested()
    for _ in range(steps):
        model.agent_step("n0")
    model.answers.pop("n0", None)  # its answer is slow to arrive
    model.report("n0")
    agent = model.hosts.pop("n0")
    model.wait(600)
    assert (model.closed("n0"), model.waits_for("n0")) == (True, "Withdrawing")

    model.hosts["n0"] = agent
    run(model, 3)
    assert (model.closed("n0"), remedies(model)) == (False, ["Reboot"] if steps == 2 else [])


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.run_pod(
            "n0",
            pod(
                "p",
                annotations={DO_NOT_EVICT_ANNOTATION: "true"},
                tolerations=[{"operator": "Exists"}],
            ),
        ),
        lambda model: model.apply(gpu_pool(repair={"remedies": ALL[:2]})),
    ],
    ids=["a protected pod lands", "the remedy is taken out"],
)
def test_request_that_waits_for_a_restarting_agent_is_withdrawn_when_it_would_not_be_made(change):
    model = requested()
    agent = model.hosts.pop("n0")
    change(model)
    model.wait(10)
    model.hosts["n0"] = agent
    run(model, 10)
    assert (model.done, results(model)) == ([], ["Withdrawn"])


def test_request_that_nobody_answers_is_not_taken_for_withdrawn():
    model = requested()
    model.kill_agent("n0")
    model.filed.clear()
    model.edit("n0", spec={"unschedulable": True})
    run(model, 60)
    assert (results(model), model.waits_for("n0")) == (["NoAnswer"], "Cordoned")
    model.edit("n0", spec={"unschedulable": None})
    assert "never answered" in model.node("n0").record.retired


def test_repair_whose_fault_has_ended_is_not_done_for_one_without_a_remedy():
    model = fleet()
    model.apply(gpu_pool(checks=["gpu", "rdma.ports"], repair={"remedies": ALL}))
    model.report("n0", checks={"rdma.ports": {}})
    model.run_job("n0")
    both = fault("Reboot")["checks"] | PORT_DOWN["checks"]
    model.report("n0", failing=list(both), checks=both)
    run(model, 5)
    model.report("n0", **PORT_DOWN)
    model.end_pod("n0", "job")
    run(model, 30)
    assert (model.done, model.waits_for("n0")) == ([], "Fix")


def test_gpu_that_has_left_the_bus_gets_a_reboot():
    model = fleet()
    model.report("n0", gpus=3)
    run(model, 6)
    assert (remedies(model), model.state("n0")) == (["Reboot"], "Ready")


def test_retirement_says_that_the_remedy_was_refused_and_why():
    model = fleet(remedies=["ResetGPU"])
    model.refusing.add("n0")
    model.report("n0", **fault("ResetGPU", gpu=0))
    run(model, 6)
    assert model.node("n0").record.retired.endswith("ResetGPU was refused (no)")


# One gate


@pytest.mark.parametrize(
    ("stop", "failing", "wait"),
    [
        (lambda model: None, 10, "Halted"),
        (lambda model: model.set_limits(paused="true"), 1, "Paused"),
        (lambda model: model.annotate("n0", HOLD_ANNOTATION, "true"), 1, "Held"),
        (lambda model: model.edit("n0", spec={"unschedulable": True}), 1, "Cordoned"),
    ],
)
def test_what_stops_an_eviction_stops_a_retirement(stop, failing, wait):
    model, names = busy_fleet(10, {"repair": {}}, after="1h")
    stop(model)
    for name in names[:failing]:
        model.report(name, **fault("Replace"))
        model.wait(2)
    model.wait(7200)
    assert (model.pool_status().retired, model.waits_for("n0")) == (0, wait)
    model.report(*names)
    model.wait(60)
    assert model.in_state("Ready") == names


def test_halt_stops_a_drain_that_is_under_way():
    model, names = busy_fleet(10, waitForJobs="1h")
    model.run_job("n0")
    model.fail("n0")
    model.wait(130)
    model.fail(*names[1:3])
    model.wait(7200)
    assert (model.running("n0"), model.waits_for("n0")) == ({"job"}, "Halted")


@pytest.mark.parametrize("afterwards", [fault("Reboot", closeOnly=True), RISK])
def test_repairs_that_leave_nodes_closed_stop_at_the_halt_whatever_the_harm(afterwards):
    model, names = busy_fleet(10, {"repair": {"remedies": ALL}})
    model.cures = dict.fromkeys(names, (ALL, afterwards))
    for name in names:
        model.report(name, **fault("Reboot", closeOnly=True))
        for _ in range(12):
            model.wait(300)
    assert (len(model.done), len(closed(model))) == (2, 2)


# A repair by hand


@pytest.mark.parametrize("worse", ["a Risk", "its burn-in", "refuses", "never returns"])
def test_rolling_reboot_stops_at_the_first_node_that_comes_back_worse(worse):
    model, names = busy_fleet(10)
    model.apply(gpu_pool(**BURN_IN if worse == "its burn-in" else {}))
    model.cures = dict.fromkeys(names, (ALL, RISK if worse == "a Risk" else {}))
    model.refusing.update(names if worse == "refuses" else ())
    by_hand(model, *names)
    for _ in range(40):
        model.wait(300)
        if worse == "never returns" and model.node("n0").record.repair.request:
            model.kill_agent("n0")
        for name in list(model.tasks):
            model.finish_task(name, "FAILED")
    assert (closed(model), [n for n in names if not model.running(n)]) == (["n0"], ["n0"])
    assert model.waits_for("n1") == "RepairSlot"
    assert "nodeward release n0" in model.status("n0").next_step
    assert model.conditions().keys() & {"RepairBlocked", "Degraded"}

    model.annotate("n0", HOLD_ANNOTATION, "true")
    model.wait(1)
    assert closed(model) == ["n0", "n1"]


def test_nothing_is_drained_while_the_agent_is_down_and_release_cancels():
    model, _ = busy_fleet(1)
    model.kill_agent("n0")
    by_hand(model, "n0")
    run(model, 90)
    assert (model.running("n0"), model.closed("n0")) == ({"app"}, False)
    model.annotate("n0", RELEASE_ANNOTATION, "true")
    model.report("n0")
    run(model, 5)
    assert (model.done, model.node("n0").record.repair) == ([], None)


@pytest.mark.parametrize("stuck_on", ["a budget", "a template"])
def test_real_fault_never_waits_behind_a_repair_by_hand(stuck_on):
    model = fleet(2)
    model.set_limits(maxConcurrent="1")
    model.apply(gpu_pool(repair={"remedies": ALL}, **BURN_IN if stuck_on == "a template" else {}))
    model.run_pod("n0", pod("quorum"))
    model.stubborn.update(["quorum"] if stuck_on == "a budget" else [])
    by_hand(model, "n0")
    run(model, 3)
    if stuck_on == "a template":
        model.finish_task("n0", "BLOCKED", "there is no PodTemplate")
    model.report("n1", **fault("RestartRuntime"))
    run(model, 3)
    assert (model.ledger.totals["gpu"].planned, model.done[-1]) == (1, ("n1", "RestartRuntime"))

    model.annotate("n0", RELEASE_ANNOTATION, "true")
    assert model.ledger.totals["gpu"].planned == 0


@pytest.mark.parametrize("spec", [{}, {"repair": {"waitForPods": "72h"}}])
def test_job_finishes_before_a_reboot_by_hand(spec):
    model, _ = busy_fleet(1, spec)
    model.run_job("n0")
    by_hand(model, "n0")
    model.wait(1)
    model.wait(71 * 3600)
    assert (model.running("n0"), model.closed("n0"), model.done) == ({"job"}, True, [])
    model.end_pod("n0", "job")
    run(model, 2)
    assert (remedies(model), model.closed("n0")) == (["Reboot"], False)


def test_reset_by_hand_names_a_gpu_that_has_no_uuid_by_its_address():
    model, _ = busy_fleet(1)
    model.report("n0", gpus=4, holders={}, first_gpu={"uuid": ""})
    by_hand(model, "n0", remedy="ResetGPU")
    model.wait(1)
    devices = model.node("n0").record.repair.request.devices
    assert devices == ("0000:00:00.0", "GPU-1", "GPU-2", "GPU-3")


# A test that may be wrong


def test_test_that_has_passed_nowhere_condemns_no_node_and_a_new_template_is_run():
    model = fleet()
    model.apply(gpu_pool(repair={"remedies": ALL}, onDrift={"haltAbove": "100%"}, **BURN_IN))
    model.add_node("new")
    model.report("n0", **fault("ResetGPU", gpu=0))
    run(model, 5)
    for name in ("n0", "new"):
        model.finish_task(name, "FAILED")
    run(model, 60)
    assert (remedies(model), model.waits_for("n0")) == (["ResetGPU"], "TestUnproven")

    model.apply(gpu_pool(repair={"remedies": ALL}, burnIn={"template": "good"}))
    for name in ("n0", "new"):
        model.finish_task(name, "SUCCEEDED")
    assert (model.in_state("Ready"), closed(model)) == (["n0", "new"], [])


@pytest.mark.parametrize("slow", list(itertools.combinations(range(6), 2)))
def test_verdict_on_a_score_does_not_depend_on_which_test_ends_first(slow):
    model = Model(gpu_pool(**BURN_IN))
    names = model.add_nodes(6)
    for number, name in enumerate(names):
        model.finish_task(name, "SUCCEEDED", "50" if number in slow else f"{100 + number}")
    assert model.in_state("Refused") == [names[number] for number in slow]
    assert (len(model.in_state("Ready")), model.status(names[slow[0]]).reason) == (4, "BurnInSlow")


# A Risk cannot close the fleet


@pytest.mark.parametrize(("size", "limit", "most"), [(10, "20%", 2), (3, 0, 1), (1, "20%", 1)])
def test_risk_alone_closes_at_most_halt_above_and_at_least_one(size, limit, most):
    model, names = busy_fleet(size, haltAbove=limit)
    model.report(*names, **RISK)
    model.wait(3600)
    before, patches = closed(model), model.patches
    model.restart_operator()
    assert (len(before), closed(model), model.patches) == (most, before, patches)
    assert model.in_state("Suspect") == names
    assert all(model.labels(name) == {"hardware": "gpu"} for name in names)
    assert ("RiskLimitReached" in model.conditions()) == (size > most)


def test_risk_with_a_remedy_goes_first_and_a_worse_harm_always_closes():
    model, names = busy_fleet(10)
    model.report(*names, **RISK)
    model.report("n8", **fault("Reboot", closeOnly=True))
    model.fail("n9")
    assert closed(model)[1:] == ["n8", "n9"]


def test_next_node_closes_when_one_recovers():
    model, _ = busy_fleet(5)
    model.report("n0", "n1", **RISK)
    model.report("n0")
    model.wait(60)
    assert closed(model) == ["n1"]


def test_node_that_is_left_open_after_a_worse_fault_gets_its_labels_back():
    model, _ = busy_fleet(5)
    model.report("n0", **fault("Reboot", closeOnly=True))
    model.report("n1", failing=["gpu.health", "gpu.driver"], checks=RISK["checks"])
    model.wait(200)
    assert (model.state("n1"), model.labels("n1")) == ("Drifted", {})
    model.report("n1", **RISK)
    model.wait(60)
    assert (model.state("n1"), model.labels("n1"), closed(model)) == (
        "Suspect",
        {"hardware": "gpu"},
        ["n0"],
    )
