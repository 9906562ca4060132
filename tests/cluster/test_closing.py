"""Rules 5, 10 and 11, with the real scheduler and taint controller."""

import json

from nodeward_api.names import POOLS_PATH
from tests.support.builders import DRIFT, NEW_DRIVER, STARTUP, UNREADY, gpu_pod, gpu_pool
from tests.support.lab import PODS, wait

QUICK = {"after": "0s", "haltAbove": 2, "maxConcurrent": 2}


def test_renamed_pool_keeps_failing_nodes_closed_and_a_spared_pods_label(lab):
    lab.operator()
    lab.add_node("sick")
    spec = {"onDrift": QUICK | {"action": "Quarantine"}}
    lab.apply(gpu_pool(**spec))
    lab.run_pod(gpu_pod("job"))
    lab.add_node("short")
    lab.wait_for(ready=2)
    lab.keep_reporting("sick", failing=["gpu.driver"])
    lab.keep_reporting("short", gpus=3)
    lab.wait_for(drifted=2, headline="Degraded", available=0)
    versions = lab.history("/api/v1/nodes")

    lab.apply(gpu_pool("renamed", **spec))
    lab.api.delete(f"{POOLS_PATH}/gpu")
    lab.wait_for("renamed", drifted=2)

    assert versions
    for body in versions:
        assert "nodeward.io/unready" in {taint["key"] for taint in body["spec"]["taints"]}
        assert ("hardware" in body["metadata"]["labels"]) == (body["metadata"]["name"] == "sick")
    lab.api.delete(f"{PODS}/job")
    wait(lambda: "hardware" not in lab.node("sick").labels)


def test_refused_node_trades_its_startup_taint_for_unready(lab):
    lab.operator()
    spec = {"closeRefused": True, "startupTaints": [STARTUP["key"]], "taints": []}
    lab.apply(gpu_pool(onDrift={"afterRestart": "1s"}, **spec))
    lab.add_node("n", taints=[STARTUP], failing=["gpu.driver"])
    wait(lambda: lab.taints("n") == {UNREADY})
    assert lab.state("n") == "Refused"


def test_acceptance_in_a_restored_pool_evicts_nothing(lab):
    lab.operator()
    lab.add_node("n")
    lab.apply(gpu_pool(onDrift=QUICK))
    lab.wait_for(ready=1)
    backup = gpu_pool(onDrift=QUICK)
    backup["metadata"]["annotations"] = {"nodeward.io/accept": "2"}
    lab.api.delete(f"{POOLS_PATH}/gpu")
    assert lab.kubectl("apply", "-f", "-", input=json.dumps(backup)).returncode == 0
    lab.wait_for(ready=1)
    lab.keep_reporting("n")

    lab.api.merge(f"{POOLS_PATH}/gpu", {"spec": {"require": NEW_DRIVER}})

    lab.wait_for_words("n", "never passed")
    assert lab.nodeward("accept", "pool/gpu").returncode == 0
    wait(lambda: DRIFT in lab.taints("n"))
