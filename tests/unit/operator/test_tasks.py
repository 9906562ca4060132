"""The doorbell, the burn-in pod's states, and the GPUs of a pod's claims."""

import pytest

from nodeward_api import names
from nodeward_api.api_errors import ApiError
from nodeward_api.names import PODS_PATH, REPORTS_PATH
from nodeward_api.units import format_time
from nodeward_operator.cache.slices import SLICES_PATH
from nodeward_operator.policy import TaskState
from nodeward_operator.reconcile.evictions import pods_on
from nodeward_operator.reconcile.tasks.burn_in import BurnInPods
from tests.support.builders import gpu_pool
from tests.support.dra import DRA, gpu_slice

NEEDS_A_REBOOT = {"checks": {"gpu.driver": {"remedy": "Reboot"}}}


def rings(rig):
    return rig.server.sent("PATCH", REPORTS_PATH)


def awaiting_a_reboot(rig):
    rig.remedies = ["Reboot"]
    operator = rig.running("a")
    rig.apply(gpu_pool(onDrift={"after": "0s"}, repair={"remedies": ["Reboot"]}))
    rig.break_node("a", **NEEDS_A_REBOOT)
    return operator


def test_each_operator_rings_once_for_a_request_that_is_on_the_node(rig):
    operator = awaiting_a_reboot(rig)
    rig.run(60)
    [ring] = rings(rig)
    request = rig.node("a").record.repair
    assert ring.body["metadata"]["annotations"] == {names.REQUEST_ANNOTATION: request.id}
    assert rig.node_patches()[-1].at < ring.at

    rig.crash(operator)
    rig.start()
    rig.run(60)
    assert [each.body for each in rings(rig)] == [ring.body] * 2


def test_no_agent_is_rung_after_a_pause_that_the_watch_has_not_shown(rig):
    def busy(request):
        if request.method == "PATCH" and request.path.startswith(REPORTS_PATH):
            raise ApiError(429, "too many requests", retry_after=5)

    rig.server.intercept = busy
    awaiting_a_reboot(rig)
    rig.until(lambda: rings(rig))
    rig.run(1)
    rig.server.stalled = {names.CONFIG_MAPS_PATH}
    rig.set_limits(paused="true")

    rig.until(lambda: rig.node("a").record.repair.phase == "Waiting", within=10)
    assert len(rings(rig)) == 1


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
        ("Failed", {"reason": "OutOfnvidia.com/gpu"}, "BLOCKED", "OutOfnvidia.com/gpu", True),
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
    pods = BurnInPods(rig.server, rig.clock)

    found, message = pods.state_of(body)

    assert (found, pods.is_spent(body)) == (TaskState[state], replaced)
    assert words in message
    assert bool(words) == bool(message)


def test_pod_holds_the_parent_of_its_mig_device_and_nothing_known_where_a_claim_is_unclear(rig):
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

    pods = rig.loop.run_until_complete(pods_on(rig.server, "a"))

    assert {pod.name: pod.devices for pod in pods} == {
        "mig": ("GPU-7",),
        "extended": ("GPU-7",),
        "vanished": None,
        "unknown": None,
    }
