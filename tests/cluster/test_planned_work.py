"""The manual's recipes for a rolling reboot and an RMA, and the commands around them."""

import json
import tarfile

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_cli.sandbox.hosts import actions_on, break_host, fix_host, reboot_host
from nodeward_cli.sandbox.kubelets import GPU_ANNOTATION
from tests.cluster.callers import add_incident, ask, reader
from tests.support.builders import deployment, gpu_pod, gpu_pool, job
from tests.support.lab import DEPLOYMENTS, JOBS, PODS, wait
from tests.support.manual import Page
from tests.support.repairs import BURN_IN_PODS, add_burn_in_template, add_spare_node


def start_job(lab, name, node):
    """It fails with any pod that does not succeed. Returns its pod's name."""
    selector = {"hardware": "gpu", "kubernetes.io/hostname": node}
    body = job(name, gpus=1, nodeSelector=selector, annotations={GPU_ANNOTATION: "0"})
    del body["spec"]["podFailurePolicy"]
    lab.api.create(JOBS, body)
    [pod] = wait(lambda: lab.running(name))
    return pod


def assert_every_job_succeeds(lab):
    wait(lambda: all(each["status"].get("succeeded") for each in lab.list(JOBS)))
    assert not any(each["status"].get("failed") for each in lab.list(JOBS))


def test_rolling_reboot_as_the_manual_has_it(lab, tmp_path):
    operator, names = lab.operator(), ("gpu-1", "gpu-2", "gpu-3")
    add_spare_node(lab)
    lab.sandbox.join(*(Member(name, GPU_MACHINE) for name in names))
    lab.apply(gpu_pool())
    lab.wait_for(ready=3)
    first, second = start_job(lab, "first", "gpu-1"), start_job(lab, "second", "gpu-2")
    lab.api.create(DEPLOYMENTS, deployment("serve"))
    page = Page.on(lab, "rolling-reboot.md", tmp_path)

    def reboots():
        return [len(actions_on(lab.sandbox.folder.host(name))) for name in names]

    assert page.run().splitlines()[1].split()[:3] == ["1", "gpu-3", "0"]
    assert not any(lab.node(name).record.repair for name in names)
    page.run()
    lab.wait_until_it_waits("gpu-1", "JobsFinishing")
    wait(lambda: "to finish" in lab.status()["rollout"]["message"])
    assert reboots() == [0, 0, 1]
    assert "Reboot rollout, 1 of 3 done (1 active, 1 waiting); gpu-1: it waits" in page.run()
    again = ask(lab, "repair", "--pool=gpu", "--remedy=Reboot", "-ojson").data
    assert (again["nodes"], "done already" in again["skipped"]["gpu-3"]) == (["gpu-2"], True)

    lab.stop_cleanly(operator)
    lab.operator()
    finished = page.start()
    lab.finish_pod(first)
    lab.wait_until_it_waits("gpu-2", "JobsFinishing")
    lab.finish_pod(second)
    finished()

    assert reboots() == [1, 1, 1]
    assert "no repair was waiting" in page.run()
    assert not page.blocks
    assert_every_job_succeeds(lab)
    wait(lambda: ask(lab, "incidents", "-ojson").data["totals"]["planned"] == 3)
    assert ask(lab, "incidents", "-ojson").data["totals"]["faults"] == 0


def test_rma_as_the_manual_has_it(lab, tmp_path):
    lab.operator()
    add_spare_node(lab)
    add_burn_in_template(lab)
    lab.sandbox.join(Member("gpu-1", GPU_MACHINE))
    lab.apply(gpu_pool(burnIn={"template": "stress"}, onDrift={"recoverAfter": "0s"}))
    lab.wait_for(ready=1)
    host, pod = lab.sandbox.folder.host("gpu-1"), start_job(lab, "train", "gpu-1")
    lab.api.create(DEPLOYMENTS, deployment("serve"))
    wait(lambda: lab.running("serve"))
    break_host(host, "row-remap")
    lab.wait_for(suspect=1)
    ask(lab, "hold", "gpu-1", "--reason=looking into it")
    page, burn_ins = Page.on(lab, "rma.md", tmp_path), lab.history(BURN_IN_PODS)

    page.run()
    with tarfile.open(tmp_path / "gpu-1.tar.gz") as bundle:
        ticket = bundle.extractfile("gpu-1/ticket.txt").read().decode()
    for words in ("RowRemapFailed", "serial 1654923", "remapFailed: 1", "nvidia-bug-report.sh"):
        assert words in ticket
    emptied = page.start()
    lab.wait_until_it_waits("gpu-1", "JobsFinishing")
    early = ask(lab, "retire", "gpu-1", "--timeout=0s", "-ojson")
    assert (early.status, early.data["safeToPowerOff"], early.data["reason"]) == (
        1,
        False,
        "RMA 4711",
    )
    assert not lab.running("serve")
    lab.finish_pod(pod)
    assert "safe to power off" in emptied().splitlines()[-1]

    fix_host(host)
    break_host(host, "new-card")
    reboot_host(host)
    wait(lambda: "9999" in lab.node("gpu-1").record.proof.serials)
    assert not burn_ins
    released = int(lab.api.clock.now()) - 1
    page.run()

    wait(lambda: not lab.node("gpu-1").closed)
    assert lab.node("gpu-1").record.last_test.since >= released
    wait(lambda: burn_ins)
    wait(lambda: not ask(lab, "incidents", "-ojson").data["totals"]["open"])
    story = page.run()
    assert "reason given: RMA 4711" in story
    assert "1654923009999" in story.partition("serials after")[2]
    assert not page.blocks
    assert_every_job_succeeds(lab)


