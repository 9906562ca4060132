"""When a plan says that pods are evicted, and when it says that they are not."""

import json
from dataclasses import replace

import pytest

from nodeward_api.pool import pool_from_json
from nodeward_api.units import format_time
from nodeward_cli.cluster.manifests import DEPLOY, read_objects
from nodeward_cli.cluster.workloads import workloads_of
from nodeward_cli.commands.plan.changes import Proposal, make_plan
from nodeward_cli.commands.plan.proposal import propose
from nodeward_cli.commands.plan.view import headline, sections
from nodeward_cli.files import documents_from_text
from nodeward_cli.files.pools import pools_in
from nodeward_cli.scheduling.parse import REQUIRED
from nodeward_operator.policy import DaemonSet, Toleration
from tests.support.builders import gpu_pool, pool
from tests.unit.cli.snapshots import (
    NOW,
    admitted_and_now_failing,
    explained,
    in_need_of_a_reboot,
    machine,
    running,
    service,
    settled,
    snapshot,
    with_node,
)

NEWER_DRIVER = [{"fact": "gpu.driverVersion", "operator": "Gte", "values": ["550"]}]


def plan_for(cluster, body, *pods):
    proposal = Proposal({body["metadata"]["name"]: pool_from_json(body)})
    return make_plan(cluster, workloads_of(pods, ()), proposal)


def evictions(plan):
    return [(each.pod, each.when, each.by, each.anyway) for each in plan.evicted]


def test_a_stricter_pool_evicts_only_once_it_is_accepted():
    cluster = settled(snapshot(machine("a"), pools=[gpu_pool()]))
    plan = plan_for(cluster, gpu_pool(require=NEWER_DRIVER), service("web"))
    assert evictions(plan) == [("ns/web", "ifAccepted", "Evict", False)]
    assert "1 pod evicted if you accept" in headline(plan)


def test_a_long_wait_on_one_node_does_not_hide_what_accepting_does_to_another():
    on_drift = {"waitForJobs": "3d", "haltAbove": "100%"}
    old = {"gpu.driverVersion": "535"}, {"gpu.driverVersion": "560"}
    machines = machine("a", facts=old[0]), machine("b", facts=old[1])
    cluster = settled(snapshot(*machines, pools=[gpu_pool(onDrift=on_drift)]))
    broken = machine("b", facts=old[1], failing=["gpu.driver"])[1]
    cluster = settled(replace(cluster, reports={**cluster.reports, "b": broken}))
    stricter = gpu_pool(require=NEWER_DRIVER, onDrift=on_drift)

    plan = plan_for(cluster, stricter, service("web"), running("job", "b"))

    assert ("ns/web", "ifAccepted", "Evict", False) in evictions(plan)


def test_a_job_that_finishes_first_is_named_and_is_not_evicted():
    cluster = admitted_and_now_failing(gpu_pool(onDrift={"action": "Quarantine"}))

    plan = plan_for(cluster, gpu_pool(), running("job", restartPolicy="Never"), service("web"))

    assert evictions(plan) == [("ns/web", "later", "Drain", False)]
    assert "1 pod evicted; 1 pod left to finish" in headline(plan)
    assert sections(plan)[-1].rows == (("ns/job", "if it keeps failing", "it runs to completion"),)


@pytest.mark.parametrize(
    ("before", "after", "pod", "anyway"),
    [
        ({"waitForJobs": "3d"}, {"waitForJobs": "1h"}, running("job"), False),
        ({"waitForJobs": "1h"}, {"waitForJobs": "3d"}, running("job"), True),
        ({}, {"deadline": "1h"}, service("web", allowed=[0]), False),
        ({}, {"maxConcurrent": 3}, service("web", allowed=[0]), True),
    ],
)
def test_cutting_a_pods_protection_short_is_a_finding(before, after, pod, anyway):
    cluster = admitted_and_now_failing(gpu_pool(onDrift=before))
    plan = plan_for(cluster, gpu_pool(onDrift=after), pod)
    assert ([each.anyway for each in plan.evicted], plan.has_finding) == ([anyway], not anyway)


def test_plan_and_explain_promise_no_deletion_that_another_exclusive_pool_forbids():
    on_drift = {"action": "Drain", "exclusive": True}
    hasty = gpu_pool(onDrift=on_drift | {"deadline": "1h"})
    cluster = admitted_and_now_failing(hasty, gpu_pool("patient", onDrift=on_drift))
    pod = service("web", allowed=[0])

    account, plan = explained(cluster, pod), plan_for(cluster, hasty, pod)

    blocked = [("Blocked", "the PodDisruptionBudget ns/keep-0 allows no further eviction")]
    assert [(each.fate, each.why) for each in account.pods] == blocked
    assert [(each.fate, each.why) for each in plan.evicted] == blocked
    assert "deleted" not in " ".join(account.next)
    assert plan.refused[0].outlook == account.next[0]


