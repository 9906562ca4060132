"""What a release stored opens whole in this one. Each release adds a folder to tests/stored."""

import json
from copy import deepcopy
from uuid import uuid4

import pytest

from nodeward_api.incident import INCIDENTS_PATH, incident_from_json, incident_to_json
from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    CRDS_PATH,
    NODES_PATH,
    POOL_CRD,
    POOLS_PATH,
    REPORTS_PATH,
    STATE_ANNOTATION,
)
from nodeward_api.pool import pool_from_json
from nodeward_api.record import Attempt, record_from_text
from nodeward_api.retry import retrying
from nodeward_api.status import State
from nodeward_cli.cluster.manifests import shipped_objects
from nodeward_cli.commands.plan.proposal import propose
from nodeward_cli.files import read_documents
from nodeward_cli.files.pools import pools_in
from nodeward_cli.sandbox import kubelets
from tests.stored import FOLDER, RELEASES, holds, record_of, stored
from tests.support import builders
from tests.support.builders import DRIFT, gpu_pool
from tests.support.lab import file_report, wait

WITH_REPAIRS = RELEASES[1:]


def members(release, pool):
    nodes = stored(release, "nodes").items()
    return {name: body for name, body in nodes if pool in record_of(body)["pools"]}


def restore_node(lab, body, report):
    """The API server gives the Node a new uid, so its record has to follow."""
    name, old = body["metadata"]["name"], body["metadata"].pop("uid")
    uid = lab.run(kubelets.register(lab.sandbox.admin, body))["metadata"]["uid"]
    record = body["metadata"]["annotations"][STATE_ANNOTATION].replace(old, uid)
    lab.patch_node(name, metadata={"annotations": {STATE_ANNOTATION: record}})
    filed = lab.run(file_report(lab.sandbox.admin, name, uid, report["status"]))["status"]
    assert filed == report["status"] | {"time": filed["time"]}


def restore_pool(lab, release, name):
    """Returns its members, as they were stored."""
    pool, reports = stored(release, "nodepools")[name], stored(release, "nodereports")
    assert holds(lab.api.create(POOLS_PATH, pool)["spec"], pool["spec"])
    nodes = members(release, name)
    for node, body in members(release, name).items():
        restore_node(lab, body, reports[node])
    for node in nodes:  # lets the controller manager finish with the new Nodes
        lab.patch_node(node, metadata={"annotations": {"node.alpha.kubernetes.io/ttl": "0"}})
    return nodes


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_upgrade_leaves_healthy_nodes_alone_and_failing_ones_finish_their_course(lab, release):
    before, reports = restore_pool(lab, release, "gpu"), stored(release, "nodereports")
    states = {name: lab.state(name) for name in before}
    assert set(states.values()) == set(State)
    nodes = lab.history(NODES_PATH)

    lab.operator()

    lab.wait_for(nodes=6, ready=1, pending=1, refused=1, suspect=2, drifted=1, gpus=4)
    lab.sweep()
    for body in nodes:
        was = before[body["metadata"]["name"]]
        assert body["metadata"]["labels"] == was["metadata"]["labels"]
        assert body["spec"] == was["spec"]

    def report(name, like, checks=None):
        status = reports[like]["status"] | {"bootID": reports[name]["status"]["bootID"]}
        status["checks"] = [each | {"run": uuid4().hex[:16]} for each in checks or status["checks"]]
        return lab.run(file_report(lab.sandbox.admin, name, lab.node(name).uid, status))

    wait(
        lambda: (
            report("adopted", "adopted")
            and report("suspect", "suspect")
            and DRIFT in lab.taints("suspect")
        )
    )
    assert lab.state("adopted") == "Suspect"
    lab.api.merge(f"{POOLS_PATH}/gpu", {"spec": {"onDrift": {"recoverAfter": "0s"}}})
    for name in before.keys() - {"ready"}:
        report(name, "ready", builders.report()["checks"])  # its agent has been upgraded
    lab.wait_for(ready=6, available=6)
    # Its record notes, once, the checks that its group has gained.
    assert sum(body["metadata"]["name"] == "ready" for body in nodes) <= 1


