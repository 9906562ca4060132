"""What the commands say in the cases that mislead most easily."""

import json

import pytest
import yaml

from nodeward_api.api_errors import ApiError
from nodeward_api.names import DAEMON_SETS_PATH, NODES_PATH
from tests.cluster.callers import add_incident, as_file, ask, plan_of
from tests.support.builders import DEDICATED, daemon_set, gpu_pool, job, pod, pool
from tests.support.in_process import call
from tests.support.lab import JOBS, PODS, wait
from tests.support.repairs import add_spare_node, repairing_pool

DAEMON_SETS = DAEMON_SETS_PATH.replace("daemonsets", "namespaces/default/daemonsets")


def test_plan_names_what_kubectl_would_drop_from_the_file(lab):
    glued = yaml.safe_dump(pool("a")) + yaml.safe_dump(pool("b"))
    twice = as_file([pool("a"), pool("a")])

    assert "metadata is also set on line 3" in ask(lab, "plan", "-f", "-", text=glued).out
    assert "pool a is also at <stdin>:1" in ask(lab, "plan", "-f", "-", text=twice).out


def test_plan_of_a_folder_names_the_pools_that_it_lacks_and_can_prune_them(lab, tmp_path):
    lab.operator()
    lab.add_node("a")
    lab.apply(gpu_pool(), pool("kept"))
    lab.wait_for(ready=1)
    (tmp_path / "kept.json").write_text(json.dumps(pool("kept")))

    assert "pool gpu is not in these files" in ask(lab, "plan", "-f", str(tmp_path)).out
    assert "not in these" not in ask(lab, "plan", "-f", str(tmp_path / "kept.json")).out
    assert "- label hardware=gpu" in ask(lab, "plan", "-f", str(tmp_path), "--prune").out
    assert "pass -f FOLDER" in ask(lab, "plan", "--delete=gpu", "--prune").error


def test_a_pod_that_fits_elsewhere_is_no_finding(lab):
    lab.add_node("a")
    lab.add_node("cpu", gpus=0)
    lab.run_pod(pod("web", nodeName="a"))

    planned = ask(lab, "plan", "-f", "-", text=as_file([gpu_pool()]))

    assert (planned.status, "unable to return" in planned.out) == (0, False)
    assert "default/web" in planned.out


def test_plan_and_doctor_name_a_daemon_set_that_noexecute_would_remove(lab):
    lab.add_node("a")
    drift = {"key": "nodeward.io/drift", "operator": "Exists"}
    lab.api.create(DAEMON_SETS, daemon_set("logs", tolerations=[DEDICATED]))
    lab.api.create(DAEMON_SETS, daemon_set("ready", tolerations=[DEDICATED, drift]))

    [note] = [each for each in plan_of(lab, gpu_pool())["notes"] if "DaemonSet" in each]
    assert note.startswith("DaemonSet default/logs loses its pod")
    assert "{key: nodeward.io/drift, operator: Exists}" in note
    assert "DaemonSet" not in str(plan_of(lab, gpu_pool(onDrift={"action": "Drain"}))["notes"])
    lab.apply(gpu_pool())
    checks = {each["name"]: each for each in ask(lab, "doctor", "-ojson").data["checks"]}
    assert checks["daemonsets"]["notes"] == [note]


def test_why_leads_with_what_keeps_a_pod_from_existing_or_starting(lab):
    lab.add_node("a")
    queued = job("train")
    queued["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team-a"}
    queued["spec"]["suspend"] = True
    lab.api.create(JOBS, queued)
    claims = [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]
    lab.api.create(PODS, pod("dra", resourceClaims=claims))
    volumes = [
        {"name": "a", "configMap": {"name": "settings"}},
        {"name": "b", "secret": {"secretName": "extra", "optional": True}},
    ]
    lab.api.create(PODS, pod("config", volumes=volumes, nodeSelector={"no": "node"}))

    def first_line(name):
        return ask(lab, "why", name).out.splitlines()[0]

    assert "is suspended, in Kueue's queue team-a" in first_line("job/train")
    assert "until its ResourceClaimTemplate one-gpu exists" in first_line("dra")
    assert "until its ConfigMap settings exists" in first_line("config")


def test_the_obstacle_that_the_user_can_fix_comes_first(lab):
    lab.add_node("a", labels={"hardware": "gpu"}, taints=[DEDICATED])
    for n in range(10):
        lab.add_node(f"other-{n}", taints=[{"key": f"team-{n // 2}", "effect": "NoSchedule"}])
    lab.api.create(PODS, pod("train", nodeSelector={"hardware": "gpu"}))

    first, *rest = ask(lab, "why", "train", "-ojson").data["obstacles"]

    assert (first["rule"], len(rest)) == ("taint dedicated=gpu:NoSchedule", 6)


