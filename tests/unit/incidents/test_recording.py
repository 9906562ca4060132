"""Whole operators that write incidents and Events, on the simulated server."""

import logging

import pytest

from nodeward_api import names
from nodeward_api.api_errors import ApiError, NotInstalledError, UnreachableError
from nodeward_api.incident import (
    INCIDENTS_PATH,
    OPEN_LABEL,
    FaultyGpu,
    PlannedReason,
    incident_from_json,
    incident_to_json,
)
from tests.support.builders import DEDICATED, DRIFT, UNREADY, gpu_pool
from tests.unit.incidents.samples import DAY, incident

FIRST_GPU = {"uuid": "GPU-0", "serial": "1650", "product": "T4"}
BLAMED = FaultyGpu("0000:00:00.0", "GPU-0", "1650", "T4")
BUDGET = ApiError(429, "Cannot evict pod as it would violate the pod's disruption budget.")
QUICK = {"after": "0s", "recoverAfter": "0s", "haltAbove": "100%", "maxConcurrent": "100%"}
DRIFT_STEPS = ["Closed", "Broken", "DriftTimer", "Drifted"]


def incidents(rig):
    return [incident_from_json(body) for body in rig.server.objects[INCIDENTS_PATH].values()]


def status(rig):
    """Of the only incident, once everything is written."""
    rig.run(5)
    [only] = incidents(rig)
    return only.status


def steps(rig):
    return [entry.reason for entry in status(rig).timeline]


def calls(rig, since=0):
    return [r for r in rig.server.requests if r.path.startswith(INCIDENTS_PATH) and r.at >= since]


def pod_events(rig, reason="EvictedByNodeward"):
    sent = rig.server.objects[names.EVENTS_PATH].values()
    return {
        "{kind}/{name}".format(**each["involvedObject"]): each["message"]
        for each in sent
        if each["reason"] == reason
    }


def own(rig, pod, kind, name):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": f"uid-{name}"}
    rig.server.edit(
        names.PODS_PATH, pod, metadata={"ownerReferences": [owner | {"controller": True}]}
    )


def restart(rig, operator, meanwhile=lambda: None, **options):
    rig.crash(operator)
    meanwhile()
    operator = rig.start(**options)
    rig.until(lambda: operator.gate.open and operator.gate.caught_up)
    return operator


def test_healthy_fleet_costs_one_list_a_day(rig):
    rig.running("a", "b")
    rig.run(800)
    assert [each.method for each in calls(rig)] == ["GET"]


def test_each_episode_is_one_incident_from_closing_to_reopening(rig):
    rig.running("a")
    rig.server.edit(names.NODES_PATH, "a", spec={"providerID": "aws:///i-1"})
    rig.break_node("a")
    rig.run(60)
    written = len(calls(rig))
    rig.run(30)
    assert len(calls(rig)) == written
    rig.report("a")

    assert steps(rig) == [*DRIFT_STEPS, "Fix", "Reopened"]
    [first], [body] = incidents(rig), rig.server.objects[INCIDENTS_PATH].values()
    assert (first.spec.provider_id, first.spec.product) == ("aws:///i-1", "Tesla T4")
    assert (first.spec.gpus, first.status.pools, first.status.lasted) == (4, ("gpu",), "1m30s")
    assert (first.status.phase, first.status.check) == ("Resolved", "gpu.driver")
    assert OPEN_LABEL not in body["metadata"]["labels"]

    rig.break_node("a")
    rig.run(5)
    assert [each.status.phase for each in incidents(rig)] == ["Resolved", "Open"]


def test_node_that_was_never_admitted_has_no_incident(rig):
    rig.running("a")
    rig.add_node("b", failing=["gpu.driver"])
    rig.run(10)
    assert (rig.status()["refused"], incidents(rig)) == (1, [])


def test_no_incident_is_written_while_a_node_waits_to_be_closed(rig):
    nodes = [f"n{number}" for number in range(60)]
    rig.running(*nodes, after="1h")
    began = rig.now
    for name in nodes:
        rig.report(name, failing=["gpu.driver"])
    rig.run(5)
    assert calls(rig, began)[0].at >= rig.node_patches(began)[-1].at - 0.001
    assert [each.method for each in calls(rig, began)] == ["POST"] * 60


