"""Rule 11 and `exclusive`: a job that should live does live."""

import pytest

from tests.support.builders import DRIFT, gpu_pod, gpu_pool, owned_by, pod, pool
from tests.unit.policy.model import Model, busy_fleet

GENTLE = {"action": "Drain", "evictFor": ["gpu.health"], "after": "5m", "exclusive": True}


def test_label_stays_while_a_spared_pod_selects_on_it():
    model, _ = busy_fleet(1, action="Quarantine")
    model.run_pod("n0", gpu_pod("exporter"), **owned_by("DaemonSet"))
    model.fail("n0")
    model.wait(130)
    assert (model.state("n0"), model.labels("n0")) == ("Drifted", {"hardware": "gpu"})

    model.pods["n0"].pop(0)
    model.wait(30)
    assert model.labels("n0") == {}


@pytest.mark.parametrize("action", ["Drain", "Evict"])
def test_pod_that_outlasts_an_eviction_keeps_its_label(action):
    model = Model(gpu_pool(onDrift={"action": action}))
    model.add_node("n")
    model.run_pod("n", gpu_pod("app", tolerations=[{"operator": "Exists"}]))
    model.stubborn.add("app")
    model.fail("n")
    model.wait(130)
    assert (model.running("n"), model.labels("n")) == ({"app"}, {"hardware": "gpu"})


def test_label_that_was_withdrawn_under_a_pod_is_given_back():
    model = Model(gpu_pool(onDrift={"action": "Quarantine"}))
    model.add_node("n", failing=[])
    model.fail("n")
    model.wait(130)
    model.run_pod("n", gpu_pod("app"))
    model.wait(1)
    assert (model.labels("n"), model.closed("n")) == ({"hardware": "gpu"}, True)


def test_fault_takes_no_other_pools_label_from_a_spared_pod():
    model, _ = busy_fleet(1, action="Quarantine")
    four = [{"fact": "gpu.count", "operator": "Gte", "values": ["4"]}]
    model.apply(pool("big", match=four, checks=[], labels={"size": "big"}))
    model.apply(pool("facts", checks=[], memberLabels={"count": "{gpu.count}"}))
    model.run_pod("n0", pod("picky", nodeSelector={"size": "big", "count": "4"}))
    model.report("n0", gpus=3)
    model.wait(130)
    assert model.labels("n0") == {"hardware": "gpu", "size": "big", "count": "4"}


@pytest.mark.parametrize(
    "spec",
    [
        {"resourceClaims": [{"name": "gpu", "resourceClaimName": "one"}]},
        *(
            {"containers": [{"name": "a", "resources": {"limits": {name: "1"}}}]}
            for name in ("amd.com/gpu", "amd.com/cpx_nps4", "habana.ai/gaudi")
        ),
    ],
)
def test_dependent_drain_knows_every_way_to_hold_a_gpu(spec):
    model, _ = busy_fleet(1, action="Drain", drainPods="Dependent")
    model.run_pod("n0", pod("holder", **spec))
    model.fail("n0")
    model.wait(130)
    assert model.running("n0") == set()


def with_training_pool(**on_drift):
    model, _ = busy_fleet(1)
    model.apply(gpu_pool("training", labels={"training": "ready"}, onDrift=GENTLE | on_drift))
    model.stubborn.add("app")
    return model


def test_exclusive_pool_spares_its_pods_from_another_pools_action():
    model = with_training_pool()
    model.fail("n0")
    model.wait(7200)
    assert (model.running("n0"), DRIFT in model.taints("n0")) == ({"app"}, False)
    waits = {(each.wait.reason, each.wait.pool) for each in model.statuses["n0"].values()}
    assert waits == {("Quarantined", "training")}


def test_exclusive_pools_own_wait_and_action_count_where_it_evicts():
    model = with_training_pool()
    model.run_pod("n0", gpu_pod("willing"))
    model.fail("n0", check="gpu.health")
    model.wait(200)
    assert model.running("n0") == {"app", "willing"}
    model.wait(200)
    assert model.running("n0") == {"app"}
    wait = model.status("n0").wait
    assert (wait.reason, wait.pool, wait.pods) == ("EvictionBlocked", "training", ("default/app",))


def test_check_that_only_the_other_pool_names_goes_as_far_as_the_exclusive_action():
    model = with_training_pool(evictFor=None, drainPods="Dependent")
    model.apply(gpu_pool(checks=["custom.fan"]))
    model.report("n0", checks={"custom.fan": {}})
    model.run_pod("n0", pod("web"))
    model.run_pod("n0", pod("cuda", gpus=1))
    model.report("n0", failing=["custom.fan"], checks={"custom.fan": {}})
    model.wait(130)
    assert model.running("n0") == {"app", "web"}


def test_exclusive_pool_protects_also_in_preview():
    model = with_training_pool()
    model.apply(gpu_pool("training", mode="Preview", onDrift=GENTLE))
    model.fail("n0")
    model.wait(7200)
    assert model.running("n0") == {"app"}


def test_overlapping_pools_tell_one_outcome():
    model = with_training_pool(exclusive=False)
    model.fail("n0")
    model.wait(600)
    assert model.status("n0", "training").wait == model.status("n0").wait
    assert model.status("n0").wait.pool == "gpu"
