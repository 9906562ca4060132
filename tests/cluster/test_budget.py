"""Eviction on a real cluster: slots, the halt, the pause switch, Drain and maintenance."""

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION, NODES_PATH, REPORTS_PATH
from nodeward_cli.sandbox.kubelets import LINGER_ANNOTATION
from tests.support.builders import DRIFT, MOVE, UNREADY, daemon_set, gpu_pod, gpu_pool, pod
from tests.support.lab import BUDGETS, DAEMON_SETS, PODS, wait

DEDICATED = "dedicated=gpu:NoSchedule"
BROKEN = {"failing": ["gpu.driver"]}
EVERYTHING = [{"operator": "Exists"}]


def quick_pool(**on_drift):
    return gpu_pool(onDrift={"after": "0s", "recoverAfter": "0s", "haltAbove": "100%"} | on_drift)


def start(lab, *nodes, **on_drift):
    operator = lab.operator()
    for name in nodes:
        lab.add_node(name)
    lab.apply(quick_pool(**on_drift))
    lab.wait_for(ready=len(nodes))
    return operator


def run_on(lab, node, name, annotations=(), **more):
    """A pod that need not finish first."""
    selector = {"hardware": "gpu", "kubernetes.io/hostname": node}
    lab.run_pod(gpu_pod(name, nodeSelector=selector, annotations=MOVE | dict(annotations), **more))


def untouched(lab, name):
    return "deletionTimestamp" not in lab.pod(name)["metadata"]


def test_slot_is_held_until_the_pods_are_gone_also_across_a_restart(lab):
    operator = start(lab, "a", "b", maxConcurrent=1)
    run_on(lab, "a", "slow", annotations={LINGER_ANNOTATION: ""}, terminationGracePeriodSeconds=600)
    run_on(lab, "b", "next")
    lab.keep_reporting("a", **BROKEN)
    wait(lambda: not untouched(lab, "slow"))
    lab.keep_reporting("b", **BROKEN)
    lab.wait_for_words("b", "free slot")

    lab.stop_cleanly(operator)
    lab.operator()
    lab.sweep()
    lab.wait_for_words("b", "free slot")
    assert untouched(lab, "next")

    lab.api.merge(f"{PODS}/slow", {"metadata": {"annotations": None}})
    wait(lambda: lab.pod("next") is None)


def test_halt_and_pause_show_in_status_and_clear_by_themselves(lab):
    start(lab, "a", "b", haltAbove=1)
    lab.set_limits(paused="true")
    assert wait(lambda: lab.condition("EvictionHalted"))["reason"] == "Paused"
    lab.keep_reporting("a", **BROKEN)
    stop_b = lab.keep_reporting("b", **BROKEN)
    lab.wait_for(suspect=2)
    nodes = lab.history(NODES_PATH)

    lab.set_limits(paused="false")

    wait(lambda: "2 of the pool's 2" in lab.condition("EvictionHalted")["message"])
    lab.wait_until_it_waits("a", "Halted")
    wait(lambda: "EvictionHalted" in lab.events("gpu"))
    assert not any("nodeward.io/drift" in str(node["spec"]) for node in nodes)
    stop_b()
    lab.report("b")
    assert lab.wait_for(ready=1, drifted=1)["summary"] == "Ready"


def test_risk_on_every_node_closes_only_halt_above_of_them_also_across_a_restart(lab):
    nodes = [f"n{number}" for number in range(10)]
    risk = {**BROKEN, "checks": {"gpu.driver": {"closeOnly": True}}}
    operator = lab.operator()
    for name in nodes:
        lab.add_node(name)
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    lab.wait_for(ready=10)
    versions = lab.history(NODES_PATH)

    for name in nodes:
        lab.report(name, **risk)

    lab.wait_for(suspect=10)
    wait(lambda: sum(lab.node(name).record.wait is not None for name in nodes) == 10)
    wait(lambda: lab.condition("RiskLimitReached"))
    lab.stop_cleanly(operator)
    written = lab.history(NODES_PATH)
    lab.operator()
    lab.sweep()
    lab.sweep()
    assert written == []
    closed = {each["metadata"]["name"] for each in versions if "unready" in str(each["spec"])}
    assert len(closed) == 2

    lab.report(open_one := min(set(nodes) - closed), **BROKEN)
    wait(lambda: UNREADY in lab.taints(open_one), "a worse fault always closes")