@pytest.mark.parametrize(
    "gone",
    [
        {"gpus": 0},
        {"gpus": 1, "checks": {"gpu.health": {"status": "Fail", "devices": [{"uuid": "GPU-0"}]}}},
        {
            "gpus": 1,
            "checks": {"gpu.driver": {"status": "Fail", "devices": [{"address": BLAMED.address}]}},
        },
    ],
)
def test_gpu_that_has_gone_keeps_its_uuid_and_serial(rig, gone):
    rig.add_node("a", gpus=1, first_gpu=FIRST_GPU)
    rig.apply(gpu_pool())
    rig.start()
    rig.until(lambda: rig.status().get("ready"))
    rig.report("a", **gone)

    assert status(rig).devices == (BLAMED,)
    assert (incidents(rig)[0].spec.product, incidents(rig)[0].spec.gpus) == ("Tesla T4", 1)


def test_text_from_a_node_is_spelled_out(rig):
    rig.running("a")
    said = {"reason": "A\x1b[2J", "message": "one\ntwo", "kernelLines": ["\x07" * 256]}
    rig.break_node("a", checks={"gpu.driver": said})
    rig.run(30)
    assert (status(rig).reason, status(rig).message) == ("A\\x1b[2J", "one\\ntwo")
    assert status(rig).kernel_lines == (("\\x07" * 64)[:255] + "…",)


def test_restart_doubles_nothing(rig):
    operator = rig.running("a")
    rig.add_pod("slow", "a")  # nothing here deletes it
    rig.break_node("a")
    rig.run(10)
    before, began = incidents(rig), rig.now
    restart(rig, operator)
    rig.run(30)

    assert incidents(rig) == before
    assert {each.method for each in calls(rig, began)} == {"GET"}
    assert (status(rig).evicted, list(pod_events(rig))) == (1, ["Pod/slow"])


def test_write_whose_answer_is_lost_doubles_nothing(rig):
    rig.running("a")
    rig.add_pod("p", "a")
    answer = rig.server._answer

    def lose_every_answer(request):
        found = answer(request)
        if request.path.startswith(INCIDENTS_PATH) and request.method != "GET":
            raise UnreachableError("no answer in time")
        return found

    rig.server._answer = lose_every_answer
    rig.break_node("a")
    rig.run(60)
    assert (steps(rig), status(rig).evicted) == ([*DRIFT_STEPS, "PodsLeaving"], 1)


@pytest.mark.parametrize("late", [0, 5], ids=["at once", "after a retry was sent"])
def test_patch_whose_answer_is_lost_loses_no_event(rig, late):
    rig.running("a")
    answer, lost = rig.server._answer, set()

    def lose_each_answer(request):
        if request.method != "PATCH" or not request.path.startswith(names.NODES_PATH):
            return answer(request)
        if (version := request.body["metadata"]["resourceVersion"]) not in lost:
            lost.add(version)
            rig.loop.call_later(late, answer, request)
        raise UnreachableError("no answer in time")

    rig.server._answer = lose_each_answer
    rig.break_node("a")
    rig.run(200)
    rig.report("a")
    rig.run(100)
    assert steps(rig) == [*DRIFT_STEPS, "Fix", "Reopened"]
    assert {"Suspect", "Drifted", "Recovered"} <= {
        each["reason"] for each in rig.server.objects[names.EVENTS_PATH].values()
    }


def test_risk_that_began_on_an_open_node_is_in_its_incident(rig):
    rig.running("a", "b", haltAbove=1)
    for node in "ba":
        rig.break_node(node, checks={"gpu.driver": {"closeOnly": True}})
        rig.run(5)
    assert [each.spec.node for each in incidents(rig)] == ["b"]
    rig.report("b")
    rig.run(5)
    assert [entry.reason for entry in incidents(rig)[1].status.timeline][:2] == ["Closed", "Broken"]


