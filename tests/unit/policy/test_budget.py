"""Rule 6: drift is budgeted."""

import pytest

from nodeward_api.limits import limits_from_data, missing_limits
from nodeward_api.names import DO_NOT_EVICT_ANNOTATION, HOLD_ANNOTATION
from nodeward_api.units import format_time
from nodeward_operator.policy import CORDON
from nodeward_operator.policy.summary import readiness
from tests.support.builders import DRIFT, UNREADY, gpu_pod, gpu_pool, owned_by, pod
from tests.unit.policy.model import DEDICATED, GRACE, Model, busy_fleet

HARMLESS = {"failing": ["gpu.health"], "checks": {"gpu.health": {"closeOnly": True}}}


@pytest.mark.parametrize(("size", "limit", "slots"), [(1, "10%", 1), (11, "10%", 2), (5, 3, 3)])
def test_max_concurrent_is_rounded_up(size, limit, slots):
    model, names = busy_fleet(size, maxConcurrent=limit, haltAbove="100%")
    model.fail(*names)
    model.wait(130)
    assert len(model.in_state("Drifted")) == slots


def test_slot_lasts_until_the_pods_are_gone_and_survives_a_restart():
    model, names = busy_fleet(2, maxConcurrent=1, haltAbove="100%", after="1s")
    model.fail(*names)
    model.wait(2)
    model.restart_operator()
    model.wait(GRACE - 1)
    assert len(model.in_state("Drifted")) == 1
    model.wait(2)
    assert len(model.in_state("Drifted")) == 2


def test_halt_clears_by_itself_and_never_blocks_a_recovery():
    model, names = busy_fleet(10, maxConcurrent="100%")
    model.fail(*names[:3])
    model.wait(600)
    assert model.in_state("Drifted") == []

    model.report("n0")
    model.wait(60)
    assert model.state("n0") == "Ready"
    assert model.in_state("Drifted") == ["n1", "n2"]


def test_node_whose_timer_runs_during_a_halt_says_that_its_eviction_depends_on_it():
    model, _ = busy_fleet(10)
    model.set_limits(paused="true")
    model.fail("n0")
    assert model.waits_for("n0") == "Paused"


def test_slow_failure_of_node_after_node_trips_the_halt():
    model, names = busy_fleet(10)
    for name in names:
        model.fail(name)
        model.wait(600)
    assert model.in_state("Drifted") == ["n0", "n1"]


def test_killing_agents_does_not_lift_the_halt():
    model, names = busy_fleet(5)
    model.fail(*names)
    for name in names[1:]:
        model.kill_agent(name)
    model.wait(1000)
    assert model.in_state("Drifted") == []


@pytest.mark.parametrize(
    ("limits", "drifted"),
    [({}, 2), ({"maxConcurrent": "1"}, 1), ({"haltAbove": "1"}, 0), ({"pause": "true"}, 0)],
)
def test_cluster_limits_span_pools_and_a_mistake_pauses(limits, drifted):
    model = Model(*(gpu_pool(n, nodeSelector={"matchLabels": {"in": n}}) for n in "ab"))
    model.set_limits(**limits)
    for name in "ab":
        model.add_node(name, labels={"in": name})
        model.run_pod(name, gpu_pod("app"))
    model.fail("a", "b")
    model.wait(130)
    assert sum(DRIFT in model.taints(name) for name in "ab") == drifted


def test_pause_stops_an_eviction_under_way():
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.wait(130)
    model.set_limits(paused="true")
    assert model.taints("n0") == {DEDICATED, UNREADY}


@pytest.mark.parametrize(
    "protect",
    [
        lambda model: model.edit("n0", spec={"unschedulable": True}),
        lambda model: model.annotate("n0", HOLD_ANNOTATION, "swapping a fan"),
        lambda model: model.run_pod("n0", pod("p", annotations={DO_NOT_EVICT_ANNOTATION: "true"})),
    ],
    ids=["cordon", "hold", "do-not-evict"],
)
def test_protected_node_stays_suspect(protect):
    model, _ = busy_fleet(1)
    protect(model)
    model.fail("n0")
    model.wait(7200)
    assert model.state("n0") == "Suspect"


def test_timed_hold_closes_a_healthy_node_until_it_ends():
    model, _ = busy_fleet(1)
    model.annotate("n0", HOLD_ANNOTATION, format_time(model.now + 60))
    assert model.taints("n0") == {DEDICATED, UNREADY}
    model.wait(60)
    assert model.taints("n0") == {DEDICATED}


@pytest.mark.parametrize(
    ("on_drift", "check", "survivors"),
    [
        ({"action": "Quarantine"}, "gpu.driver", {"app", "cuda", "web", "daemon"}),
        ({"action": "Drain"}, "gpu.driver", {"daemon"}),
        ({"action": "Drain", "drainPods": "Dependent"}, "gpu.driver", {"web", "daemon"}),
        ({"evictFor": ["gpu.health"]}, "gpu.driver", {"app", "cuda", "web", "daemon"}),
        ({"evictFor": ["gpu.health"]}, "gpu.health", set()),
    ],
)
def test_action_chooses_the_pods(on_drift, check, survivors):
    model, _ = busy_fleet(1, **on_drift)
    model.run_pod("n0", pod("cuda", gpus=1))
    model.run_pod("n0", pod("web"))
    model.run_pod("n0", pod("daemon"), **owned_by("DaemonSet"))
    model.fail("n0", check=check)
    model.wait(130)
    assert model.running("n0") == survivors
    assert model.labels("n0") == ({"hardware": "gpu"} if "app" in survivors else {})


def test_failure_that_turns_severe_gets_its_own_wait():
    model, _ = busy_fleet(1, evictFor=["gpu.health"])
    model.fail("n0")
    model.wait(600)
    model.fail("n0", check="gpu.health")
    model.wait(100)
    assert model.running("n0") == {"app"}
    model.wait(30)
    assert model.running("n0") == set()


