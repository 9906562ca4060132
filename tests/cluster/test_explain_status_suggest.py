"""`explain`, `status`, `suggest` and completion, on a real control plane."""

import json
import shutil
import subprocess
import sys

import yaml

from nodeward_api.names import POOLS_PATH
from nodeward_cli.completion import complete_for_kubectl
from nodeward_cli.sandbox.hosts import Machine
from nodeward_cli.sandbox.kubelets import LINGER_ANNOTATION
from nodeward_cli.sandbox.processes import nodeward
from tests.cluster.callers import add_incident, ask, plan_of, reader
from tests.support.builders import (
    DEDICATED,
    MOVE,
    STARTUP,
    disruption_budget,
    gpu_pod,
    gpu_pool,
    pod,
    pool,
)
from tests.support.dra import DRA, gpu_slice
from tests.support.lab import BUDGETS, PODS, wait

HDD = [{"fact": "disk.type", "operator": "In", "values": ["hdd"]}]


def by(key, items):
    return {item[key]: item for item in items}


def test_explain_tells_the_whole_story_of_a_failing_node(lab):
    lab.operator()
    lab.add_node("gpu-1", labels={"hardware": "gpu"})
    lab.add_node("gpu-2", failing=["gpu.health"], taints=[STARTUP])
    lab.kubectl("label", "node", "gpu-1", "team=ml", check=True)
    lab.apply(
        gpu_pool(startupTaints=[STARTUP["key"]], onDrift={"after": "1h"}),
        pool("hdd", match=HDD),
        pool("zone", nodeSelector={"matchLabels": {"zone": "a"}}),
    )
    lab.wait_for(ready=1, refused=1)
    assert ask(lab, "explain", "gpu-1").status == 0
    lab.report("gpu-1", failing=["gpu.driver"], facts={"cpu.model": "red\x1b[31m"})
    wait(lambda: "Suspect" in lab.events("gpu-1"))

    result, text = (
        ask(lab, "explain", "gpu-1", "-o", "json"),
        ask(lab, "explain", "node/gpu-1").out,
    )

    account = result.data
    assert result.status == 1
    assert [(each["pool"], each["state"], each["why"]) for each in account["pools"]] == [
        ("gpu", "Suspect", "gpu.count Gt 0 (it has 4)"),
        ("hdd", "NotMember", "match wants disk.type In hdd (it has ssd)"),
        ("zone", "NotMember", "nodeSelector wants zone In a (it has no such label)"),
    ]
    assert by("name", account["checks"])["gpu.driver"]["hint"] == "fix"
    assert (account["facts"]["gpu.count"], len(account["gpus"])) == (4, 4)
    labels = by("mark", account["labels"])
    assert labels["team=ml"]["owner"] == "kubectl-label"
    assert (labels["hardware=gpu"]["pools"], labels["hardware=gpu"]["note"][:7]) == (
        ["gpu"],
        "adopted",
    )
    assert by("mark", account["taints"])["nodeward.io/unready:NoSchedule"]["owner"] == "nodeward"
    stored = lab.problem("gpu-1")["wait"]
    assert (account["phase"], account["wait"] | {"message": account["next"][0]}) == (
        "Closed",
        stored,
    )
    assert lab.problem("gpu-1")["message"].endswith(account["next"][0])
    assert "Suspect" in [each["reason"] for each in account["history"]]
    assert "(in 59m" in text or "(in 1h0m)" in text
    assert "fix: fix" in text
    assert "red\\x1b[31m" in text
    assert "a startup taint, lifted on admission to gpu" in ask(lab, "explain", "gpu-2").out
    assert "there is no node gpu-9" in ask(lab, "explain", "gpu-9").error


