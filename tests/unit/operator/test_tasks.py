"""The agent's notice, burn-in pods, and the GPUs of a pod's claims."""

import pytest

from nodeward_api import names
from nodeward_api.api_errors import ApiError
from nodeward_api.names import PODS_PATH, REPORTS_PATH
from nodeward_api.units import format_time
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.cache.slices import SLICES_PATH
from nodeward_operator.policy import TaskState
from nodeward_operator.reconcile.tasks.burn_in import BurnInPods
from tests.support.builders import gpu_pool, pod
from tests.support.dra import DRA, gpu_slice
from tests.support.repairs import BURN_IN_PODS

NEEDS_A_REBOOT = {"checks": {"gpu.driver": {"remedy": "Reboot"}}}
ALLOCATE = "Allocate failed due to {}, which is unexpected"
OUT_OF = "Node didn't have enough resource: nvidia.com/gpu, requested: 8, used: {}, capacity: {}"
UNEXPECTED = "UnexpectedAdmissionError"
# From the kubelet's lifecycle/predicate.go, cm/admission/errors.go and cm/devicemanager/manager.go.
JUST_STARTED = [
    (UNEXPECTED, ALLOCATE.format("cannot allocate unregistered device nvidia.com/gpu")),
    (UNEXPECTED, ALLOCATE.format("no healthy devices present; cannot allocate unhealthy devices")),
    (UNEXPECTED, ALLOCATE.format("previously allocated devices are no longer healthy")),
    ("OutOfnvidia.com/gpu", OUT_OF.format(0, 0)),
    ("OutOfnvidia.com/gpu", OUT_OF.format(1, 0)),
    ("InvalidNodeInfo", "Kubelet cannot get node info."),
    ("NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity"),
]
NO_ROOM = [
    (UNEXPECTED, ALLOCATE.format("requested number of devices unavailable for nvidia.com/gpu")),
    ("OutOfnvidia.com/gpu", OUT_OF.format(1, 8)),
]


def notices(rig, prefix):
    sent = rig.server.sent("PATCH", REPORTS_PATH)
    texts = (each.body["metadata"]["annotations"][names.REQUEST_ANNOTATION] for each in sent)
    return [text for text in texts if text.startswith(prefix)]


def awaiting_a_reboot(rig):
    rig.remedies = ["Reboot"]
    operator = rig.running("a")
    rig.apply(gpu_pool(onDrift={"after": "0s"}, repair={"remedies": ["Reboot"]}))
    rig.break_node("a", **NEEDS_A_REBOOT)
    return operator


def test_agent_is_told_once_of_a_request_that_is_on_the_node(rig):
    operator = awaiting_a_reboot(rig)
    rig.run(60)
    request = rig.node("a").record.repair.request
    assert rig.node_patches()[-1].at < rig.server.sent("PATCH", REPORTS_PATH)[-1].at
    assert notices(rig, "repair") == [request.id]

    rig.crash(operator)
    rig.start()
    rig.run(60)
    assert (notices(rig, "repair"), rig.wait("a")) == ([request.id], "RemedyRequested")


def test_no_agent_is_told_after_a_pause_that_the_watch_has_not_shown(rig):
    busy = ApiError(429, "too many requests", retry_after=5)
    rig.refuse(busy, lambda r: r.path.startswith(REPORTS_PATH) and ": 'repair-" in str(r.body))
    awaiting_a_reboot(rig)
    [request] = rig.until(lambda: notices(rig, "repair"))
    rig.run(1)
    rig.server.stalled = {names.CONFIG_MAPS_PATH}
    rig.set_limits(paused="true")
    rig.allow()

    rig.run(10)
    assert notices(rig, "repair") == [request, f"{request}-withdrawn"]


def test_silent_agent_is_asked_once_for_the_report_that_a_timer_needs(rig):
    rig.running("a", after="1m")
    rig.report("a", failing=["gpu.driver"])
    rig.run(59)
    assert not notices(rig, "report")
    rig.run(600)
    assert len(notices(rig, "report")) == 1


def burning_in(rig, *nodes):
    template = {"metadata": {"name": "stress"}, "template": pod("stress", gpus=4)}
    rig.server.put(BURN_IN_PODS.replace("/pods", "/podtemplates"), template)
    for name in nodes:
        rig.add_node(name)
    rig.apply(gpu_pool(burnIn={"template": "stress"}, repair={"remedies": ["Reboot"]}))
    rig.start()
    rig.until(lambda: len(rig.server.objects[BURN_IN_PODS]) == len(nodes))


def set_burn_ins(rig, **status):
    for name in list(rig.server.objects[BURN_IN_PODS]):
        rig.server.edit(BURN_IN_PODS, name, status=status)


