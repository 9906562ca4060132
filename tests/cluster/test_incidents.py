"""NodeIncidents on a real control plane."""

import time

from msgspec.structs import replace

from nodeward_api import names
from nodeward_api.incident import EVICTED_EVENT, INCIDENTS_PATH, incident_to_json, read_incidents
from nodeward_api.schema.nodeincident import within_bounds
from tests.bench.fleet import eight_at_a_time
from tests.cluster.callers import ask, reader
from tests.support import builders
from tests.support.lab import wait
from tests.unit.incidents.samples import DAY, incident
from tests.unit.incidents.test_stored_form import full_incident


def stored(lab, node=""):
    async def read():
        return [each async for each in read_incidents(lab.sandbox.admin, node=node)]

    return lab.run(read())


def test_the_largest_incident_is_stored_and_kubectl_tells_the_story(lab):
    long_name = ".".join(["n" * 49] * 5)
    largest = full_incident("😀" * 2000, copies=200, node=long_name)
    pods = full_incident("x" * 2000, copies=200).status.pods  # Kubernetes' names are ASCII
    largest = replace(largest, status=replace(largest.status, pods=pods))
    for each in (largest, full_incident()):
        lab.api.create(INCIDENTS_PATH, within_bounds(incident_to_json(each)))

    assert stored(lab, "gpu-1") == [full_incident()]
    assert [each.spec.node for each in stored(lab, long_name)] == [long_name]
    header, row = lab.kubectl("get", "nwi", "-l", "nodeward.io/node=gpu-1").stdout.splitlines()
    assert " ".join(header.split()) == "NAME NODE PHASE REASON GPU EVICTED REPAIR LASTED AGE"
    assert row.split()[1:-1] == ["gpu-1", "Resolved", "x", "x", "1", "x", "1h"]


def test_incidents_and_events_are_right_across_a_failover(lab):
    lab.add_node("a", gpus=1, first_gpu={"uuid": "GPU-0", "serial": "1650"})
    lab.apply(builders.gpu_pool(onDrift={"after": "0s", "recoverAfter": "0s"}))
    first = lab.operator()
    lab.wait_for(ready=1)
    team = "/api/v1/namespaces/team"
    lab.api.create(names.NAMESPACES_PATH, {"metadata": {"name": "team"}})
    lab.cleanups.callback(lab.api.delete, f"{team}/pods", {"gracePeriodSeconds": 0})
    for kind in ("replicasets", "deployments"):
        lab.cleanups.callback(lab.api.delete, f"/apis/apps/v1/namespaces/team/{kind}")
    lab.api.create("/apis/apps/v1/namespaces/team/deployments", builders.deployment("web"))
    [pod] = wait(lambda: [p for p in lab.list(f"{team}/pods") if p["spec"].get("nodeName")])

    stop_failing = lab.keep_reporting("a", gpus=0)
    wait(lambda: len(lab.list(f"{team}/events", fieldSelector=f"reason={EVICTED_EVENT}")) == 2)
    described = lab.kubectl("describe", "deployment", "web", "-n", "team").stdout
    assert f"evicted pod {pod['metadata']['name']} of Deployment/web with a NoExecute" in described
    assert "because node a fails gpu.devices (FewerGPUs)" in described
    [found] = wait(lambda: [each for each in stored(lab) if each.status.pods])
    assert [(gpu.uuid, gpu.serial) for gpu in found.status.devices] == [("GPU-0", "1650")]
    assert [(each.by, each.owner) for each in found.status.pods] == [
        ("NoExecute", "Deployment/web")
    ]

    lab.stop_cleanly(first)
    stop_failing()
    lab.report("a", gpus=1)
    lab.operator("--max-incidents=1")
    wait(lambda: [each.status.ending for each in stored(lab)] == ["Reopened"])
    assert lab.list(INCIDENTS_PATH, labelSelector="nodeward.io/open") == []

    lab.report("a", gpus=1, failing=["gpu.driver"])
    wait(lambda: len(stored(lab)) == 2)
    lab.api.delete(f"{names.NODES_PATH}/a")
    wait(lambda: [each.status.ending for each in stored(lab)] == ["NodeDeleted"])


def test_commands_read_the_history_and_the_hardware(lab):
    for node, days in (("a", 40), ("a", 2), ("a", 1), ("gone", 1)):
        body = incident_to_json(incident(node, int(time.time()) - days * DAY, 1))
        lab.api.create(INCIDENTS_PATH, body)
    lab.add_node("a", labels={"rack": "r1"}, gpus=1, first_gpu={"serial": "0324"})
    lab.add_node("b")
    historian = reader(lab, "historian", "nodeincidents")

    def faults(*flags):
        answer = ask(lab, "incidents", *flags, "--by=node", "-o", "json", kubeconfig=historian)
        return {each["node"]: each["totals"]["faults"] for each in answer.data["groups"]}

    assert faults() == {"a": 2, "gone": 1}
    assert faults("a", "--since=999999d") == {"a": 3}
    assert "median 1h" in ask(lab, "incidents", "gone").out
    [node] = ask(lab, "inventory", "-l", "rack=r1", "-o", "json").data["nodes"]
    assert (node["name"], node["gpus"][0]["serial"]) == ("a", "0324")
    assert "no node matches rack=r2" in ask(lab, "inventory", "-l", "rack=r2").error
    assert "unable to parse" in ask(lab, "inventory", "-l", "rack in").error
    assert "ask for that permission" in ask(lab, "inventory", kubeconfig=historian).error


def test_a_long_history_is_read_whole_and_by_node(lab):
    def add(index):
        body = incident_to_json(full_incident(node=f"n{index}"))
        return lab.sandbox.admin.create(INCIDENTS_PATH, body)

    async def nodes_in_history(**which):
        return {each.spec.node async for each in read_incidents(lab.sandbox.admin, **which)}

    lab.run(eight_at_a_time(add, range(510)))

    wait(lambda: len(lab.run(nodes_in_history())) == 510)
    assert lab.run(nodes_in_history(node="n7")) == {"n7"}