def test_plan_and_explain_agree_that_a_timed_hold_only_delays_the_eviction():
    cluster = settled(with_node(admitted_and_now_failing(gpu_pool()), held_until=NOW + 7200))

    account = explained(cluster, service("web"), hold_reason="RMA 7")
    plan = plan_for(cluster, gpu_pool(), service("web"))

    assert plan.refused[0].outlook == account.next[0]
    assert account.wait["until"] == account.evicts_at == format_time(NOW + 7200)
    assert [each.fate for each in (*account.pods, *plan.evicted)] == ["Evicted", "Evicted"]
    assert (plan.evicted[0].when, account.next[-1]) == ("later", "the reason for its hold: RMA 7")


@pytest.mark.parametrize(("edit", "action"), [({}, "keep"), ({"priority": 1}, "update")])
def test_a_waiver_on_the_live_pool_is_no_change_and_outlasts_an_edit(edit, action):
    live, applied = gpu_pool(), gpu_pool()
    applied["metadata"]["annotations"] = {}
    live["metadata"]["annotations"] = {
        "waive.nodeward.io/gpu.driver": format_time(NOW + 3600),
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(applied),
    }
    written = pools_in(documents_from_text(json.dumps(gpu_pool(**edit)), "file"), "file")

    proposal = propose(written, (), {"gpu": live})
    plan = make_plan(admitted_and_now_failing(live), workloads_of([service("web")], ()), proposal)

    assert [(each.action, each.ready) for each in plan.pools] == [(action, 1)]
    assert (plan.nodes, plan.has_finding) == ((), False)


def test_a_stronger_action_evicts_the_dependent_pods_of_a_node_that_is_already_failing():
    cluster = admitted_and_now_failing(gpu_pool(onDrift={"action": "Quarantine"}))
    draining = gpu_pool(onDrift={"action": "Drain", "drainPods": "Dependent"})
    plan = plan_for(cluster, draining, service("infer", gpus=1), service("web"))
    assert evictions(plan) == [("ns/infer", "later", "Drain", False)]
    assert plan.has_finding


@pytest.mark.parametrize(
    ("limits", "annotations"), [({"paused": True}, {}), ({}, {"nodeward.io/do-not-evict": "true"})]
)
def test_what_stops_the_operator_stops_the_plan(limits, annotations):
    cluster = admitted_and_now_failing(gpu_pool(onDrift={"action": "Quarantine"}), **limits)
    assert evictions(plan_for(cluster, gpu_pool(), service("web", annotations=annotations))) == []


def test_trouble_that_the_change_does_not_cause_is_shown_but_is_no_finding():
    plan = plan_for(admitted_and_now_failing(gpu_pool()), gpu_pool(priority=1), service("web"))
    assert evictions(plan) == [("ns/web", "later", "Evict", True)]
    assert [each.anyway for each in plan.refused] == [True]
    assert not plan.has_finding