def test_explain_counts_the_other_nodes_before_it_promises_an_eviction(lab):
    lab.operator()
    nodes = ("gpu-1", "gpu-2", "gpu-3")
    for name in nodes:
        lab.add_node(name)
    lab.apply(gpu_pool(onDrift={"after": "0s", "haltAbove": 1}))
    lab.wait_for(ready=3)
    for name in nodes:
        lab.report(name, failing=["gpu.driver"])
    lab.wait_for(suspect=3)
    lab.keep_reporting(*nodes, failing=["gpu.driver"])
    lab.wait_until_it_waits("gpu-1", "Halted")

    account = ask(lab, "explain", "gpu-1", "-o", "json").data

    (outcome,) = account["next"]
    assert "while too many nodes fail" in outcome
    assert account["evictsAt"] is None


def test_a_drain_that_a_budget_blocks_goes_as_explain_foretold(lab):
    lab.operator()
    lab.add_node("gpu-1")
    on_drift = {"action": "Drain", "drainPods": "Dependent", "after": "0s"}
    lab.apply(gpu_pool(onDrift=on_drift))
    lab.wait_for(ready=1)
    lab.run_pod(gpu_pod("guarded", labels={"app": "guarded"}, annotations=MOVE))
    lab.run_pod(gpu_pod("free", annotations=MOVE))
    lab.run_pod(pod("unrelated", tolerations=[DEDICATED]))
    lab.api.create(BUDGETS, disruption_budget("guarded", keeps=1))
    wait(lambda: lab.api.get(f"{BUDGETS}/guarded")["status"]["currentHealthy"] == 1)
    lab.report("gpu-1", failing=["gpu.driver"])
    lab.wait_for(suspect=1)

    foretold = by("pod", ask(lab, "explain", "gpu-1", "-o", "json").data["pods"])
    assert "a drain evicts 1 pod (default/free)" in ask(lab, "explain", "gpu-1").out
    lab.keep_reporting("gpu-1", failing=["gpu.driver"])
    wait(lambda: lab.condition("EvictionBlocked") and lab.pod("free") is None)

    fates = [foretold[f"default/{name}"]["fate"] for name in ("free", "guarded", "unrelated")]
    assert fates == ["Drained", "Blocked", "Stays"]
    assert {each["metadata"]["name"] for each in lab.list(PODS)} == {"guarded", "unrelated"}
    text = ask(lab, "explain", "gpu-1").out
    blocked = "pod default/guarded cannot be evicted: the PodDisruptionBudget default/guarded"
    assert blocked in text
    [problem] = ask(lab, "status", "-o", "json").data["pools"][0]["problems"]
    [sentence] = problem["next"]
    assert sentence in ask(lab, "explain", "gpu-1", "-o", "json").data["next"]
    drifted = wait(lambda: lab.events("gpu-1").get("Drifted"))
    assert blocked in drifted
    assert plan_of(lab, gpu_pool(onDrift=on_drift))["nodes"] == []
    viewer = reader(lab, "viewer", "nodes", "nodepools", "nodereports")
    partial = ask(lab, "explain", "gpu-1", kubeconfig=viewer)
    assert (partial.status, "not taken into account: the pods" in partial.out) == (1, True)
    assert blocked in partial.out
    assert blocked in ask(lab, "status", "--nodes", kubeconfig=viewer).out
    only_pools = reader(lab, "only-pools", "nodepools")
    for few_rights in (viewer, only_pools):
        assert blocked in ask(lab, "status", kubeconfig=few_rights).out
    assert ask(lab, "suggest", kubeconfig=viewer).err == ""


def pool_on(node, name, **spec):
    selector = {"matchLabels": {"kubernetes.io/hostname": node}}
    on_drift = {"after": "0s", **spec.pop("onDrift", {})}
    return gpu_pool(name, nodeSelector=selector, onDrift=on_drift, **spec)


def status_of(lab, pool_name):
    """Its one problem's row in the table."""
    return ask(lab, "status", pool_name).out.split("MESSAGE\n")[1].splitlines()[0]


