"""Pods request GPUs from a device plugin that the real kubelet knows."""

from tests.node.harness import gpus
from tests.node.harness.node import pool, runnable, wait
from tests.support.builders import gpu_pod
from tests.support.lab import PODS


def test_each_gpu_is_held_by_one_pod_and_a_third_pod_waits_for_one(node):
    node.admit(checks=["gpu", "gpu.advertised"])
    node.start_pod(gpu_pod("first", gpus=1))
    node.start_pod(gpu_pod("second", gpus=1))
    node.lab.api.create(PODS, runnable(gpu_pod("third", gpus=1)))

    holders = node.gpu_holders()
    assert sorted(holders) == sorted(gpu["uuid"] for gpu in node.report()["gpus"])
    assert sorted(holders.values()) == ["default/first", "default/second"]
    wait(lambda: "Insufficient nvidia.com/gpu" in str(node.lab.pod("third")["status"]))

    node.lab.api.delete(f"{PODS}/first")

    wait(lambda: node.container("third"))
    assert node.gpu_holders() == {g: pod.replace("first", "third") for g, pod in holders.items()}


def test_gpus_are_not_advertised_while_the_plugin_is_down(node):
    node.lab.cleanups.callback(node.run, "systemctl start gpu-plugin")
    node.run("systemctl stop gpu-plugin")
    wait(lambda: node.allocatable_gpus() == 0)
    node.lab.apply(pool(checks=["gpu", "gpu.advertised"]))
    node.wait_for_state("Refused")

    node.run("systemctl start gpu-plugin")

    node.wait_for_state("Ready")
    assert node.allocatable_gpus() == len(gpus.ADDRESSES)