def test_reports_that_repeat_a_fault_cause_no_list_of_pods(rig):
    rig.running("a", after="1h")
    for run in range(20):
        finding = {"name": "gpu.driver", "status": "Fail", "reason": "Broken", "run": str(run)}
        said = {"message": f"{run} errors", "run": str(run), "findings": [finding]}
        rig.report("a", failing=["gpu.driver"], checks={"gpu.driver": said})
        rig.run(1)
    assert len(rig.server.sent("GET", names.PODS_PATH)) == 1


def test_harmed_pod_is_told_once_and_only_the_other_pods_gpus_count_as_in_use(rig):
    operator = rig.running("a", after="1h")
    for name, gpus in (("unlucky", 1), ("lucky", 2)):
        rig.run_pod(name, "a", gpus=gpus)
    holders = {0: ["default/unlucky"], 1: ["default/lucky"], 2: ["default/lucky"]}
    rig.break_node("a", checks={"gpu.driver": {"devices": [{"uuid": "GPU-0"}]}}, holders=holders)
    rig.run(30)
    restart(rig, operator)
    rig.run(30)
    rig.server.remove(names.PODS_PATH, "lucky")
    rig.run(60)

    assert list(pod_events(rig, "HarmedByNodeFault")) == ["Pod/unlucky", "Job/owner"]
    assert [each.gpus for each in status(rig).gpus_in_use] == [2, 0]


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(
    ("change", "ending"),
    [
        (lambda rig: rig.report("a"), "Reopened"),
        (lambda rig: rig.server.remove(names.POOLS_PATH, "gpu"), "LeftPool"),
        (lambda rig: rig.report("a") or rig.server.remove(names.NODES_PATH, "a"), "NodeDeleted"),
        (
            lambda rig: rig.server.edit(
                names.NODES_PATH, "a", metadata={"uid": "new", "annotations": None}
            ),
            "NodeDeleted",
        ),
    ],
)
def test_incident_ends_with_its_episode_or_its_node(rig, restarted, change, ending):
    operator = rig.running("a")
    rig.break_node("a")
    rig.run(10)
    if restarted:
        restart(rig, operator, lambda: change(rig))
    else:
        change(rig)
    rig.run(30)
    assert (status(rig).phase, status(rig).ending) == ("Resolved", ending)


def test_end_that_was_never_written_is_dated_by_the_record(rig):
    operator = rig.running("a")
    rig.break_node("a")
    rig.run(60)
    rig.refuse(ApiError(503, "busy"), lambda request: request.path.startswith(INCIDENTS_PATH))
    rig.report("a")
    rig.run(100)
    restart(rig, operator, rig.allow)
    assert (status(rig).ending, status(rig).lasted) == ("Reopened", "1m")


@pytest.mark.parametrize("error", [NotInstalledError(404, "no CRD"), ApiError(403, "no right")])
def test_missing_crd_or_right_costs_only_the_history_and_is_said_once(rig, caplog, error):
    rig.refuse(error, lambda request: request.path.startswith(INCIDENTS_PATH))
    operator = rig.running("a")
    rig.break_node("a")
    rig.run(10)
    assert {UNREADY, DRIFT} <= rig.taints("a")
    rig.report("a")
    rig.run(600)

    assert [
        r.getMessage()
        for r in caplog.records
        if r.levelno >= logging.WARNING and "incident" in r.getMessage()
    ] == [f"the incidents cannot be kept up to date: {error}"]
    assert len(calls(rig)) < 30
    assert not operator.health.trouble
    rig.allow()
    rig.run(300)
    assert steps(rig) == [*DRIFT_STEPS, "Fix", "Reopened"]


def test_ended_incidents_go_by_age_and_by_count_and_open_ones_never(rig):
    def nodes():
        rig.run(5)
        return sorted(each.spec.node for each in incidents(rig))

    operator = rig.running("a", "b")
    rig.break_node("a")
    rig.break_node("b")
    for days in (91, 89, 2, 1):
        body = incident_to_json(incident(f"gone-{days}", rig.clock.now() - days * DAY, 1))
        rig.server.put(INCIDENTS_PATH, body)
    operator = restart(rig, operator)
    assert nodes() == ["a", "b", "gone-1", "gone-2", "gone-89"]
    restart(rig, operator, max_incidents=2)
    assert nodes() == ["a", "b", "gone-1", "gone-2"]
    rig.report("b")
    assert nodes() == ["a", "b", "gone-1"]