def test_status_names_the_worst_fault_and_the_pool_that_delays(lab):
    lab.operator()
    for node in ("kept", "two", "spared"):
        lab.add_node(node)
    lab.apply(
        pool_on("kept", "kept"),
        pool_on("two", "narrow", onDrift={"action": "Drain", "drainPods": "Affected"}),
        pool_on("two", "wide", onDrift={"action": "Drain"}),
        pool_on("spared", "repairs", repair={"remedies": ["Reboot"], "waitForPods": "0s"}),
        pool_on("spared", "db", onDrift={"action": "Quarantine", "exclusive": True}),
    )
    lab.run_pod(pod("keep", nodeName="kept", annotations={"nodeward.io/do-not-evict": "true"}))
    lab.run_pod(pod("data", nodeName="spared"))
    for name in ("on-bad", "on-good"):
        lab.run_pod(pod(name, nodeName="two", gpus=1, annotations=MOVE))
    for name in ("kept", "wide", "db"):
        lab.wait_for(name, ready=1)
    xid = {"reason": "FatalXid", "devices": [{"address": "0000:00:00.0"}], "remedy": "Reboot"}
    fatal = {"checks": {"gpu.health": xid}, "remedies": ["Reboot"]}
    stop = lab.keep_reporting("kept", failing=["gpu.driver"])
    lab.keep_reporting("spared", failing=["gpu.health"], **fatal)
    holders = {0: ["default/on-bad"], 1: ["default/on-good"]}
    lab.report("two", failing=["gpu.health"], holders=holders, **fatal)

    lab.wait_until_it_waits("kept", "DoNotEvict")
    stop()
    lab.keep_reporting("kept", failing=["gpu.driver", "gpu.health"], **fatal)
    wait(lambda: lab.problem("kept", "kept")["reason"] == "FatalXid")
    assert status_of(lab, "kept").split()[3:6] == ["FatalXid", "gpu.health", "broke;"]
    assert "it waits for pod default/keep" in status_of(lab, "kept")

    lab.wait_for("narrow", suspect=1)
    assert (
        "a drain evicts 2 pods (default/on-bad, default/on-good)" in ask(lab, "explain", "two").out
    )
    lab.keep_reporting("two", failing=["gpu.health"], holders=holders, **fatal)
    wait(lambda: not (lab.pod("on-bad") or lab.pod("on-good")))

    lab.wait_for_words("spared", "Reboot waits", "repairs")
    assert status_of(lab, "repairs").endswith(
        'Reboot waits for pod default/data, which pool db does not evict ("kubectl -n default '
        'delete pod data")'
    )


def test_explain_names_the_node_that_holds_the_slot(lab):
    lab.operator()
    for node in ("first", "second"):
        lab.add_node(node)
    lab.apply(gpu_pool(onDrift={"after": "0s", "maxConcurrent": 1, "haltAbove": "100%"}))
    lab.wait_for(ready=2)
    slow = {**MOVE, LINGER_ANNOTATION: "true"}
    lab.run_pod(pod("slow", nodeName="first", annotations=slow, terminationGracePeriodSeconds=600))
    lab.run_pod(pod("next", nodeName="second", annotations=MOVE))
    lab.keep_reporting("first", failing=["gpu.driver"])
    wait(lambda: "deletionTimestamp" in lab.pod("slow")["metadata"])
    lab.keep_reporting("second", failing=["gpu.driver"])
    lab.wait_until_it_waits("second", "DrainSlot")

    assert ask(lab, "explain", "second", "-ojson").data["next"][0] == (
        "it waits for a free slot under pool gpu's onDrift.maxConcurrent, held by first"
    )
    pods = by("pod", ask(lab, "explain", "first", "-ojson").data["pods"])
    assert pods["default/slow"]["fate"] == "Leaving"


