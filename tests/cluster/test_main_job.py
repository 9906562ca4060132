"""From applying a pool to deleting it, with real agents, scheduler and taint controller."""

import asyncio
from itertools import pairwise

import pytest

from nodeward_api.api_errors import ApiError
from nodeward_api.names import NODES_PATH, POOLS_PATH, STATE_ANNOTATION
from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member, fleet
from nodeward_cli.sandbox.hosts import break_host, fix_host
from nodeward_operator.cache.parse import node_from_json
from tests.support.builders import DRIFT, MOVE, STARTUP, UNREADY, gpu_pod, gpu_pool, pool
from tests.support.lab import PODS, wait

DEDICATED = "dedicated=gpu:NoSchedule"


def is_unschedulable(pod):
    return any(c.get("reason") == "Unschedulable" for c in pod["status"].get("conditions", ()))


def marks(lab, name):
    body = lab.api.get(f"{NODES_PATH}/{name}")
    metadata = body["metadata"]
    annotations = {k: v for k, v in metadata.get("annotations", {}).items() if "alpha" not in k}
    return metadata["labels"], body["spec"].get("taints"), annotations, metadata.get("finalizers")


def test_example_pools_mark_a_mixed_fleet(lab):
    lab.operator()
    lab.sandbox.join(*fleet(7), interval=30)

    assert lab.kubectl("apply", "-f", DEPLOY / "examples").returncode == 0

    members = {
        "gpu": {"gpu-1", "gpu-2", "gpu-3"},
        "gpu-training": {"gpu-3"},
        "ssd": {"gpu-1", "gpu-2", "gpu-3", "cpu-1", "arm-1", "db-1"},
        "hdd": {"hdd-1"},
        "arm64": {"arm-1"},
        "high-memory": {"gpu-1", "gpu-2", "gpu-3", "db-1"},
        "zone-a": {"gpu-1", "gpu-2", "cpu-1"},
        "database": {"db-1"},
    }
    for name, nodes in members.items():
        lab.wait_for(name, ready=len(nodes))
        assert {each.name for each in fleet(7) if lab.state(each.name, name)} == nodes
    assert lab.node("gpu-1").labels["example.com/gpu-model"] == "NVIDIA-A100-SXM4-80GB"
    assert "dedicated=database:NoSchedule" in lab.taints("db-1")
    header, row = map(str.split, lab.kubectl("get", "nodepools", "gpu").stdout.splitlines())
    assert " ".join(header) == "NAME NODES READY REFUSED SUSPECT DRIFTED GPUS STATUS AGE"
    assert " ".join(row[:-1]) == "gpu 3 3 0 0 0 12 Ready"
    assert "gpu-1   4" in lab.kubectl("get", "nwr").stdout
    assert lab.nodeward("status").returncode == 0


def test_new_node_is_admitted_in_one_patch_and_the_pending_pod_lands(lab):
    lab.operator()
    lab.apply(gpu_pool(startupTaints=[STARTUP["key"]]))
    lab.api.create(PODS, gpu_pod("train", gpus=1))
    wait(lambda: is_unschedulable(lab.pod("train")))
    history = lab.history(NODES_PATH)

    lab.sandbox.join(Member("new", GPU_MACHINE, taints=(STARTUP,)))

    wait(lambda: lab.pod("train")["spec"].get("nodeName") == "new")
    wait(lambda: "hardware" in history[-1]["metadata"]["labels"])
    seen = {
        (
            "hardware" in node.labels,
            DEDICATED in map(str, node.taints),
            all(taint.key != STARTUP["key"] for taint in node.taints),
            not node.record.empty,
        )
        for node in map(node_from_json, history)
    }
    assert seen == {(False,) * 4, (True,) * 4}