@pytest.mark.parametrize(
    "claim", [{"name": "gpu"}, {"name": "gpu", "source": {"resourceClaimName": "mine"}}]
)
def test_lint_finds_a_claim_that_the_api_server_rejects(lab, claim):
    def lint(entry):
        body = {"apiVersion": "v1", "kind": "Pod", **pod("p", resourceClaims=[entry])}
        return call("lint", "-", "-ojson", stdin=json.dumps(body).encode()).data["findings"]

    with pytest.raises(ApiError, match="resourceClaims"):
        lab.api.create(PODS, pod("p", resourceClaims=[claim]))
    assert "resourceClaims[0]" in lint(claim)[0]["field"]
    assert not lint({"name": "gpu", "resourceClaimName": "mine"})


def test_pools_in_preview_call_no_hand_set_taint_a_leftover(lab):
    lab.operator()
    lab.add_node("a", taints=[DEDICATED])
    others = gpu_pool("big", mode="Preview", nodeSelector={"matchLabels": {"size": "big"}})
    lab.apply(gpu_pool(mode="Preview"), others, pool("all", mode="Preview", labels={"a": "b"}))
    lab.wait_for("all", ready=1)
    lab.wait_for(ready=1)
    lab.sweep()

    assert "kubectl taint" not in ask(lab, "status").out


def test_preview_says_that_enforce_would_reopen_a_recovered_node(lab):
    lab.operator()
    lab.add_node("a")
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    lab.wait_for(ready=1)
    stop = lab.keep_reporting("a", failing=["gpu.driver"])
    lab.wait_for(drifted=1)
    lab.apply(gpu_pool(onDrift={"after": "0s"}, mode="Preview"))
    wait(lambda: lab.status().get("preview"))
    stop()
    lab.report("a")

    wait(lambda: "a: reopen it" in ask(lab, "status").out)


def test_status_names_every_failing_check_that_no_pool_acts_on(lab):
    lab.add_node("a", failing=["gpu.driver", "runtime.config"])

    def unwatched():
        return {each["check"] for each in ask(lab, "status", "-ojson").data.get("unwatched", ())}

    assert wait(unwatched) == {"gpu.driver", "runtime.config"}
    assert ask(lab, "status", "--nodes").out.count("no pool acts on it") == 2


def test_a_halt_is_said_once_and_like_nodes_share_a_row(lab):
    lab.operator()
    for name in "abc":
        lab.add_node(name)
    lab.apply(gpu_pool(onDrift={"after": "2s", "haltAbove": 1}))
    lab.wait_for(ready=3)
    lab.keep_reporting(*"abc", failing=["gpu.driver"])
    wait(lambda: [p["wait"]["for"] for p in lab.status()["problems"]] == ["Halt"] * 3)

    shown = ask(lab, "status").out

    assert shown.count("haltAbove") == 1
    assert shown.splitlines()[1].split()[:5] == ["gpu", "a,", "b,", "c", "Suspect"]


def test_a_failing_node_looks_failing_in_its_second_pool_and_its_gpus(lab):
    operator = lab.operator()
    add_spare_node(lab)
    lab.add_node("a")
    lab.apply(repairing_pool(burn_in=False, remedies=["Reboot"]), pool("all", labels={"a": "b"}))
    lab.wait_for(ready=1)
    fault = {"failing": ["gpu.driver"], "checks": {"gpu.driver": {"remedy": "Reboot"}}}
    lab.keep_reporting("a", remedies=["Reboot"], **fault)

    lab.wait_for_words("a", "being repaired, as gpu.driver fails in pool gpu", "all")
    account = ask(lab, "explain", "a", "-ojson").data
    assert {gpu["problem"] for gpu in account["gpus"]} == {"gpu.driver fails: Broken"}
    assert account["verdict"]["stale"] == ""
    assert ask(lab, "explain", "a").out.splitlines()[2:4] == [
        "What is wrong",
        "  gpu.driver fails (Broken): gpu.driver broke",
    ]

    lab.stop_cleanly(operator)
    later = ask(lab, "explain", "a", "-ojson").data
    assert later["wait"] == account["wait"]
    assert "no operator is running" in later["verdict"]["stale"]


def test_fates_before_the_drift_are_a_forecast(lab):
    lab.operator()
    lab.add_node("a")
    lab.apply(gpu_pool(onDrift={"after": "1h"}))
    lab.wait_for(ready=1)
    lab.run_pod(pod("web", nodeName="a", annotations={"nodeward.io/drain": "Move"}))
    lab.keep_reporting("a", failing=["gpu.driver"])
    lab.wait_for(suspect=1)

    [row] = [line for line in ask(lab, "explain", "a").out.splitlines() if "  default/web" in line]

    assert "Would be evicted" in row


def test_explain_of_a_deleted_node_points_to_its_incidents(lab):
    lab.add_node("a")
    add_incident(lab, "a", 1)
    lab.api.delete(f"{NODES_PATH}/a")

    assert '"nodeward incidents a" shows its 1 incident' in ask(lab, "explain", "a").error