@pytest.mark.parametrize("release", WITH_REPAIRS, ids=lambda path: path.name)
def test_upgrade_keeps_a_retirement_and_a_burn_in_and_asks_for_no_second_reboot(lab, release):
    was = {name: record_of(body) for name, body in restore_pool(lab, release, "training").items()}
    nodes = lab.history(NODES_PATH)

    lab.operator()

    lab.wait_for("training", nodes=3, available=1, retired=1, repairing=1)
    lab.sweep()
    writes = [body["metadata"]["name"] for body in nodes].count("repaired")
    assert writes == (release.name == "0.2.0")  # whose record lacks the test's model of GPU
    test = lab.node("repaired").record.tests[-1]
    assert (test.score, bool(test.model)) == (was["repaired"]["burnIn"]["score"], True)
    assert lab.node("retired").closed
    assert lab.node("retired").record.attempts == tuple(was["retired"]["attempts"])
    assert lab.node("repaired").record.burn_in.score == was["repaired"]["burnIn"]["score"]
    lab.wait_until_it_waits("rebooting", "RemedyRunning")
    answer = stored(release, "nodereports")["rebooting"]["status"]["repair"]
    assert lab.node("rebooting").record.repair.request.id == answer["id"]


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda path: path.name)
def test_upgrade_keeps_a_hold_a_retirement_by_hand_and_a_rollout(lab, release):
    restore_pool(lab, release, "planned")

    lab.operator()

    lab.wait_for("planned", nodes=4, held=1, retired=1)
    assert lab.node("returned").record.retired == "RMA"
    assert lab.node("in-line").record.repair.reason == "kernel"
    assert [(each.subject, each.why) for each in lab.node("waived").waivers] == [
        ("gpu.driver", "known")
    ]


def opened(release, node, entry=None, **changes):
    """A stored record with these changes, as this version reads it. None removes a field."""
    record = record_of(stored(FOLDER / release, "nodes")[node]) | changes
    record["pools"] = {name: each | (entry or {}) for name, each in record["pools"].items()}
    return record_from_text(json.dumps({k: v for k, v in record.items() if v is not None}))


def after_a_reset(result, **more):
    repair = {"pool": "training", "phase": "Checking", "since": 1, "boot": "b", "id": "r"}
    repair |= {"remedy": "ResetGPU", "tried": ["ResetGPU"], "result": result, **more}
    return opened("0.2.0", "rebooting", {"action": "Drain"}, repair=repair)


def test_remedy_that_has_just_ended_gets_its_time_to_help_unless_it_failed():
    assert after_a_reset("Succeeded").faults["gpu.driver"].since is None
    assert after_a_reset("Failed").faults["gpu.driver"].lasted
    assert after_a_reset("Succeeded", remedy="HandOff", tried=["HandOff"]).restarted


def test_request_that_an_agent_had_not_taken_up_retires_no_node():
    assert after_a_reset("NoAnswer").repair.tried == (Attempt("ResetGPU", "Failed"),)


def test_repair_by_hand_is_not_blamed_for_a_fault_from_before():
    asked = {"pool": "", "phase": "Waiting", "since": 1, "boot": "b", "remedy": "Reboot"}

    record = opened("0.2.0", "suspect", repair=asked | {"manual": True})

    assert record.repair.known == ("gpu.driver",)


def test_retired_node_with_a_lost_gpu_is_repaired_again_once_it_is_released():
    lost = {"failing": {"gpu.devices": "run"}}

    assert opened("0.2.0", "retired", **lost).faults["gpu.devices"].repairable
    assert not opened("0.2.0", "retired", retired=None, **lost).faults["gpu.devices"].repairable