@pytest.mark.parametrize(
    ("fault", "reason", "advice"),
    [
        ("no-driver", "DriverNotInstalled", "install"),
        ("driver-mismatch", "DriverMismatch", "reboot"),
        ("no-runtime", "NoNvidiaRuntime", "nvidia-ctk"),
    ],
)
def test_broken_gpu_node_is_refused_and_says_why(lab, fault, reason, advice):
    lab.operator()
    lab.apply(gpu_pool(startupTaints=[STARTUP["key"]]))

    lab.sandbox.join(Member("sick", GPU_MACHINE, taints=(STARTUP,), fault=fault))

    [problem] = lab.wait_for(refused=1, ready=0)["problems"]
    assert (problem["node"], problem["state"], problem["reason"]) == ("sick", "Refused", reason)
    assert advice in problem["message"]
    assert "hardware" not in lab.node("sick").labels
    assert lab.taints("sick") == {DEDICATED, "example.com/unverified:NoSchedule"}
    assert advice in wait(lambda: lab.events("sick").get("Refused"))
    assert advice in lab.kubectl("describe", "node", "sick").stdout
    status = lab.nodeward("status")
    assert status.returncode == 1
    assert reason in status.stdout


def test_broken_driver_stops_new_pods_then_evicts_and_repair_brings_the_node_back(lab):
    lab.operator()
    lab.apply(gpu_pool(onDrift={"after": "1h", "recoverAfter": "1s"}))
    lab.sandbox.join(Member("gpu-1", GPU_MACHINE), interval=0.3)
    lab.run_pod(gpu_pod("old", annotations=MOVE))
    pods = lab.history(PODS)

    break_host(lab.sandbox.folder.host("gpu-1"), "driver-mismatch")

    lab.wait_for(suspect=1)
    assert lab.taints("gpu-1") == {DEDICATED, UNREADY}
    assert lab.node("gpu-1").labels["hardware"] == "gpu"
    lab.api.create(PODS, gpu_pod("new"))
    wait(lambda: is_unschedulable(lab.pod("new")))
    assert "deletionTimestamp" not in lab.pod("old")["metadata"]

    lab.apply(gpu_pool(onDrift={"after": "1s", "recoverAfter": "1s"}))

    wait(lambda: lab.pod("old") is None)
    assert lab.taints("gpu-1") == {DEDICATED, UNREADY, DRIFT}
    assert "hardware" not in lab.node("gpu-1").labels
    reasons = {c.get("reason") for pod in pods for c in pod["status"].get("conditions", ())}
    assert "DeletionByTaintManager" in reasons

    fix_host(lab.sandbox.folder.host("gpu-1"))

    wait(lambda: lab.pod("new")["spec"].get("nodeName") == "gpu-1")
    assert lab.taints("gpu-1") == {DEDICATED}
    wait(lambda: {"Suspect", "Drifted", "Recovered"} <= lab.events("gpu-1").keys())


def _three_nodes_with_a_past(lab):
    foreign = {"key": "team", "value": "a", "effect": "NoSchedule"}
    lab.add_node("plain", taints=[foreign])
    lab.add_node("by-hand", labels={"hardware": "gpu"})
    lab.add_node("other-value", labels={"hardware": "old"})
    before = {name: marks(lab, name) for name in ("plain", "by-hand", "other-value")}
    lab.apply(gpu_pool(overwrite=True, onDrift={"after": "0s", "haltAbove": "100%"}))
    lab.wait_for(ready=3)
    lab.keep_reporting("by-hand", failing=["gpu.driver"])
    lab.wait_for(ready=2, drifted=1)
    return before


def test_deleting_the_pool_puts_each_node_back(lab):
    lab.operator()
    before = _three_nodes_with_a_past(lab)

    lab.api.delete(f"{POOLS_PATH}/gpu")

    wait(lambda: {name: marks(lab, name) for name in before} == before)


def test_pool_deleted_while_the_operator_is_down_is_cleaned_up(lab):
    operator = lab.operator()
    before = _three_nodes_with_a_past(lab)
    lab.stop_cleanly(operator)
    lab.api.delete(f"{POOLS_PATH}/gpu")

    lab.operator()

    wait(lambda: {name: marks(lab, name) for name in before} == before)


