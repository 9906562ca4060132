"""Rules 6 and 7: drift is budgeted, and the cure is never locked out."""

import pytest

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION, HOLD_ANNOTATION
from nodeward_api.units import format_time
from nodeward_operator.policy.summary import readiness
from tests.support.builders import DRIFT, UNREADY, gpu_pod, gpu_pool, pod
from tests.unit.policy.model import DEDICATED, GRACE, Model

GPU_OPERATOR = [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]


def busy_fleet(size, **on_drift):
    model = Model(gpu_pool(onDrift=on_drift))
    names = model.add_nodes(size)
    for name in names:
        model.run_pod(name, gpu_pod("job"))
    return model, names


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
        model.run_pod(name, gpu_pod("job"))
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
        ({"action": "Quarantine"}, "gpu.driver", {"job", "cuda", "web", "daemon"}),
        ({"action": "Drain"}, "gpu.driver", {"daemon"}),
        ({"action": "Drain", "drainPods": "Dependent"}, "gpu.driver", {"web", "daemon"}),
        ({"evictFor": ["gpu.health"]}, "gpu.driver", {"job", "cuda", "web", "daemon"}),
        ({"evictFor": ["gpu.health"]}, "gpu.health", set()),
    ],
)
def test_action_chooses_the_pods(on_drift, check, survivors):
    model, _ = busy_fleet(1, **on_drift)
    model.run_pod("n0", pod("cuda", gpus=1))
    model.run_pod("n0", pod("web"))
    model.run_pod("n0", pod("daemon"), ownerReferences=[{"kind": "DaemonSet"}])
    model.fail("n0", check=check)
    model.wait(130)
    assert model.running("n0") == survivors
    assert model.labels("n0") == ({"hardware": "gpu"} if "job" in survivors else {})


def test_failure_that_turns_severe_gets_its_own_wait():
    model, _ = busy_fleet(1, evictFor=["gpu.health"])
    model.fail("n0")
    model.wait(600)
    model.fail("n0", check="gpu.health")
    model.wait(100)
    assert model.running("n0") == {"job"}
    model.wait(30)
    assert model.running("n0") == set()


def test_strongest_action_across_pools_applies():
    model, _ = busy_fleet(1, action="Quarantine")
    model.apply(gpu_pool("strict", labels={}))
    model.fail("n0")
    model.wait(130)
    assert DRIFT in model.taints("n0")


def test_taints_that_would_lock_out_the_installer_are_withheld():
    model, _ = busy_fleet(1)
    model.add_daemon_set("nvidia-driver-daemonset", tolerations=GPU_OPERATOR)
    model.fail("n0")
    model.wait(130)
    assert (model.taints("n0"), model.running("n0")) == (set(), set())
    assert "daemonsets.tolerations" in model.standing("n0").repair_blocked


def test_installer_that_selects_on_a_gated_label_is_reported():
    model = Model(gpu_pool())
    model.add_node("n", failing=["gpu.driver"])
    everything = [{"operator": "Exists"}]
    model.add_daemon_set("nvidia-driver", tolerations=everything, nodeSelector={"hardware": "gpu"})
    assert "memberLabels" in model.standing("n").repair_blocked


def test_installer_must_tolerate_the_startup_taint():
    model = Model(gpu_pool(taints=[], startupTaints=["new"]))
    model.add_node("n", taints=[{"key": "new", "effect": "NoSchedule"}], failing=["gpu.driver"])
    model.add_daemon_set("nvidia-driver", tolerations=GPU_OPERATOR)
    assert "new:NoSchedule" in model.standing("n").repair_blocked


def test_repair_daemon_sets_are_configurable():
    model, _ = busy_fleet(1)
    model.add_daemon_set("amdgpu-installer")
    assert model.taints("n0") == {DEDICATED}
    model.set_limits(repairDaemonSets="default/amdgpu-*")
    model.add_daemon_set("amdgpu-installer")
    assert model.taints("n0") == set()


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
    assert readiness(model.standings["n0"]).status == status
