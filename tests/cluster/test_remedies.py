"""The real agent takes repair requests from a real API server. The test plays the operator."""

import pytest

from nodeward_api.names import BURN_IN_NAMESPACE, NODES_PATH, REPORTS_PATH, REQUEST_ANNOTATION
from nodeward_api.report import report_from_json
from nodeward_cli.sandbox import kubelets
from nodeward_cli.sandbox.fleet import Member
from nodeward_cli.sandbox.hosts import Machine, actions_on, boot_id, break_host
from tests.agent.repair_requests import requested
from tests.support.lab import PODS, wait

NODE = "gpu-1"
NEVER = 300  # an interval, so that only a request makes the agent probe


@pytest.fixture
def host(lab):
    lab.sandbox.add_host(Member(NODE, Machine(gpus=2)))
    return lab.sandbox.folder.host(NODE)


def report(lab):
    return report_from_json(lab.api.get(f"{REPORTS_PATH}/{NODE}")["status"])


def ask(lab, remedy, request, **more):
    node = lab.api.get(f"{NODES_PATH}/{NODE}")
    boot, uid = node["status"]["nodeInfo"]["bootID"], node["metadata"]["uid"]
    lab.patch_node(NODE, **requested(remedy, boot, id=request, uid=uid, **more))
    annotations = {REQUEST_ANNOTATION: request}
    lab.api.merge(f"{REPORTS_PATH}/{NODE}", {"metadata": {"annotations": annotations}})


def answered(lab, request):
    """The first report seen with a final answer to the request."""

    def final():
        found = report(lab)
        answer = found.repair
        return answer and answer.id == request and answer.result != "Running" and found

    return wait(final)


def pod(name, gpus=0, **annotations):
    container = {"name": "c", "image": "i", "resources": {"limits": {"nvidia.com/gpu": gpus}}}
    spec = {"nodeName": NODE, "restartPolicy": "Never", "containers": [container]}
    return {"metadata": {"name": name, "annotations": annotations}, "spec": spec}


def test_gpu_is_reset_once_its_holder_has_gone_and_never_again(lab, host):
    agent = lab.sandbox.start_agent(NODE, interval=NEVER, allow=["ResetGPU"])
    lab.run_pod(pod("on-sick", 1, **{kubelets.GPU_ANNOTATION: "1"}))
    lab.run_pod(pod("on-well", 1))
    assert report(lab).remedies == ("ResetGPU",)
    assert [gpu.pods for gpu in report(lab).gpus] == [None, None]

    break_host(host, "xid")
    failing = wait(lambda: (found := report(lab)).failing and found)
    assert [gpu.pods for gpu in failing.gpus] == [("default/on-well",), ("default/on-sick",)]
    assert "119, pid=4242" in failing.check("gpu.health").kernel_lines[0]
    [device] = failing.check("gpu.health").devices

    ask(lab, "Reboot", "r1")
    assert "repair.allow" in answered(lab, "r1").repair.message
    ask(lab, "ResetGPU", "r2", devices=(device.uuid,))
    assert "held by default/on-sick" in answered(lab, "r2").repair.message
    lab.api.delete(f"{PODS}/on-sick")
    wait(lambda: not lab.pod("on-sick"))
    history = lab.history(REPORTS_PATH)
    ask(lab, "ResetGPU", "r3", devices=(device.uuid,))
    after = answered(lab, "r3")
    assert (after.repair.result, after.failing) == ("Succeeded", False)
    assert "Running" in [each["status"]["repair"]["result"] for each in history]

    agent.stop()
    break_host(host, "xid")
    agent.start()
    assert wait(lambda: (found := report(lab)).failing and found).repair == after.repair
    ask(lab, "Reboot", "r4")
    answered(lab, "r4")
    assert actions_on(host) == [f"reset {device.address}"]


def test_request_made_while_the_agent_was_down_reboots_the_host_once(lab, host):
    agent, before = lab.sandbox.start_agent(NODE, interval=0.5), boot_id(host)
    agent.stop()
    break_host(host, "xid-for-ever")
    ask(lab, "Reboot", "r1")

    agent.start()

    wait(lambda: (found := report(lab)).boot_id != before and found.failing)
    wait(lambda: lab.api.get(f"{NODES_PATH}/{NODE}")["status"]["nodeInfo"]["bootID"] != before)
    assert report(lab).repair is None
    ask(lab, "RestartRuntime", "r2")
    assert answered(lab, "r2").repair.result == "Succeeded"
    assert actions_on(host) == ["reboot", "restart containerd.service"]


def test_simulated_kubelet_ends_burn_in_pods_and_those_that_ask(lab, host):
    burn_in = f"/api/v1/namespaces/{BURN_IN_NAMESPACE}"
    if not lab.api.find(burn_in):
        lab.api.create("/api/v1/namespaces", {"metadata": {"name": BURN_IN_NAMESPACE}})
    wait(lambda: lab.api.find(f"{burn_in}/serviceaccounts/default"))
    lab.cleanups.callback(lab.api.delete, f"{burn_in}/pods", {"gracePeriodSeconds": 0})

    def ending(path, body):
        path = f"{path}/{lab.api.create(path, body)['metadata']['name']}"
        wait(lambda: lab.api.get(path)["status"]["phase"] in ("Succeeded", "Failed"))
        status = lab.api.get(path)["status"]
        ended = status["containerStatuses"][0]["state"]["terminated"]
        return status["phase"], ended["exitCode"], ended["message"]

    assert ending(f"{burn_in}/pods", pod("well")) == ("Succeeded", 0, "100")
    break_host(host, "burn-in-slow")
    assert ending(f"{burn_in}/pods", pod("slow")) == ("Succeeded", 0, "60")
    break_host(host, "burn-in-fails")
    assert ending(f"{burn_in}/pods", pod("sick"))[:2] == ("Failed", 1)
    asks = {kubelets.EXIT_CODE_ANNOTATION: "3", kubelets.MESSAGE_ANNOTATION: "no"}
    assert ending(PODS, pod("job", **asks)) == ("Failed", 3, "no")