def test_uninstall_leaves_no_trace_while_the_operator_still_runs(own_lab):
    lab = own_lab
    lab.operator()
    before = _three_nodes_with_a_past(lab)
    lab.cleanups.close()
    assert lab.nodeward("hold", "plain").returncode == 0

    assert lab.nodeward("uninstall").returncode == 0

    assert {name: marks(lab, name) for name in before} == before
    kinds = (
        "crd,clusterrole,clusterrolebinding,role,rolebinding,validatingadmissionpolicy,deploy,ds"
    )
    wait(lambda: "nodeward" not in lab.kubectl("get", kinds, "-A", "-o", "name").stdout)
    assert lab.events("by-hand") == {}
    missing = lab.nodeward("status")
    assert (missing.returncode, missing.stderr.count("\n")) == (2, 1)
    assert "nodeward install" in missing.stderr
    assert lab.nodeward("operator", timeout=60).returncode == 2
    assert lab.nodeward("uninstall").returncode == 0


def test_uninstall_needs_no_operator_and_can_keep_the_labels(own_lab):
    lab = own_lab
    operator = lab.operator()
    _three_nodes_with_a_past(lab)
    lab.cleanups.close()
    operator.stop()
    lab.patch_node("other-value", metadata={"annotations": {STATE_ANNOTATION: "{"}})

    result = lab.nodeward("uninstall", "--keep-labels")

    assert result.returncode == 1
    assert "other-value is not put back" in result.stderr
    assert lab.node("plain").labels["hardware"] == "gpu"
    assert lab.taints("plain") == {DEDICATED, "team=a:NoSchedule"}
    assert lab.taints("by-hand") == {DEDICATED}
    assert marks(lab, "plain")[2] == {}


def test_rival_writer_loses_no_taint_during_a_rollout(lab):
    nodes = [f"n{number}" for number in range(8)]
    for name in nodes:
        lab.add_silent_node(name)
    lab.operator()
    added = {name: set() for name in nodes}
    done = False

    async def rival(name):
        admin, path = lab.sandbox.admin, f"{NODES_PATH}/{name}"
        node = await admin.get(path)
        while not done:
            taint = {"key": f"rival-{len(added[name])}", "effect": "PreferNoSchedule"}
            patch = {
                "metadata": {"resourceVersion": node["metadata"]["resourceVersion"]},
                "spec": {"taints": [*node["spec"].get("taints", ()), taint]},
            }
            try:
                node = await admin.merge(path, patch)
                added[name].add(f"{taint['key']}:PreferNoSchedule")
                await asyncio.sleep(0.05)
            except ApiError:
                node = await admin.get(path)

    lab.sweep()
    rivals = [lab.in_background(rival(name)) for name in nodes]
    for value in "abcde":
        lab.apply(pool("team", taints=[{"key": "team", "value": value, "effect": "NoSchedule"}]))
        wait(lambda v=value: all(f"team={v}:NoSchedule" in lab.taints(name) for name in nodes))
    done = True
    for each in rivals:
        each.result()

    for name in nodes:
        assert len(added[name]) > 1
        assert lab.taints(name) == added[name] | {"team=e:NoSchedule"}


def test_nothing_is_written_while_nothing_changes_nor_after_a_restart(lab):
    operator = lab.operator()
    lab.add_node("good")
    lab.add_node("bad", failing=["gpu.driver"])
    lab.add_silent_node("silent")
    lab.apply(gpu_pool())
    lab.wait_for(ready=1, refused=1, pending=1)
    nodes, pools = lab.history(NODES_PATH), lab.history(POOLS_PATH)

    for beat in range(3):
        lab.report("good")
        lab.report("bad", failing=["gpu.driver"])
        heartbeat = {"type": "Ready", "status": "True", "message": str(beat)}
        lab.api.merge(f"{NODES_PATH}/good/status", {"status": {"conditions": [heartbeat]}})
        lab.sweep()
    lab.stop_cleanly(operator)
    lab.operator()
    lab.sweep()

    assert [body["status"]["conditions"][0]["message"] for body in nodes] == ["0", "1", "2"]
    assert all(a["metadata"]["labels"] == b["metadata"]["labels"] for a, b in pairwise(nodes))
    assert [body for body in pools if body["metadata"]["name"] == "gpu"] == []