def test_status_shows_members_that_take_no_pod_a_pause_and_an_empty_pool(lab):
    lab.operator()
    for name in ("held", "cordoned", "fine", "broken"):
        lab.add_node(name, failing=["gpu.driver"] if name == "broken" else [])
    lab.apply(gpu_pool(), pool("hdd", match=HDD))
    ask(lab, "hold", "held")
    lab.patch_node("cordoned", spec={"unschedulable": True})
    lab.wait_for(ready=3, available=1, held=1, refused=1)
    lab.wait_for("hdd")

    table, data = ask(lab, "status").out, ask(lab, "status", "--nodes", "-o", "json").data

    print(table, ask(lab, "status", "--nodes").out)
    row = dict(zip(*map(str.split, table.splitlines()[-3:-1]), strict=True))
    assert [row[key] for key in ("READY", "AVAILABLE", "HELD", "STATUS")] == [*"311", "Degraded"]
    assert "2 Ready members cannot take a pod" in table
    assert 'hdd: it wants disk.type In hdd, and nodes report "ssd"' in table
    assert data["pools"][0]["summary"] == "Ready"
    assert [(each["name"], each["available"], each["caveat"]) for each in data["nodes"]] == [
        ("broken", False, ""),
        ("cordoned", False, "cordoned"),
        ("fine", True, ""),
        ("held", False, "held"),
    ]
    assert "gpu.driver broke" in ask(lab, "status", "gpu", "--nodes").out
    lab.set_limits(paused="true")
    lab.wait_for(headline="Paused")
    assert ask(lab, "status", "gpu").out.splitlines()[-1].endswith("Paused")


def test_the_history_and_the_bundle_keep_both_episodes_of_one_fault(lab, tmp_path):
    lab.add_node("gpu-1", first_gpu={"serial": "S123"})
    lab.patch_node("gpu-1", metadata={"annotations": {"example.com/private": "x"}})
    for days_ago in (2, 1):
        add_incident(lab, "gpu-1", days_ago, "XID 79")

    data = ask(lab, "explain", "gpu-1", "-ojson", "--bundle", tmp_path / "rma.tar.gz").data
    ask(lab, "explain", "gpu-1", "--bundle", tmp_path / "rma.zip")

    assert [each["message"] for each in data["history"]] == ["XID 79", "XID 79"]
    for archive in ("rma.tar.gz", "rma.zip"):
        shutil.unpack_archive(tmp_path / archive, tmp_path / f"{archive}.d")
        files = {each.name: each.read_text() for each in tmp_path.glob(f"{archive}.d/gpu-1/*")}
        assert len(json.loads(files["incidents.json"])) == 2
        assert "S123" in files["explain.txt"]
        assert "S123" in files["nodereport.json"]
        assert "example.com/private" not in files["node.json"]
    assert "cannot write" in ask(lab, "explain", "gpu-1", "--bundle", tmp_path / "no/a.zip").error


def test_a_failing_check_that_no_pool_names_has_a_row_in_status(lab):
    lab.operator()
    lab.add_node("gpu-1", failing=["gpu.health"])
    lab.apply(gpu_pool(checks=["gpu.driver"]))
    lab.wait_for(ready=1)

    for flags in ([], ["--nodes"]):
        result = ask(lab, "status", *flags)
        assert result.status == 0
        assert "gpu.health fails, and no pool acts on it: gpu.health broke" in result.out


def test_gpus_that_only_dra_offers_count_as_advertised(lab):
    lab.add_node("gpu-1", machine=Machine())
    lab.apply(gpu_pool(checks=["gpu.advertised"]))

    def advertised():
        checks = ask(lab, "explain", "gpu-1", "-ojson").data["checks"]
        return by("name", checks)["gpu.advertised"]["status"]

    assert advertised() == "Fail"
    devices = [{"uuid": f"GPU-{number}"} for number in range(4)]
    lab.api.create(f"{DRA}/resourceslices", gpu_slice("gpu-1", devices))
    lab.cleanups.callback(lab.api.delete, f"{DRA}/resourceslices")
    assert advertised() == "Pass"


