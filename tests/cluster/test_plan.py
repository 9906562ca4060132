"""What `plan` tells an admin, checked against the real scheduler and controllers."""

import yaml

from nodeward_api.names import NODES_PATH, POOLS_PATH
from tests.cluster.callers import (
    EVERYTHING_READ,
    as_file,
    ask,
    kubectl_apply,
    plan_of,
    reader,
)
from tests.support.builders import DEDICATED, daemon_set, gpu_pod, gpu_pool, pod, pool
from tests.support.in_process import on_a_terminal
from tests.support.lab import DAEMON_SETS, PODS, wait

ON_GPU_1 = {"kubernetes.io/hostname": "gpu-1"}


def nodes_with(lab, app):
    return {p["spec"].get("nodeName") for p in lab.list(PODS, labelSelector=f"app={app}")}


def test_a_new_taint_strands_the_pod_and_locks_out_the_daemon_set_as_foretold(lab):
    lab.add_node("gpu-1")
    lab.add_node("gpu-2", failing=["gpu.driver"])
    lab.add_node("cpu-1", gpus=0)
    lab.api.create(DAEMON_SETS, daemon_set("logs"))
    lab.run_pod(pod("pinned", nodeSelector=ON_GPU_1))
    lab.run_pod(pod("welcome", nodeSelector=ON_GPU_1, tolerations=[DEDICATED]))
    wait(lambda: nodes_with(lab, "logs") == {"gpu-1", "gpu-2", "cpu-1"})

    plan = plan_of(lab, gpu_pool())
    text = ask(lab, "plan", "-f", "-", text=as_file([gpu_pool()]))

    taint, nothing = "dedicated=gpu:NoSchedule", {"labels": {}, "taints": []}
    assert plan["nodes"] == [
        {
            "node": "gpu-1",
            "gains": {"labels": {"hardware": "gpu"}, "taints": [taint]},
            "loses": nothing,
        },
        {"node": "gpu-2", "gains": {"labels": {}, "taints": [taint]}, "loses": nothing},
    ]
    assert [(r["node"], r["state"], r["message"]) for r in plan["refused"]] == [
        ("gpu-2", "Refused", "gpu.driver broke; fix")
    ]
    assert [each for each in plan["stranded"] if each["pod"].startswith("default/")] == [
        {
            "pod": "default/pinned",
            "node": "gpu-1",
            "obstacles": [f"taint {taint}"],
            "fitsElsewhere": False,
        }
    ]
    assert [(each["daemonSet"], each["lockedOut"]) for each in plan["daemonSets"]] == [
        ("default/logs", ["gpu-1", "gpu-2"])
    ]
    assert text.status == 1
    for words in ("+ label hardware=gpu", "default/pinned", "is locked out by", "no operator"):
        assert words in text.out

    lab.operator()
    lab.apply(gpu_pool())
    lab.wait_for(ready=1, refused=1)
    assert lab.pod("pinned")["status"]["phase"] == "Running"
    lab.api.call("DELETE", PODS, query={"labelSelector": "app=logs"})
    wait(lambda: nodes_with(lab, "logs") == {"cpu-1"})
    wait(lambda: lab.api.get(f"{DAEMON_SETS}/logs")["status"]["desiredNumberScheduled"] == 1)
    lab.run_pod(pod("welcome-again", nodeSelector=ON_GPU_1, tolerations=[DEDICATED]))
    lab.api.create(PODS, pod("pinned-again", nodeSelector=ON_GPU_1))
    wait(lambda: "untolerated taint" in str(lab.pod("pinned-again")["status"]))

    # Deleting the pool again: the label goes, and with it the DaemonSet that selects it.
    lab.api.create(
        DAEMON_SETS,
        daemon_set("dcgm", **{k: gpu_pod("")["spec"][k] for k in ("nodeSelector", "tolerations")}),
    )
    lab.run_pod(gpu_pod("train"))
    wait(lambda: nodes_with(lab, "dcgm") == {"gpu-1"})
    plan = plan_of(lab, delete=["gpu"])
    assert [(each["by"], each["cause"]) for each in plan["evicted"]] == [
        ("DaemonSet", "default/dcgm")
    ]
    assert [(each["pod"], each["obstacles"]) for each in plan["stranded"]] == [
        ("default/train", ["nodeSelector hardware=gpu"])
    ]
    assert [each["pod"] for each in plan["labelsLost"]] == ["default/train"]
    lab.api.delete(f"{POOLS_PATH}/gpu")
    wait(lambda: not nodes_with(lab, "dcgm"))


