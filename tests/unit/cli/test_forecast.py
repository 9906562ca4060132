"""When a plan says that pods are evicted, and when it says that they are not."""

from dataclasses import replace

import pytest

from nodeward_api.pool import pool_from_json
from nodeward_cli.cluster.forecast import forecast
from nodeward_cli.cluster.workloads import workload_from_json, workloads_of
from nodeward_cli.commands.plan.changes import Proposal, make_plan
from nodeward_cli.commands.plan.view import headline, sections
from nodeward_cli.terminal.progress import unseen
from tests.support.builders import gpu_pool, pod, pool
from tests.unit.cli.snapshots import machine, snapshot

NEWER_DRIVER = [{"fact": "gpu.driverVersion", "operator": "Gte", "values": ["550"]}]


def running(name, node="a", **more):
    body = pod(name, nodeName=node, **more)
    body["metadata"] |= {
        "namespace": "ns",
        "uid": name,
        "creationTimestamp": "2026-01-01T00:00:00Z",
    }
    return workload_from_json(body)


def settled(cluster):
    nothing = workloads_of((), ())
    return replace(
        cluster, nodes=forecast(cluster, [cluster.world], nothing, title="", advance=unseen).nodes
    )


def admitted_and_now_failing(live, **limits):
    admitted = settled(snapshot(machine("a"), pools=[live], **limits))
    return settled(replace(admitted, reports={"a": machine("a", failing=["gpu.driver"])[1]}))


def plan_for(cluster, body, *pods):
    proposal = Proposal({body["metadata"]["name"]: pool_from_json(body)})
    return make_plan(cluster, workloads_of(pods, ()), proposal)


def evictions(plan):
    return [(each.pod, each.when, each.by, each.anyway) for each in plan.evicted]


def test_a_stricter_pool_evicts_only_once_it_is_accepted():
    cluster = settled(snapshot(machine("a"), pools=[gpu_pool()]))
    plan = plan_for(cluster, gpu_pool(require=NEWER_DRIVER), running("job"))
    assert evictions(plan) == [("ns/job", "ifAccepted", "Evict", False)]
    assert "1 pod evicted if you accept" in headline(plan)


def test_a_stronger_action_evicts_the_dependent_pods_of_a_node_that_is_already_failing():
    cluster = admitted_and_now_failing(gpu_pool(onDrift={"action": "Quarantine"}))
    draining = gpu_pool(onDrift={"action": "Drain", "drainPods": "Dependent"})
    plan = plan_for(cluster, draining, running("train", gpus=1), running("web"))
    assert evictions(plan) == [("ns/train", "later", "Drain", False)]
    assert plan.has_finding


@pytest.mark.parametrize(
    ("limits", "annotations"), [({"paused": True}, {}), ({}, {"nodeward.io/do-not-evict": "true"})]
)
def test_what_stops_the_operator_stops_the_plan(limits, annotations):
    cluster = admitted_and_now_failing(gpu_pool(onDrift={"action": "Quarantine"}), **limits)
    assert evictions(plan_for(cluster, gpu_pool(), running("job", annotations=annotations))) == []


def test_trouble_that_the_change_does_not_cause_is_shown_but_is_no_finding():
    plan = plan_for(admitted_and_now_failing(gpu_pool()), gpu_pool(priority=1), running("job"))
    assert evictions(plan) == [("ns/job", "later", "Evict", True)]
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