def test_drained_and_deleted_pods_and_their_owners_are_told_why(rig):
    rig.running("a", action="Drain", deadline="30s")
    for name in ("web-1", "db-0"):
        rig.add_pod(name, "a")
    own(rig, "web-1", "ReplicaSet", "../../secrets")
    own(rig, "db-0", "StatefulSet", "db")
    rig.refuse(BUDGET, lambda request: request.path.endswith("db-0/eviction"))
    rig.break_node("a")
    rig.run(10)
    assert status(rig).phase == "Emptying"
    assert "Pod/db-0" not in pod_events(rig)
    rig.run(60)

    assert [(pod.name, pod.by, pod.owner) for pod in status(rig).pods] == [
        ("web-1", "Drain", "ReplicaSet/../../secrets"),
        ("db-0", "Deadline", "StatefulSet/db"),
    ]
    assert pod_events(rig)["Pod/web-1"] == (
        "nodeward evicted pod web-1 of ReplicaSet/../../secrets, "
        "because node a fails gpu.driver (Broken): gpu.driver broke"
    )
    assert "onDrift.deadline" in pod_events(rig)["StatefulSet/db"]
    assert not [each for each in rig.server.requests if "secrets" in each.path]


@pytest.mark.parametrize(("lasts", "evicted"), [(30, ["at-once"]), (90, ["at-once", "patient"])])
def test_pod_that_tolerates_no_execute_for_a_while_is_told_only_after_that(rig, lasts, evicted):
    rig.running("a")
    toleration = {"key": names.DRIFT_TAINT, "operator": "Exists", "effect": "NoExecute"}
    rig.add_pod("at-once", "a")
    rig.add_pod("patient", "a", tolerations=[DEDICATED, toleration | {"tolerationSeconds": 60}])
    rig.add_pod("stays", "a", tolerations=[DEDICATED, toleration])
    rig.break_node("a")
    rig.run(lasts)
    rig.report("a")
    rig.run(120)
    assert [pod.name for pod in status(rig).pods] == evicted
    assert list(pod_events(rig)) == [f"Pod/{name}" for name in evicted]


def reboot(rig, boot, report):
    rig.until(lambda: rig.wait("a") == "RemedyRequested")
    rig.run(2)
    rig.server.edit(names.NODES_PATH, "a", status={"nodeInfo": {"bootID": boot}})
    report("a", boot=boot, checks={"gpu.driver": {"remedy": "Reboot"}})


def test_repair_that_does_not_help_ends_retired_and_outlives_the_node(rig):
    rig.running("a")
    rig.apply(gpu_pool(onDrift=QUICK | {"afterRestart": "10s"}, repair={"remedies": ["Reboot"]}))
    rig.remedies = ["Reboot"]
    rig.break_node("a", checks={"gpu.driver": {"remedy": "Reboot"}})
    reboot(rig, "boot-2", rig.break_node)
    rig.until(lambda: rig.node("a").record.retired)

    [attempt] = status(rig).repairs
    assert (attempt.remedy, attempt.result) == ("Reboot", "Succeeded")
    assert steps(rig)[len(DRIFT_STEPS) :] == ["RemedyRequested", "DriftTimer", "Drifted", "Retired"]
    assert (status(rig).phase, status(rig).ended) == ("Retired", None)
    rig.report("a")
    rig.server.remove(names.NODES_PATH, "a")
    assert (status(rig).phase, status(rig).ending) == ("Retired", "NodeDeleted")


def test_repair_by_hand_is_no_fault(rig):
    rig.remedies = ["Reboot"]
    rig.running("a")
    rig.add_pod("p", "a")
    rig.annotate("a", names.REPAIR_ANNOTATION, "Reboot boot-1")
    rig.break_node("a", failing=[])
    reboot(rig, "boot-2", rig.report)
    rig.run(10)

    assert (status(rig).reason, status(rig).ending) == (PlannedReason.REPAIR, "Reopened")
    assert [each.result for each in status(rig).repairs] == ["Succeeded"]
    assert "an administrator asked for a repair of node a" in pod_events(rig)["Pod/p"]
