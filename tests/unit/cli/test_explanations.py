"""What `explain` says will happen to a failing node's pods, and what `status --nodes` shows."""

from dataclasses import replace
from math import inf

import pytest
from msgspec import structs
from nodeward_cli.forecast.node_pods import node_pod

from nodeward_api.checks import Check, Device, Status
from nodeward_api.incident import FaultyGpu
from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_api.report import Gpu
from nodeward_api.units import format_time
from nodeward_cli.cluster.decisions import FleetDecisions, decide_all
from nodeward_cli.commands.explain.account import NodeDetails, explain_node
from nodeward_cli.commands.explain.hardware import gpus_with_faults
from nodeward_cli.commands.status.nodes import node_rows
from nodeward_operator.policy import DaemonSet
from tests.support.builders import gpu_pool, pod
from tests.unit.cli.snapshots import (
    NOW,
    admitted_and_now_failing,
    in_need_of_a_reboot,
    machine,
    settled,
    snapshot,
)
from tests.unit.incidents.test_stored_form import full_incident

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
DRAIN = {"action": "Drain"}


def job(name="job", status=READY, **more):
    body = pod(name, labels={"app": "job"}, **more) | {"status": status}
    body["metadata"] |= {"namespace": "ns", "uid": name, "creationTimestamp": "2026-01-01T00:00Z"}
    return body


def budget(allowed, name="keep", **spec):
    return {
        "metadata": {"namespace": "ns", "name": name},
        "spec": {"selector": {"matchLabels": {"app": "job"}}, **spec},
        "status": {"disruptionsAllowed": allowed},
    }


def explained(cluster, *pods, budgets=(), **details):
    fleet = FleetDecisions()
    fleet.update(cluster, cluster.nodes, {})
    details = NodeDetails(pods=tuple(node_pod(each, budgets) for each in pods), **details)
    return explain_node(cluster, "a", fleet.ledger_without("a"), details)


def failing(**on_drift):
    return admitted_and_now_failing(gpu_pool(onDrift=on_drift))


def with_node(cluster, **changes):
    return replace(cluster, nodes={**cluster.nodes, "a": replace(cluster.nodes["a"], **changes)})


def fates(explanation):
    return {each.pod: each.fate for each in explanation.pods}


def test_it_names_the_pods_that_go_and_the_time():
    cluster = failing()
    due = format_time(cluster.nodes["a"].record.pools["gpu"].failing_since + 120)

    found = explained(cluster, job(), job("tough", tolerations=[{"operator": "Exists"}]))

    assert found.next == (
        f"pool gpu: at {due}, unless the check passes by then, NoExecute deletes 1 pod (ns/job), "
        "regardless of disruption budgets",
    )
    assert fates(found) == {"ns/job": "Evicted", "ns/tough": "Stays"}


def test_a_time_that_has_passed_is_not_given_as_the_future():
    (line,) = explained(replace(failing(), now=NOW + 150), job()).next
    assert line.startswith("pool gpu: at its next report, unless the check passes, NoExecute")


@pytest.mark.parametrize(
    ("budgets", "status", "fate", "words"),
    [
        ([], READY, "Drained", "a drain evicts 2 pods"),
        ([budget(2)], READY, "Drained", "a drain evicts 2 pods"),
        ([budget(0)], READY, "Blocked", "ns/keep allows no eviction; it waits until that changes"),
        ([budget(1)], READY, "Blocked", "allows only 1 to go at a time"),
        ([budget(5), budget(5, "too")], READY, "Blocked", "two budgets (ns/keep and ns/too)"),
        ([budget(0)], {"phase": "Pending"}, "Drained", "a drain evicts"),
        ([budget(0, unhealthyPodEvictionPolicy="AlwaysAllow")], {}, "Drained", "a drain evicts"),
    ],
)
def test_a_drain_goes_only_as_far_as_the_budgets_allow(budgets, status, fate, words):
    found = explained(failing(**DRAIN), job("a", status), job("b", status), budgets=budgets)
    assert set(fates(found).values()) == {fate}
    assert words in found.next[0]


def test_a_deadline_ends_a_blocked_drain():
    found = explained(failing(**DRAIN, deadline="1d"), job(), budgets=[budget(0)])
    assert f"what is left is deleted at {format_time(NOW + 86400)[:11]}" in found.next[0]


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        (lambda: failing(evictFor=["gpu.health"]), "stay: the failing check is not in the pool's"),
        (lambda: failing(action="Quarantine"), "stay: the pool's action is Quarantine"),
        (lambda: failing(haltAbove=0), "stay while evictions are halted: 1 of the pool's 1"),
        (lambda: admitted_and_now_failing(gpu_pool(), paused=True), "evictions are paused in"),
        (lambda: with_node(failing(), held_until=inf), 'held until "nodeward release a"'),
        (lambda: with_node(failing(), cordoned=True), "stay for now: it is cordoned"),
    ],
)
def test_what_will_stop_the_eviction_is_said_before_the_timer_runs_out(cluster, words):
    found = explained(cluster(), job())
    assert (fates(found), found.evicts_at) == ({"ns/job": "Stays"}, None)
    assert words in found.next[0]


