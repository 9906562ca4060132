"""What `explain` says will happen to a failing node's pods, and what `status --nodes` shows."""

from dataclasses import replace
from math import inf

import pytest
from msgspec import structs

from nodeward_api.checks import Check, Device, Status
from nodeward_api.incident import FaultyGpu
from nodeward_api.names import DO_NOT_EVICT_ANNOTATION
from nodeward_api.report import Gpu
from nodeward_api.units import format_time
from nodeward_api.wait import Wait, WaitReason
from nodeward_api.waivers import Waiver
from nodeward_cli.cluster.decisions import decide_all
from nodeward_cli.cluster.waivers import waiver_mistakes
from nodeward_cli.commands.explain.hardware import gpus_with_faults
from nodeward_cli.commands.status.nodes import node_rows
from nodeward_operator.policy import DaemonSet
from tests.support.builders import gpu_pool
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
from tests.unit.incidents.test_stored_form import full_incident


def failing(**on_drift):
    return admitted_and_now_failing(gpu_pool(onDrift=on_drift))


def fates(explanation):
    return {each.pod: each.fate for each in explanation.pods}


def test_it_names_the_pods_that_go_and_the_time():
    cluster = failing()
    due = format_time(cluster.nodes["a"].record.wait.until)

    found = explained(
        cluster, service("web"), service("tough", tolerations=[{"operator": "Exists"}])
    )

    assert found.wait == {"for": "Timer", "reason": "DriftTimer", "until": due}
    assert found.next[1] == f"at {due}, if nothing changes, NoExecute deletes 1 pod (ns/web)"
    assert (fates(found), found.evicts_at) == ({"ns/web": "Evicted", "ns/tough": "Stays"}, due)
    assert explained(cluster).evicts_at == due


def test_a_job_finishes_while_a_service_moves_and_the_way_to_end_that_is_given():
    leaving = service("old")
    leaving = replace(leaving, pod=replace(leaving.pod, deadline=NOW + 30))

    found = explained(failing(), running("job"), service("web"), leaving)

    assert fates(found) == {"ns/job": "Finishes", "ns/web": "Drained", "ns/old": "Leaving"}
    assert found.next[-1] == (
        "after that, it waits for pod ns/job to finish "
        '("kubectl -n ns annotate pod job --overwrite nodeward.io/drain=Move")'
    )


def test_a_time_that_has_passed_is_not_given_for_an_eviction():
    found = explained(replace(failing(), now=NOW + 150), service("web"))
    assert found.evicts_at == format_time(NOW + 151)


@pytest.mark.parametrize(
    ("allowed", "outcome", "words"),
    [
        ([2], ["Drained", "Drained"], "a drain evicts 2 pods"),
        ([0], ["Blocked", "Blocked"], "ns/keep-0 allows no further eviction"),
        ([1], ["Drained", "Blocked"], "a drain evicts 1 pod (ns/a)"),
        ([5, 5], ["Blocked", "Blocked"], "two budgets (ns/keep-0 and ns/keep-1)"),
        ([None], ["Drained", "Drained"], "a drain evicts 2 pods"),
    ],
)
def test_pods_go_only_as_far_as_their_budgets_allow(allowed, outcome, words):
    found = explained(failing(), *(service(name, allowed=allowed) for name in "ab"))
    assert list(fates(found).values()) == outcome
    assert words in found.next[1]


def test_a_deadline_ends_a_blocked_drain():
    found = explained(failing(action="Drain", deadline="1d"), service("web", allowed=[0]))
    assert found.next[1].startswith(f"at {format_time(NOW + 86400)[:11]}")
    assert "the deadline deletes 1 pod (ns/web)" in found.next[1]


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        (lambda: failing(evictFor=["gpu.health"]), "it drifts: its pods stay"),
        (lambda: failing(action="Quarantine"), "it drifts: its pods stay"),
        (lambda: failing(haltAbove=0), "while too many nodes fail"),
        (lambda: admitted_and_now_failing(gpu_pool(), paused=True), "evictions are paused"),
        (lambda: settled(with_node(failing(), held_until=inf)), '"nodeward release a"'),
        (lambda: settled(with_node(failing(), cordoned=True)), "someone has cordoned it"),
    ],
)
def test_what_will_stop_the_eviction_is_said_before_the_timer_runs_out(cluster, words):
    found = explained(cluster(), service("web"))
    assert (fates(found), found.evicts_at) == ({"ns/web": "Stays"}, None)
    assert words in found.next[0]


def test_a_protected_pod_is_named():
    found = explained(failing(), service("web", annotations={DO_NOT_EVICT_ANNOTATION: "true"}))
    assert f"it waits for pod ns/web, annotated {DO_NOT_EVICT_ANNOTATION}" in found.next[1]


def test_the_wait_is_the_one_that_the_operator_has_stored():
    cluster = failing()
    stored = replace(cluster.nodes["a"].record, wait=Wait(WaitReason.CANNOT_CLOSE))
    cluster = with_node(cluster, record=stored)

    (row,) = node_rows(cluster, decide_all(cluster))

    assert explained(cluster).wait == row.wait == {"for": "Person", "reason": "CannotClose"}
    assert row.next in explained(cluster).next


@pytest.mark.parametrize(("exclusive", "fate"), [(True, "Stays"), (False, "Evicted")])
def test_a_node_in_two_pools_has_one_outcome(exclusive, fate):
    gentle = gpu_pool("gentle", onDrift={"action": "Quarantine", "exclusive": exclusive})
    found = explained(admitted_and_now_failing(gpu_pool(), gentle), service("web"))
    assert fates(found) == {"ns/web": fate}


def test_a_waived_node_has_no_finding_and_is_told_when_that_ends():
    waiver = Waiver("gpu.driver", NOW + 3600, "known")

    found = explained(settled(with_node(failing(), waivers=(waiver,))))

    assert (found.phase, found.has_finding) == ("InService", False)
    assert found.next == (f"at {format_time(NOW + 3600)}, gpu.driver counts again",)


def test_a_waive_annotation_that_waives_nothing_is_named():
    end = format_time(NOW)
    values = {"PortDown": "8h", "PortDwon": end, "portdown": end, "custom.fan": f"{end} known"}
    annotations = {f"waive.nodeward.io/{subject}": value for subject, value in values.items()}

    unreadable, misspelt = waiver_mistakes({"metadata": {"annotations": annotations}})

    assert "waive.nodeward.io/PortDown waives nothing: it must begin with its end" in unreadable
    assert misspelt.endswith("did you mean PortDown?")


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
        ("Evict", {}, ["Reboot"], "Evicted", "its repair begins: Reboot"),
        ("Quarantine", {}, ["Reboot"], "Finishes", "Reboot waits for pod ns/web, which pool gpu"),
        ("Quarantine", {"waitForPods": "12h"}, ["Reboot"], "Finishes", "a drain evicts 1 pod"),
        ("Quarantine", {}, [], "Stays", "the agent's repair.allow lacks Reboot"),
    ],
)
def test_a_repair_is_foretold_with_the_pods_that_it_costs(action, repair, allowed, fate, words):
    live = gpu_pool(onDrift={"action": action}, repair={"remedies": ["Reboot"], **repair})
    found = explained(in_need_of_a_reboot(live, allowed=allowed), service("web"))
    assert fates(found) == {"ns/web": fate}
    assert words in "\n".join(found.next)
    assert found.repair.phase == "Waiting"