def test_many_burn_ins_cost_one_watch_and_no_reads(rig):
    burning_in(rig, *(f"n{number}" for number in range(50)))
    set_burn_ins(rig, phase="Running")
    rig.run(5)
    began = rig.now
    rig.run(100)

    about_pods = [each for each in rig.server.requests if each.at > began and "/pod" in each.path]
    watches = [each for each in about_pods if each.method == "WATCH"]
    assert {each.path for each in about_pods} == {BURN_IN_PODS}
    assert (len(watches), len(about_pods) < 10) == (5, True)  # it is renewed every 20 s
    assert not rig.node_patches(began)

    set_burn_ins(rig, phase="Succeeded")
    rig.until(lambda: rig.status()["ready"] == 50, within=2)
    rig.until(lambda: not rig.server.objects[BURN_IN_PODS])


def test_burn_in_is_followed_without_the_right_to_watch(rig):
    rig.refuse(ApiError(403, "no"), lambda r: r.method == "WATCH" and r.path == BURN_IN_PODS)
    burning_in(rig, "a")
    set_burn_ins(rig, phase="Succeeded")
    rig.until(lambda: rig.status().get("ready"))


@pytest.mark.parametrize(("reason", "message"), JUST_STARTED + NO_ROOM)
def test_burn_in_that_the_kubelet_rejects_is_tried_again_and_fails_no_node(rig, reason, message):
    burning_in(rig, "a")
    for _ in range(12):  # for longer than one run waits for its pod
        set_burn_ins(rig, phase="Failed", reason=reason, message=f"Pod was rejected: {message}")
        rig.run(1)
        began, test = rig.now, rig.node("a").record.burn_in
        assert (test.state.failed, test.crowded) == (False, (reason, message) in NO_ROOM)
        rig.until(lambda: rig.server.sent("POST", BURN_IN_PODS, began))  # noqa: B023
        rig.run(1)

    set_burn_ins(rig, phase="Succeeded")
    rig.until(lambda: rig.status()["ready"] == 1)


def container(state, **fields):
    return {"containerStatuses": [{"state": {state: fields}}]}


@pytest.mark.parametrize(
    ("phase", "status", "state", "words", "replaced"),
    [
        ("Pending", {}, "PENDING", "", False),
        ("Pending", container("waiting", reason="ContainerCreating"), "PENDING", "", False),
        ("Pending", container("waiting", reason="ErrImagePull"), "BLOCKED", "ErrImagePull", False),
        ("Running", container("running"), "RUNNING", "", False),
        (
            "Succeeded",
            container("terminated", exitCode=0, message="97\n"),
            "SUCCEEDED",
            "97",
            False,
        ),
        ("Failed", container("terminated", exitCode=1, message="GPU 3"), "FAILED", "GPU 3", False),
        ("Failed", container("terminated", exitCode=9), "FAILED", "exit code 9", False),
        (
            "Failed",
            container("terminated", exitCode=128, reason="StartError"),
            "BLOCKED",
            "StartError",
            True,
        ),
        (
            "Failed",
            container("terminated", exitCode=137, reason="ContainerStatusUnknown"),
            "BLOCKED",
            "ContainerStatusUnknown",
            True,
        ),
        (
            "Failed",
            {"reason": "Evicted", **container("terminated", exitCode=137)},
            "BLOCKED",
            "Evicted",
            True,
        ),
    ],
)
def test_only_a_burn_in_that_ran_has_a_result(rig, phase, status, state, words, replaced):
    created = format_time(rig.clock.now() - 60)
    metadata = {"namespace": "n", "name": "p", "creationTimestamp": created}
    body = {"metadata": metadata, "status": {"phase": phase, **status}}
    pods = BurnInPods(rig.server, rig.clock, informer=None)

    found, message = pods.state_of(body)

    assert (found, pods.is_spent(body)) == (TaskState[state], replaced)
    assert words in message
    assert bool(words) == bool(message)


def test_pod_holds_the_parent_of_its_mig_device_and_an_unnamed_gpu_where_a_slice_has_none(rig):
    rig.server.put(SLICES_PATH, gpu_slice("a", [{"uuid": "MIG-1", "parentUUID": "GPU-7"}]))
    for name, devices in {"mig": ["gpu-0"], "vanished": ["gpu-0", "gpu-9"]}.items():
        results = [{"driver": "gpu.nvidia.com", "pool": "a", "device": each} for each in devices]
        results.append({"driver": "net.example.com", "pool": "a", "device": "eth1"})
        status = {"allocation": {"devices": {"results": results}}}
        path = f"{DRA}/namespaces/default/resourceclaims"
        rig.server.put(path, {"metadata": {"name": name}, "status": status})
    for name in ("mig", "vanished", "unknown"):
        rig.add_pod(name, "a", resourceClaims=[{"name": "gpu", "resourceClaimName": name}])
    rig.add_pod("extended", "a")
    extended = {"extendedResourceClaimStatus": {"resourceClaimName": "mig"}}
    rig.server.edit(PODS_PATH, "extended", status=extended)

    pods = rig.loop.run_until_complete(PodReader(rig.server).pods_on("a"))

    assert {pod.name: pod.devices for pod in pods} == {
        "mig": ("GPU-7",),
        "extended": ("GPU-7",),
        "vanished": ("", "GPU-7"),
        "unknown": None,
    }
