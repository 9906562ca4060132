"""A node joins, is refused, is mended step by step, and is admitted."""

import pytest

from nodeward_api.names import NAMESPACE, NODES_PATH
from tests.node.harness import containerd, gpus
from tests.node.harness.node import DEDICATED, DRIVER, PATH, STARTUP, pool, runnable, wait
from tests.support.builders import gpu_pod
from tests.support.lab import PODS


def join_again(node):
    """The kubelet registers a new Node, with its startup taint, and starts a new agent."""
    agent = node.own_pod("agent")["metadata"]["name"]
    node.run("systemctl stop kubelet")
    node.lab.api.delete(PATH)
    node.lab.api.delete(f"/api/v1/namespaces/{NAMESPACE}/pods/{agent}")
    node.run("systemctl start kubelet")
    wait(lambda: node.lab.api.find(PATH) and node.own_pod("agent")["metadata"]["name"] != agent)


def test_joining_node_is_refused_until_its_driver_appears_and_then_takes_a_waiting_pod(node):
    node.lab.cleanups.callback(node.mount_driver)
    node.unmount_driver()
    join_again(node)
    versions = node.lab.history(NODES_PATH)
    node.lab.apply(pool())
    node.lab.api.create(PODS, runnable(gpu_pod("job", gpus=1)))

    node.wait_for_state("Refused")
    assert node.check("gpu.driver")["reason"] == "DriverNotInstalled"
    assert node.facts()["gpu.count"] == len(gpus.ADDRESSES)
    assert {STARTUP, DEDICATED} <= node.taints()
    assert "hardware" not in node.labels()
    assert "nodeName" not in node.lab.pod("job")["spec"]

    node.mount_driver()

    wait(lambda: node.container("job"), "the pod runs")
    assert node.taints() == {DEDICATED}
    assert node.facts()["gpu.product"] == "Tesla T4"
    for version in versions:
        waiting = any(STARTUP.startswith(taint["key"]) for taint in version["spec"]["taints"])
        assert waiting == ("hardware" not in version["metadata"]["labels"])

    # The driver's container has to take its mount away before it can upgrade the driver.
    assert f"/host{DRIVER} " in node.in_agent("cat /proc/self/mountinfo")
    node.unmount_driver()
    assert DRIVER not in node.in_agent("cat /proc/self/mountinfo")
    node.wait_for_check("gpu.driver", "Fail", "DriverNotInstalled")


@pytest.mark.parametrize("series", ["1.7", "2"])
def test_edited_containerd_config_counts_only_once_the_daemon_has_restarted(node, series):
    node.lab.cleanups.callback(node.use_containerd, "1.7")
    node.use_containerd(series, nvidia=False)
    node.wait_for_check("runtime.config", "Fail", "NoNvidiaRuntime")
    node.lab.apply(pool())
    node.wait_for_state("Refused")

    node.machine.write(containerd.CONFIG, containerd.config(series))

    node.wait_for_check("runtime.live", "Fail", "RestartNeeded")
    assert node.check("runtime.config")["status"] == "Pass"
    assert node.state() == "Refused"

    node.run("systemctl restart containerd")

    node.wait_for_state("Ready")
    facts = node.facts()
    assert facts["runtime.version"].startswith(f"{series}.")
    assert (facts["runtime.default"], set(facts["runtime.handlers"])) == (
        "nvidia",
        {"nvidia", "runc"},
    )
    assert node.is_alive(node.start_pod(gpu_pod("job", gpus=1)))