def test_a_protected_pod_is_named():
    found = explained(failing(), job(annotations={DO_NOT_EVICT_ANNOTATION: "true"}))
    assert f"stay for now: pod ns/job is annotated {DO_NOT_EVICT_ANNOTATION}" in found.next[0]


def test_a_timed_hold_only_delays_the_eviction():
    end = format_time(NOW + 7200)
    found = explained(with_node(failing(), held_until=NOW + 7200), job(), hold_reason="RMA 7")
    assert found.next[0].startswith(f"pool gpu: when its hold ends at {end}, unless")
    assert found.next[1] == f"it is held, and closed to new pods, until {end}; reason: RMA 7"
    assert fates(found) == {"ns/job": "Evicted"}


@pytest.mark.parametrize(("exclusive", "fate"), [(True, "Stays"), (False, "Evicted")])
def test_a_node_in_two_pools_has_one_outcome(exclusive, fate):
    gentle = gpu_pool("gentle", onDrift={"action": "Quarantine", "exclusive": exclusive})
    found = explained(admitted_and_now_failing(gpu_pool(), gentle), job())
    assert (len(found.next), fates(found)) == (1, {"ns/job": fate})


def test_nodewards_own_cordon_is_not_left_to_the_admin():
    cluster = failing()
    world = replace(cluster.world, repair_daemon_sets=(DaemonSet("gpu", "nvidia-driver"),))
    found = explained(settled(replace(cluster, world=world)))
    assert found.next[-1].startswith("nodeward has cordoned it")
    (cordon,) = (each for each in found.taints if "unschedulable" in each.mark)
    assert (cordon.owner, cordon.pools, cordon.note) == ("nodeward", ("gpu",), "")


def test_a_lost_gpu_gives_one_result_for_the_check():
    cluster = settled(snapshot(machine("a"), pools=[gpu_pool()]))
    found = explained(replace(cluster, reports={"a": machine("a", gpus=3)[1]}))
    assert [each.status for each in found.checks if each.name == "gpu.devices"] == ["Fail"]


def test_an_annotation_that_names_no_fact_is_a_finding():
    stated = (("disk.typ", "ssd"), ("custom.rack", "r1"), ("disk.type", "ssd"))
    found = explained(with_node(snapshot(machine("a")), stated_facts=stated))
    assert found.has_finding
    assert found.mistakes == (
        "the annotation facts.nodeward.io/disk.typ names no fact; did you mean disk.type?",
    )


@pytest.mark.parametrize(
    ("change", "caveat"),
    [
        ({}, ""),
        ({"held_until": inf}, "held"),
        ({"cordoned": True}, "cordoned"),
        ({"conditions": (("Ready", "Unknown"),)}, "NotReady"),
    ],
)
def test_a_ready_node_that_takes_no_pod_is_shown_as_what_it_is(change, caveat):
    cluster = settled(snapshot(machine("a"), machine("cpu", gpus=0), pools=[gpu_pool()]))
    cluster = with_node(cluster, **change)
    (row,) = node_rows(cluster, decide_all(cluster), ["gpu"])
    assert (row.state, row.available, row.caveat) == ("Ready", not caveat, caveat)


def test_a_stale_report_is_a_caveat():
    cluster = replace(settled(snapshot(machine("a"), pools=[gpu_pool()])), now=NOW + 3600)
    assert node_rows(cluster, decide_all(cluster))[0].caveat == "report overdue"


def test_the_gpu_at_fault_is_named_also_when_it_has_gone():
    gpus = [Gpu("0000:01:00.0", uuid="GPU-1"), Gpu("0000:02:00.0", uuid="GPU-2")]
    xid = Check("gpu.health", Status.FAIL, "FatalXid", devices=(Device("GPU-2", "0000:02:00.0"),))
    sample = full_incident()
    lost = FaultyGpu("0000:03:00.0", "GPU-3", "S3")
    ongoing = structs.replace(sample.status, ended=None, devices=(lost,))

    found = gpus_with_faults(gpus, [xid], [sample, structs.replace(sample, status=ongoing)])

    assert [(each.uuid, each.serial, each.problem) for each in found] == [
        ("GPU-1", "", ""),
        ("GPU-2", "", "gpu.health fails: FatalXid"),
        ("GPU-3", "S3", "it is no longer on the bus"),
    ]


@pytest.mark.parametrize(
    ("action", "repair", "allowed", "fate", "words"),
    [
        ("Evict", {}, ["Reboot"], "Evicted", "passes by then, its repair begins: Reboot"),
        ("Quarantine", {}, ["Reboot"], "Stays", "pool gpu: Reboot waits for pod ns/job"),
        ("Quarantine", {"waitForPods": "12h"}, ["Reboot"], "Drained", "a drain evicts 1 pod"),
        ("Quarantine", {}, [], "Stays", "pool gpu: not repairing: the agent's repair.allow lacks"),
    ],
)
def test_a_repair_is_foretold_with_the_pods_that_it_costs(action, repair, allowed, fate, words):
    live = gpu_pool(onDrift={"action": action}, repair={"remedies": ["Reboot"], **repair})
    found = explained(in_need_of_a_reboot(live, allowed=allowed), job())
    print(found.next)
    assert fates(found) == {"ns/job": fate}
    assert words in found.next[-1]
    assert any("its pods stay" in line for line in found.next) == (fate == "Stays")
    assert found.repair.phase == "Waiting"