def rack(lab, *names, **spec):
    lab.operator()
    for name in names:
        lab.add_node(name, remedies=["Reboot"])
    lab.apply(gpu_pool(**spec))
    lab.wait_for(ready=len(names))


def test_member_that_has_lost_its_label_is_selected_by_pool_and_named_by_a_selector(lab):
    rack(lab, "a", "b", onDrift={"after": "0s", "haltAbove": "100%"})
    lab.keep_reporting("a", failing=["gpu.driver"], remedies=["Reboot"])
    wait(lambda: "hardware" not in lab.node("a").labels)

    for command in (["release"], ["inventory"], ["repair", "--cancel"], ["waive", "--end"]):
        assert "-l misses a, whose labels" in ask(lab, *command, "-l", "hardware=gpu").err
    assert "-l misses a" in ask(lab, "hold", "-l", "hardware,kubernetes.io/hostname=a").error
    assert ask(lab, "hold", "--pool=gpu", "-ojson").data["nodes"] == ["a", "b"]
    assert ask(lab, "waive", "--pool=gpu", "gpu.driver", "--for=1h", "-ojson").data["nodes"] == [
        "a",
        "b",
    ]
    assert "there is no pool gpus" in ask(lab, "release", "--pool=gpus").error


def test_rollout_skips_names_its_blockers_and_is_cancelled_without_ending_a_hold(lab):
    rack(lab, "busy", "held", "kept", "retired")
    lab.keep_reporting("busy", "held", "kept", remedies=["Reboot"])
    lab.run_pod(gpu_pod("job", nodeName="busy"))
    lab.run_pod(gpu_pod("precious", nodeName="kept", annotations={DO_NOT_EVICT_ANNOTATION: "true"}))
    lab.add_silent_node("spare")
    ask(lab, "hold", "held", "--reason=RMA 1")
    assert ask(lab, "retire", "retired", "--reason=RMA 2").status == 0

    asked = ask(lab, "repair", "--pool=gpu", "--remedy=Reboot")

    assert asked.status == 1
    for words in (
        "Skipped: retired: retired",
        "Blocked: held: it is held (RMA 1)",
        "Blocked: kept: it waits for pod default/precious",
    ):
        assert words in asked.out
    lab.wait_until_it_waits("busy", "JobsFinishing")
    refused = ask(lab, "release", "--pool=gpu")
    assert refused.status == 2
    assert all(words in refused.err for words in ("(RMA 1)", "(RMA 2)", "repair --cancel"))

    cancelled = ask(lab, "repair", "--pool=gpu", "--cancel", "-ojson").data["cancelled"]

    assert cancelled == ["busy", "held", "kept"]
    wait(lambda: "rollout" not in lab.wait_for(available=2, held=1, retired=1))
    assert (lab.node("held").hold_reason, len(lab.list(PODS))) == ("RMA 1", 2)


def test_repair_under_a_halt_says_so_and_needs_no_right_to_pods(lab):
    rack(lab, "a", "b", "c")
    lab.keep_reporting("a", "b", failing=["gpu.driver"])
    wait(lambda: lab.condition("EvictionHalted"))

    asked = ask(lab, "repair", "c", "--remedy=Reboot")

    assert (asked.status, "Blocked: c: nothing is evicted" in asked.out) == (1, True)
    lab.wait_until_it_waits("c", "Halted")
    few = reader(lab, "few", "nodes", "nodereports")
    shown = ask(lab, "repair", "c", "--remedy=Reboot", "--dry-run", kubeconfig=few)
    assert "Not taken into account: the pods" in shown.out


def test_period_is_given_by_dates_and_preview_is_kept_apart(lab):
    add_incident(lab, "old", 400)
    started = ask(lab, "incidents", "--since=500d", "-ojson").data["incidents"][0]["spec"][
        "started"
    ]
    teams = ask(
        lab, "incidents", f"--since={started[:7]}", "--until=300d", "--by=namespace", "-ojson"
    ).data
    assert [each["namespace"] for each in teams["groups"]] == ["default"]
    assert teams["cluster"] in lab.kubeconfig.read_text()
    assert ask(lab, "incidents", f"--until={started[:10]}", "-ojson").data["incidents"] == []
    assert "must be earlier" in ask(lab, "incidents", "--since=2026-02", "--until=2026-01").error

    rack(lab, "a", mode="Preview", onDrift={"after": "0s"})
    lab.run_pod(gpu_pod("job", nodeName="a", gpus=1))
    lab.keep_reporting("a", failing=["gpu.health"], checks={"gpu.health": {"harm": "GPUs"}})

    wait(lambda: "would have evicted default/job" in ask(lab, "incidents", "a", "--preview").out)
    assert "--preview shows those" in ask(lab, "incidents").out
    assert json.loads(ask(lab, "explain", "a", "-ojson").out)["incidents"] == []
    assert (lab.taints("a"), bool(lab.pod("job"))) == (set(), True)