def test_deleting_a_pool_reopens_its_failing_node_as_foretold(lab):
    lab.operator()
    lab.add_node("gpu-1")
    lab.apply(gpu_pool(onDrift={"after": "1h"}))
    lab.wait_for(ready=1)
    lab.report("gpu-1", failing=["gpu.driver"])
    lab.wait_for(suspect=1)

    result = ask(lab, "plan", "--delete", "gpu", "-o", "json")

    assert result.status == 1
    assert result.data["reopened"] == [{"node": "gpu-1", "checks": ["gpu.driver"]}]
    lab.api.delete(f"{POOLS_PATH}/gpu")
    wait(lambda: not lab.taints("gpu-1"))


def test_plan_heeds_a_setting_that_kubectl_apply_would_keep(lab):
    lab.add_node("gpu-1")
    kubectl_apply(lab, gpu_pool())
    lab.api.merge(f"{POOLS_PATH}/gpu", {"spec": {"mode": "Preview"}})
    edited = gpu_pool(labels={"accelerator": "yes"})

    plan = plan_of(lab, edited)
    kubectl_apply(lab, edited)

    spec = lab.api.get(f"{POOLS_PATH}/gpu")["spec"]
    assert (spec["mode"], spec["labels"]) == ("Preview", {"accelerator": "yes"})
    assert plan["nodes"] == []
    assert (
        plan["ifEnforced"][0]["message"]
        == "+label accelerator=yes, +taint dedicated=gpu:NoSchedule"
    )
    assert "keeps what was set outside the file in spec.mode" in plan["notes"][0]


def test_plan_needs_only_read_access_and_names_a_missing_right(lab):
    lab.add_node("gpu-1")
    text, before = as_file([gpu_pool()]), lab.list(NODES_PATH)
    viewer = reader(lab, "viewer", *EVERYTHING_READ)
    no_pods = reader(lab, "no-pods", *set(EVERYTHING_READ) - {"pods"})

    def plan(kubeconfig):
        return ask(lab, "plan", "-f", "-", "-o", "yaml", kubeconfig=kubeconfig, text=text)

    result = plan(viewer)
    assert yaml.safe_load(result.out)["nodes"][0]["gains"]["labels"] == {"hardware": "gpu"}
    assert lab.list(POOLS_PATH) == []
    assert [n["metadata"]["labels"] for n in lab.list(NODES_PATH)] == [
        before[0]["metadata"]["labels"]
    ]
    error = plan(no_pods).error
    assert 'cannot list resource "pods"' in error
    assert "ask for that permission" in error


def test_a_pool_that_cannot_be_deleted_is_refused(lab):
    lab.apply(pool("ssd"))

    assert "there is no pool sdd" in ask(lab, "plan", "--delete", "sdd").error
    both = ask(lab, "plan", "--delete", "ssd", "-f", "-", text=as_file([pool("ssd")]))
    assert "both applied and deleted" in both.error


def test_progress_and_colour_show_only_on_a_terminal(lab, tmp_path):
    lab.add_node("gpu-1", failing=["gpu.driver"])
    (file := tmp_path / "gpu.yaml").write_text(as_file([gpu_pool()]))

    shown, piped = (
        on_a_terminal("plan", "-f", file, kubeconfig=lab.kubeconfig),
        lab.nodeward("plan", "-f", file),
    )

    assert "Reading nodes" in shown
    assert "\x1b[31mRefused" in shown
    assert "Refused" in piped.stdout
    assert "\x1b" not in piped.stdout
    assert piped.stderr == ""