def test_a_pod_cannot_return_to_a_node_that_loses_its_topology_key():
    cluster = settled(snapshot(machine("a"), pools=[pool("racks", labels={"rack": "r1"})]))
    spread = [{"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}]
    plan = plan_for(cluster, pool("racks"), running("db", topologySpreadConstraints=spread))
    assert [each.obstacles for each in plan.stranded] == [("topology key rack",)]


def test_long_tables_are_cut_unless_everything_is_asked_for():
    cluster = snapshot(*(machine(f"n{n}", facts={"cpu.count": n % 25}) for n in range(100)))
    plan = plan_for(cluster, pool("cpus", labels={"cpus": "{cpu.count}"}))
    cut, whole = (sections(plan, everything=everything)[1] for everything in (False, True))
    assert (cut.shown, len(cut.rows), whole.shown, len(whole.rows)) == (20, 25, 100, 100)
    assert cut.names[0] == ("n0", "n25", "n50", "n75")
    assert cut.rows[0] == ("n0, n25 and 2 more", "+ label cpus=0")


def plan_deleting(cluster, name, *pods):
    return make_plan(cluster, workloads_of(pods, ()), Proposal(deletions=(name,)))


def test_deleting_the_last_pool_of_a_failing_node_is_a_finding_that_names_the_node():
    plan = plan_deleting(admitted_and_now_failing(gpu_pool()), "gpu", service("web"))
    assert [(each.node, each.checks) for each in plan.reopened] == [("a", ("gpu.driver",))]
    assert plan.has_finding
    assert "1 node reopened while failing" in headline(plan)
    assert not any("spares" in note for note in plan.notes)


def test_a_node_that_another_pool_keeps_closed_does_not_reopen():
    plan = plan_deleting(admitted_and_now_failing(gpu_pool(), gpu_pool("new")), "gpu")
    assert (plan.reopened, plan.has_finding) == ((), False)


@pytest.mark.parametrize("edit", [None, gpu_pool(labels={"hardware": "other"})])
def test_a_label_that_leaves_a_running_pod_is_a_finding(edit):
    cluster = settled(snapshot(machine("a"), pools=[gpu_pool()]))
    pods = running("train", nodeSelector={"hardware": "gpu"}), running("web")
    plan = plan_for(cluster, edit, *pods) if edit else plan_deleting(cluster, "gpu", *pods)
    assert [(each.pod, each.selectors) for each in plan.labels_lost] == [
        ("ns/train", ("nodeSelector hardware=gpu",))
    ]
    assert any("a kubelet restart would kill them" in each.title for each in sections(plan))


def example(name):
    return read_objects(DEPLOY / "examples" / f"{name}.yaml")[0]


def test_an_action_that_overrides_a_gentler_one_is_named_unless_that_is_exclusive():
    training = example("gpu-training")
    training["spec"]["onDrift"] = {"action": "Drain", "exclusive": True}
    node = machine("a", {"example.com/use": "training"})
    protected = settled(snapshot(node, pools=[training]))
    del training["spec"]["onDrift"]["exclusive"]
    exposed = settled(snapshot(node, pools=[training]))

    (found,) = (plan := plan_for(exposed, example("gpu"))).overridden

    assert (found.node, found.pool, plan.has_finding) == ("a", "gpu-training", True)
    assert "pool gpu will evict all pods" in found.message
    assert plan_for(protected, example("gpu")).overridden == ()


@pytest.mark.parametrize(("harm", "fates"), [("Starts", []), ("GPUs", ["Blocked"])])
def test_the_examples_together_spare_a_training_pod_and_never_break_its_budget(harm, fates):
    labels = {"example.com/use": "training"}
    pools = map(example, ("gpu", "gpu-training", "node-feature-discovery"))
    admitted = settled(snapshot(machine("a", labels), pools=pools))
    fault = machine("a", failing=["gpu.health"], checks={"gpu.health": {"harm": harm}})[1]
    train = service("train", allowed=[0], gpus=4, restartPolicy="Never")
    plan = plan_for(replace(admitted, reports={"a": fault}), example("ssd"), train)
    assert [each.fate for each in plan.evicted] == fates


def test_a_cordon_is_shown_where_a_taint_would_lock_an_installer_out():
    installer = DaemonSet("gpu", "nvidia-driver", tolerations=(Toleration("nvidia.com/gpu", True),))
    fresh = snapshot(machine("a", failing=["gpu.driver"]))
    cluster = replace(fresh, world=replace(fresh.world, repair_daemon_sets=(installer,)))
    plan = plan_for(cluster, gpu_pool(taints=[], closeRefused=True))
    assert plan.nodes[0].gains.taints == ("node.kubernetes.io/unschedulable:NoSchedule",)
    assert sections(plan)[1].rows == (("a", "+ cordon"),)


def test_what_the_operator_is_about_to_do_anyway_is_no_change():
    admitted = settled(snapshot(machine("a"), pools=[gpu_pool()]))
    behind = replace(admitted, reports={"a": machine("a", failing=["gpu.driver"])[1]})
    plan = plan_for(behind, gpu_pool(), running("job"))
    assert (plan.nodes, plan.stranded, plan.has_finding) == ((), (), False)
    assert headline(plan) == "No label or taint would change."


@pytest.mark.parametrize(("spare_nodes", "fits"), [((), False), (("c",), True)])
def test_a_pod_does_not_fit_beside_the_replica_that_it_avoids(spare_nodes, fits):
    names = ("a", "b", *spare_nodes)
    cluster = snapshot(*(machine(name, {"host": name}, gpus=4 * (name == "a")) for name in names))
    term = {"topologyKey": "host", "labelSelector": {"matchLabels": {"app": "db"}}}
    apart = {"labels": {"app": "db"}, "affinity": {"podAntiAffinity": {REQUIRED: [term]}}}
    plan = plan_for(cluster, gpu_pool(), running("db-0", **apart), running("db-1", "b", **apart))
    assert [(each.pod, each.fits_elsewhere) for each in plan.stranded] == [("ns/db-0", fits)]


def test_a_match_that_no_node_meets_is_told_the_values_that_exist():
    match = [{"fact": "gpu.product", "operator": "In", "values": ["T4"]}]
    plan = plan_for(snapshot(machine("a"), machine("b", gpus=0)), pool("t4", match=match))
    assert 'pool t4: it wants gpu.product In T4, and nodes report "Tesla T4"' in plan.notes


def test_adding_a_repair_names_every_node_that_it_reboots_and_the_pods_that_go():
    on_drift = {"action": "Quarantine", "haltAbove": "100%"}
    cluster = in_need_of_a_reboot(gpu_pool(onDrift=on_drift), names=("a", "b"))
    repairing = gpu_pool(onDrift=on_drift, repair={"remedies": ["Reboot"], "waitForPods": "12h"})
    plan = plan_for(cluster, repairing, running("job-a", "a"), running("job-b", "b"))
    assert [(each.node, each.when, each.remedy) for each in plan.repairs] == [
        ("a", "later", "Reboot"),
        ("b", "later", "Reboot"),
    ]
    assert evictions(plan) == [(f"ns/job-{node}", "later", "Drain", False) for node in "ab"]
