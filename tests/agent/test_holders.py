"""Which pods hold which GPU, and the kernel's lines, in the report of a host with a sick GPU."""

from dataclasses import replace

import pytest

from nodeward_agent.hosts.host import CallError
from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.gpu.holders import LIST, RESOURCE_EXHAUSTED
from nodeward_cli.sandbox.fleet import MI300X_MACHINE
from nodeward_cli.sandbox.hosts import DeviceAllocator, Machine
from nodeward_cli.sandbox.hosts.pod_resources import POD_RESOURCES_SOCKET, list_answer
from nodeward_cli.sandbox.hosts.stand_in import gpu_uuid, mig_uuid
from tests.agent.rig import FIRST, SECOND, xid

AMD = replace(MI300X_MACHINE, gpus=2)
AMD_LOST = f"amdgpu {SECOND}: amdgpu: device lost from bus!"
TRAIN = {"ml/train": {"nvidia.com/gpu": [gpu_uuid(SECOND)]}}


def holders(prober):
    return [gpu.pods for gpu in prober.for_cluster(prober.settle(), {}).gpus]


def sick(rig, pods, socket=POD_RESOURCES_SOCKET):
    return rig.build(2).log(xid(119, SECOND)).serve({LIST: list_answer(pods)}, socket).prober()


@pytest.mark.parametrize(
    ("machine", "on_each"),
    [
        (Machine(gpus=2), 1),
        (Machine(gpus=2, mig_devices=3), 3),
        (Machine(gpus=2, time_slices=2), 2),
        (Machine(gpus=2, mig_devices=2, time_slices=2), 4),
        (AMD, 1),
        (replace(AMD, partitions=4), 4),
    ],
)
def test_each_pod_is_listed_under_its_own_gpu(rig, machine, on_each):
    allocator = DeviceAllocator(rig.root, machine)
    pods = tuple(f"ml/pod-{n}" for n in range(2 * on_each))
    for pod in pods:
        allocator.allocate(pod, 1)
    held = {pod: {allocator.resource: ids} for pod, ids in allocator.held.items()}
    rig.build(machine=machine).log(xid(119, SECOND), AMD_LOST)
    rig.serve({LIST: list_answer(held)}, POD_RESOURCES_SOCKET)

    assert holders(rig.prober()) == [pods[:on_each], pods[on_each:]]


def test_healthy_host_does_not_ask_the_kubelet(rig, monkeypatch):
    prober = rig.build(2).daemon().prober()
    report = prober.settle()
    monkeypatch.setattr(LocalHost, "call", lambda *_: pytest.fail("the kubelet was asked"))
    assert prober.for_cluster(report, {}) == report


def test_other_plugins_devices_are_left_out(rig):
    network = {"nvidia.com/hostdev": ["0000:03:00.2"], "rdma/ib": ["0"]}
    both = {"nvidia.com/a100": [gpu_uuid(FIRST), f"MIG-{gpu_uuid(SECOND)}/1/0"], **network}
    prober = sick(rig, {"ml/both": both, "ml/network": network, "ml/none": {}})
    assert holders(prober) == [("ml/both",), ("ml/both",)]


@pytest.mark.parametrize(
    "devices",
    [
        {"nvidia.com/gpu": ["nvidia0"]},
        {"nvidia.com/gpu": [""]},
        {"nvidia.com/mig-1g.10gb": ["7"]},
        {"example.com/card": ["GPU-unknown"]},
    ],
)
def test_one_unknown_gpu_id_makes_every_gpus_holders_unknown(rig, devices):
    assert holders(sick(rig, {**TRAIN, "ml/odd": devices})) == [None, None]


@pytest.mark.parametrize("answers", [None, {}, {LIST: b"\x0a\x7f"}])
def test_kubelet_that_gives_no_list_leaves_the_holders_unknown(rig, answers):
    rig.build(2).log(xid(119, SECOND)).serve(answers, POD_RESOURCES_SOCKET)
    assert holders(rig.prober()) == [None, None]


@pytest.mark.parametrize(("refusals", "found"), [(1, [(), ("ml/train",)]), (99, [None, None])])
def test_rate_limit_is_waited_out_briefly(rig, monkeypatch, refusals, found):
    prober, call, left = sick(rig, TRAIN), LocalHost.call, iter(range(1, refusals + 1))

    def limited(host, socket, method, request):
        if method == LIST and next(left, 0):
            raise CallError("rejected by rate limit", RESOURCE_EXHAUSTED)
        return call(host, socket, method, request)

    monkeypatch.setattr(LocalHost, "call", limited)
    assert holders(prober) == found


def test_socket_is_found_in_a_moved_kubelet_folder(rig):
    rig.process("kubelet", "--root-dir=/data/kubelet")
    prober = sick(rig, TRAIN, "data/kubelet/pod-resources/kubelet.sock")
    assert holders(prober) == [(), ("ml/train",)]


def test_gpu_that_no_longer_answers_keeps_its_mig_instances_holders(rig):
    pods = {"ml/slice": {"nvidia.com/mig-1g.10gb": [mig_uuid(SECOND, 1)]}}
    rig.build(machine=Machine(gpus=2, mig_devices=2))
    prober = rig.serve({LIST: list_answer(pods)}, POD_RESOURCES_SOCKET).prober()
    prober.settle()
    rig.nvml(1, error=15)
    assert holders(prober) == [(), ("ml/slice",)]


@pytest.mark.parametrize(
    ("machine", "check", "lines"),
    [
        (Machine(gpus=2), "gpu.health", (xid(119, FIRST), xid(79, SECOND))),
        (AMD, "gpu.devices", (AMD_LOST,)),
        (Machine(), "disk.health", ("EXT4-fs (sda1): Remounting filesystem read-only",)),
    ],
)
def test_failure_from_the_kernel_log_keeps_its_lines_after_the_log_has_wrapped(
    rig, tmp_path, machine, check, lines
):
    rig.build(machine=machine).log(xid(13), *lines, lines[0])
    if check == "gpu.health":  # a vendor also wants the GPU's other XIDs
        lines = (lines[0], xid(13), lines[1])
    assert rig.probe(state=tmp_path).check(check).kernel_lines == lines
    assert rig.write({"dev/kmsg": ""}).probe(state=tmp_path).check(check).kernel_lines == lines