@pytest.mark.parametrize("release", WITH_REPAIRS, ids=lambda path: path.name)
def test_stored_incidents_open_whole(lab, release):
    incidents = stored(release, "nodeincidents")
    assert {body["status"]["phase"] for body in incidents.values()} >= {"Resolved", "Retired"}
    for body in incidents.values():
        read = incident_to_json(incident_from_json(lab.api.create(INCIDENTS_PATH, body)))
        assert (read["spec"], read["status"]) == (body["spec"], body["status"])


def test_agents_of_other_versions_move_no_label(lab):
    lab.operator()
    lab.add_node("newer")
    lab.add_node("older")
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    lab.wait_for(ready=2)
    nodes = lab.history(NODES_PATH)
    checks = builders.report()["checks"]
    future = {
        "facts": {"npu.count": 2, "gpu.links": ["a", "b"], "gpu.power": 0.5},
        "checks": [*checks, {"name": "gpu.future", "status": "Fail", "severity": "high"}],
        "newField": 1,
    }

    filed = lab.api.merge(f"{REPORTS_PATH}/newer/status", {"status": future})["status"]
    lab.api.merge(f"{REPORTS_PATH}/older/status", {"status": {"checks": checks[:-1]}})

    assert (filed["facts"]["npu.count"], filed["checks"][-1]["name"]) == (2, "gpu.future")
    lab.wait_for_words("older", "upgrade the agent")
    lab.sweep()
    assert (lab.status()["ready"], nodes) == (2, [])


def shipped_crd():
    return deepcopy(next(b for b in shipped_objects() if b["metadata"]["name"] == POOL_CRD))


def without_new_defaults(crd):
    """The NodePool CRD with only the defaults that 0.2.0 had."""
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    parts = spec["properties"]
    for field in (
        parts["closeRefused"],
        parts["onDrift"]["properties"]["exclusive"],
        *parts["repair"]["properties"].values(),
        *parts["burnIn"]["properties"].values(),
    ):
        field.pop("default", None)
    return crd


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
def test_new_defaults_change_no_pool_and_end_no_acceptance(lab, tmp_path, flags):
    crd_path, path, file = f"{CRDS_PATH}/{POOL_CRD}", f"{POOLS_PATH}/gpu", tmp_path / "pool.json"
    lab.cleanups.callback(lab.api.apply, crd_path, shipped_crd())

    def apply(**spec):
        file.write_text(json.dumps(gpu_pool(**spec)))
        applied = lab.kubectl("apply", *flags, "-f", file)
        assert applied.returncode == 0, applied.stderr
        return lab.api.get(path)

    def has_new_defaults():
        # A request that meets the old CRD's handler is told that the server is shutting down.
        request = lab.sandbox.admin.call, "POST", POOLS_PATH, gpu_pool("trial")
        tried = lab.run(retrying()(*request, query={"dryRun": "All"}))
        return "closeRefused" in tried["spec"]

    lab.api.apply(crd_path, without_new_defaults(shipped_crd()))
    wait(lambda: not has_new_defaults())
    blocks = {"repair": {"remedies": ["Reboot"]}, "burnIn": {"template": "a"}}
    assert "window" not in apply(**blocks)["spec"]["repair"]
    lab.api.merge(path, {"metadata": {"annotations": {ACCEPT_ANNOTATION: "1"}}})
    before = pool_from_json(lab.api.get(path))
    assert before.accepted

    lab.api.apply(crd_path, shipped_crd())
    wait(has_new_defaults)
    lab.api.merge(f"{path}/status", {"status": {"nodes": 0}})

    live = apply(**blocks)
    assert live["spec"]["repair"]["window"] == "72h"
    assert pool_from_json(live) == before
    planned = propose(pools_in(read_documents([file]), "file"), (), {"gpu": live})
    assert (planned.pools["gpu"], planned.notes) == (before, ())
    assert apply()["spec"].keys().isdisjoint(blocks)