def test_status_follows_a_rollout_and_gates_on_it(lab):
    lab.add_node("gpu-1", failing=["gpu.driver"])

    def start(*flags):
        command = nodeward("status", "gpu", f"--kubeconfig={lab.kubeconfig}", "-o", "json", *flags)
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        lab.cleanups.enter_context(process)
        lab.cleanups.callback(process.kill)
        return process

    watching, waiting = start("--watch"), start("--wait")
    changes = map(json.loads, watching.stdout)
    assert next(changes)["missing"] == ["gpu"]
    assert "there is no pool gpu" in waiting.stderr.readline()
    assert "there is no pool gpu" in ask(lab, "status", "gpu").error

    lab.operator()
    lab.apply(gpu_pool())
    next(change for change in changes if any(p.get("refused") for p in change["pools"]))
    assert ask(lab, "status", "--wait", "--for=rollout").status == 0
    late = ask(lab, "status", "--wait", "--timeout=0s")
    assert (late.status, waiting.poll()) == (1, None)
    assert "gave up after 0 s: pool gpu: 1 Refused" in late.err
    assert "gpu.driver broke" in late.out

    lab.report("gpu-1")
    next(change for change in changes if change["pools"][0]["ready"])
    assert json.loads(waiting.stdout.read())["pools"][0]["ready"] == 1
    assert waiting.wait() == 0


def test_suggested_pools_apply_cleanly_and_take_over_what_was_set_by_hand(lab):
    team = {"key": "team", "value": "ml", "effect": "NoSchedule"}
    lab.add_node("gpu-1", labels={"accelerator": "nvidia", "disk": "SSD"})
    lab.add_node("gpu-2")
    lab.add_node("cpu-1", gpus=0, labels={"team": "ml", "rack": "1e3"}, taints=[team])
    lab.add_node("old-1", gpus=0, labels={"disk": "SSD"}, facts={"disk.type": "hdd"})
    lab.operator()

    result = ask(lab, "suggest")
    data = ask(lab, "suggest", "-o", "json")

    assert result.status == 1
    assert data.data["contradictions"] == [
        {
            "node": "old-1",
            "label": "disk=SSD",
            "found": "disk.type is hdd",
            "fix": "kubectl label node old-1 disk-",
        }
    ]
    assert "kubectl label node old-1 disk-" in result.out
    assert list(yaml.safe_load_all(result.out)) == data.data["items"]
    assert ask(lab, "plan", "-f", "-", "-o", "json", text=data.out).data["conflicts"] == []
    assert lab.kubectl("apply", "-f", "-", input=result.out).returncode == 0
    assert ask(lab, "status", "--wait").status == 0
    ready = {each["metadata"]["name"]: each["status"]["ready"] for each in lab.list(POOLS_PATH)}
    assert ready == {"gpu": 2, "ssd": 3, "hdd": 1, "team-ml": 1}
    assert {"accelerator": "nvidia", "disk": "SSD"}.items() <= lab.node("gpu-2").labels.items()
    assert ask(lab, "suggest", "-o", "json").data["items"] == []
    group = yaml.safe_load(ask(lab, "suggest", "--node-group", "gpu").out)
    assert group["nodeTemplate"]["labels"]["example.com/gpu-model"] == "Tesla-T4"


def test_the_names_in_the_cluster_are_completed(lab, monkeypatch, capsys):
    lab.add_silent_node("gpu-1")
    lab.add_silent_node("cpu-1")
    lab.apply(gpu_pool())
    lab.api.create(PODS, pod("web", schedulerName="none"))
    monkeypatch.setenv("KUBECONFIG", str(lab.kubeconfig))

    def tab(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["kubectl_complete-nodeward", *words])
        complete_for_kubectl()
        return capsys.readouterr().out.split()[:-1]

    assert tab("explain", "") == ["cpu-1", "gpu-1"]
    assert tab("hold", "g") == ["gpu-1"]
    assert tab("plan", "--delete", "") == ["gpu"]
    assert tab("waive", "gpu") == ["gpu-1", "gpu"]
    assert tab("waive", "gpu-1", "portd") == tab("waive", "-l", "a=b", "PortD") == ["PortDown"]
    assert tab("why", "") == ["web"]


def test_each_command_names_the_right_that_it_lacks(lab):
    nobody = reader(lab, "nobody", "leases")

    for words in (
        ["explain", "gpu-1"],
        ["suggest"],
        ["status", "--wait"],
        ["dashboard", "--port=0"],
    ):
        error = ask(lab, *words, kubeconfig=nobody).error
        assert "is forbidden" in error
        assert "ask for that permission" in error