def test_deleted_report_stops_the_eviction_and_shows_in_status(lab):
    start(lab, "a")
    patient = [
        *gpu_pod("")["spec"]["tolerations"],
        {"operator": "Exists", "tolerationSeconds": 600},
    ]
    patient[-1]["effect"] = "NoExecute"
    run_on(lab, "a", "patient", tolerations=patient)
    stop = lab.keep_reporting("a", **BROKEN)
    wait(lambda: DRIFT in lab.taints("a"))
    stop()

    lab.api.delete(f"{REPORTS_PATH}/a")

    wait(lambda: lab.problem("a")["reason"] == "NoReport")
    assert lab.taints("a") == {DEDICATED, UNREADY}
    assert untouched(lab, "patient")


def test_drain_honours_disruption_budgets_and_spares_what_it_should(lab):
    start(lab, "a", action="Drain", drainPods="Dependent")
    lab.api.create(DAEMON_SETS, daemon_set("exporter", gpus=1, tolerations=EVERYTHING))
    run_on(lab, "a", "free")
    run_on(lab, "a", "guarded", labels={"app": "guarded"})
    lab.run_pod(pod("unrelated", annotations=MOVE, tolerations=EVERYTHING))
    mirror = {"kubernetes.io/config.mirror": "x"}
    lab.run_pod(pod("static", annotations=mirror, gpus=1, nodeName="a"))
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    lab.api.create(BUDGETS, {"metadata": {"name": "keep-one"}, "spec": budget})
    wait(lambda: lab.api.get(f"{BUDGETS}/keep-one")["status"]["currentHealthy"] == 1)
    [daemon] = wait(lambda: lab.list(PODS, labelSelector="app=exporter"))

    lab.keep_reporting("a", **BROKEN)

    assert "keep-one" in wait(lambda: lab.condition("EvictionBlocked"))["message"]
    wait(lambda: lab.pod("free") is None)
    assert lab.taints("a") == {DEDICATED, UNREADY}
    assert untouched(lab, "guarded")
    lab.api.delete(f"{BUDGETS}/keep-one")
    wait(lambda: lab.pod("guarded") is None and not lab.condition("EvictionBlocked"))
    assert all(untouched(lab, name) for name in ("unrelated", "static", daemon["metadata"]["name"]))


def test_hold_cordon_and_do_not_evict_each_keep_a_failing_node_suspect(lab):
    start(lab, "a")
    run_on(lab, "a", "job", annotations={DO_NOT_EVICT_ANNOTATION: "true"})
    assert lab.nodeward("hold", "a", "--for", "2h").returncode == 0
    wait(lambda: UNREADY in lab.taints("a"))
    assert lab.kubectl("cordon", "a").returncode == 0
    stop = lab.keep_reporting("a", **BROKEN)
    lab.wait_for_words("a", "broke; fix; it is held")

    assert lab.nodeward("release", "a").returncode == 0
    lab.wait_for_words("a", "cordoned")
    assert lab.kubectl("uncordon", "a").returncode == 0
    lab.wait_for_words("a", DO_NOT_EVICT_ANNOTATION)
    assert untouched(lab, "job")

    lab.add_silent_node("spare")  # for the operator's pods, which have a disruption budget
    drain = lab.kubectl("drain", "a", "--force", "--ignore-daemonsets", "--timeout=90s")
    assert drain.returncode == 0, drain.stderr
    assert lab.pod("job") is None
    stop()
    lab.report("a")
    lab.wait_for(ready=1)
    assert lab.node("a").cordoned


def test_day_one_adopts_labels_and_evicts_nothing_until_the_pool_is_accepted(lab):
    lab.operator()
    for name in ("good", "bad"):
        lab.add_node(name, labels={"hardware": "gpu"})
    run_on(lab, "bad", "job")
    lab.keep_reporting("bad", **BROKEN)
    preview = quick_pool()
    preview["spec"]["mode"] = "Preview"
    lab.apply(preview)
    assert lab.wait_for(summary="Preview")["preview"]["nodes"] == 2
    assert lab.taints("bad") == set()

    lab.apply(quick_pool())

    lab.wait_for_words("bad", "nodeward accept pool/gpu")
    assert lab.taints("bad") == {DEDICATED, UNREADY}
    assert lab.node("bad").labels["hardware"] == "gpu"
    assert untouched(lab, "job")
    assert lab.nodeward("accept", "gpu").returncode == 0
    wait(lambda: lab.pod("job") is None)


def test_node_with_a_card_removed_on_purpose_is_accepted(lab):
    start(lab, "a", after="1h")
    lab.report("a", gpus=3)
    lab.wait_for_words("a", "nodeward accept node/a")
    assert "3 GPUs" in lab.nodeward("accept", "a").stdout
    lab.wait_for(ready=1, gpus=3)