def test_strongest_action_across_pools_applies():
    model, _ = busy_fleet(1, action="Quarantine")
    model.apply(gpu_pool("strict", labels={}))
    model.fail("n0")
    model.wait(130)
    assert DRIFT in model.taints("n0")


@pytest.mark.parametrize(
    ("happen", "status"),
    [
        (lambda model: model.wait(1), "True"),
        (lambda model: model.fail("n0"), "False"),
        (lambda model: model.reboot("n0"), "Unknown"),
        (lambda model: model.apply(gpu_pool(checks=["gpu.advertised"])), "Unknown"),
        (lambda model: model.delete("gpu"), ""),
    ],
)
def test_node_condition_is_false_only_for_a_fault(happen, status):
    model, _ = busy_fleet(1)
    happen(model)
    assert readiness(model.statuses["n0"]).status == status


@pytest.mark.parametrize(
    "happen",
    [
        lambda model: model.reboot("n0"),
        lambda model: model.report("n0"),
        lambda model: (model.reboot("n0"), model.fail("n0")),
    ],
    ids=["rebooted", "passes", "driver not loaded yet"],
)
def test_node_condition_gives_a_remediator_no_cause_to_repeat_itself(happen):
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.wait(130)
    happen(model)
    assert (model.state("n0"), readiness(model.statuses["n0"]).status) == ("Drifted", "Unknown")


@pytest.mark.parametrize(
    "take_out_of_force",
    [
        lambda model, spec: model.apply(gpu_pool("a", mode="Preview", **spec)),
        lambda model, spec: model.apply(gpu_pool("a", fromTheFuture=1, **spec)),
        lambda model, spec: model.delete("a", proven=False),
    ],
    ids=["preview", "unreadable", "absent"],
)
def test_pool_that_is_not_in_force_still_counts_toward_the_clusters_halt(take_out_of_force):
    specs = {n: {"nodeSelector": {"matchLabels": {"in": n}}} for n in "ab"}
    model = Model(*(gpu_pool(name, **spec) for name, spec in specs.items()))
    model.set_limits(haltAbove="2")
    for name in ("a1", "a2", "b1"):
        model.add_node(name, labels={"in": name[0]})
    model.fail("a1", "a2", "b1")
    model.wait(130)

    take_out_of_force(model, specs["a"])
    model.wait(130)
    assert model.state("b1", "b") == "Suspect"

    model.report("a1")
    assert model.state("b1", "b") == "Drifted"


def test_missing_limits_pause_and_keep_the_other_settings():
    limits = missing_limits(limits_from_data({"autoscalerTaints": "true"}))
    assert (limits.paused, limits.autoscaler_taints) == (True, True)
    assert "create configmap nodeward-limits" in limits.problem


@pytest.mark.parametrize(
    "excuse",
    [
        lambda model: model.annotate("n0", HOLD_ANNOTATION, "RMA"),
        lambda model: (model.report("n0"), model.kill_agent("n0"), model.wait(1)),
        lambda model: model.report("n0", **HARMLESS),
    ],
    ids=["held", "passes again", "closeOnly"],
)
def test_node_that_is_dealt_with_does_not_halt_the_others(excuse):
    model, _ = busy_fleet(5, recoverAfter="7d")
    model.fail("n0")
    excuse(model)
    model.fail("n1")
    model.wait(130)
    assert model.state("n1") == "Drifted"


def test_close_only_failure_closes_and_never_evicts():
    model, _ = busy_fleet(1)
    model.report("n0", **HARMLESS)
    model.wait(7200)
    assert (model.state("n0"), model.running("n0")) == ("Suspect", {"app"})
    assert (model.taints("n0"), model.labels("n0")) == ({DEDICATED, UNREADY}, {"hardware": "gpu"})
    assert model.waits_for("n0") == "Fix"


@pytest.mark.parametrize(("deadline", "left"), [({}, {"app"}), ({"deadline": "4h"}, set())])
def test_pod_that_a_budget_keeps_is_deleted_only_after_a_deadline(deadline, left):
    model, _ = busy_fleet(1, action="Drain", **deadline)
    model.stubborn.add("app")
    model.fail("n0")
    model.wait(130)
    model.wait(4 * 3600 - 1)
    assert model.running("n0") == {"app"}
    model.wait(1)
    assert model.running("n0") == left


def test_deadline_starts_again_after_a_hold_and_spares_a_protected_pod():
    model, _ = busy_fleet(1, action="Drain", deadline="1h")
    model.stubborn.add("app")
    model.fail("n0")
    model.wait(130)
    model.annotate("n0", HOLD_ANNOTATION, "true")
    model.wait(7200)
    model.annotate("n0", HOLD_ANNOTATION, None)
    assert model.running("n0") == {"app"}
    model.run_pod("n0", pod("late", annotations={DO_NOT_EVICT_ANNOTATION: "true"}))
    model.wait(3600)
    assert model.running("n0") == {"late"}


def test_node_is_drained_where_the_api_server_refuses_no_execute():
    model, _ = busy_fleet(1)
    model.locked.add(DRIFT)
    model.fail("n0")
    model.wait(130)
    assert (model.running("n0"), DRIFT in model.taints("n0")) == (set(), False)
    assert "refuses to set nodeward.io/drift" in model.conditions()["Conflict"]


def test_nothing_is_evicted_from_a_node_that_cannot_be_closed():
    model, _ = busy_fleet(1)
    model.locked |= {UNREADY, CORDON}
    model.fail("n0")
    model.wait(130)
    assert (model.running("n0"), model.waits_for("n0")) == ({"app"}, "CannotClose")
