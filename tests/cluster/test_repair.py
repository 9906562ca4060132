"""Rule 7, with the real DaemonSet controller."""

import json
import re

from tests.support.builders import DRIFT, gpu_pod, gpu_pool, installer
from tests.support.lab import DAEMON_SETS, PODS, wait

INSTALLER = "nvidia-driver-daemonset"
GPU_OPERATORS_DEFAULT = [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]


def installers(lab):
    pods = lab.list(PODS, labelSelector=f"app={INSTALLER}", fieldSelector="status.phase=Running")
    return {pod["spec"]["nodeName"]: pod["metadata"]["uid"] for pod in pods}


def test_driver_installer_reaches_refused_and_drifted_nodes(lab):
    lab.operator()
    selector = {"needs-driver": "true"}
    driver = installer(INSTALLER, nodeSelector=selector, tolerations=GPU_OPERATORS_DEFAULT)
    lab.api.create(DAEMON_SETS, driver)
    lab.set_limits(repairDaemonSets="default/nvidia-*")
    lab.add_node("new", failing=["gpu.driver"])
    lab.add_node("old")
    lab.apply(gpu_pool(memberLabels=selector, onDrift={"after": "0s"}))
    before = wait(lambda: len(found := installers(lab)) == 2 and found)
    lab.run_pod(gpu_pod("job"))

    lab.keep_reporting("old", failing=["gpu.driver"])

    wait(lambda: lab.pod("job") is None)
    assert lab.taints("old") == lab.taints("new") == set()
    assert installers(lab) == before
    advice = wait(lambda: lab.condition("RepairBlocked"))["message"]
    assert "daemonsets.tolerations" in advice

    tolerations = GPU_OPERATORS_DEFAULT + json.loads(re.search(r"\[.*\]", advice)[0])
    patch = {"spec": {"template": {"spec": {"tolerations": tolerations}}}}
    lab.api.merge(f"{DAEMON_SETS}/{INSTALLER}", patch)

    wait(lambda: DRIFT in lab.taints("old") and not lab.condition("RepairBlocked"))
    wait(lambda: len(found := installers(lab)) == 2 and found["old"] != before["old"])
