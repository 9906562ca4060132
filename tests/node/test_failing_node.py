"""What the real kubelet does to the pods that nodeward means to leave on a failing node."""

from tests.support import builders
from tests.support.builders import UNREADY, gpu_pod


def lose_the_driver(node):
    node.lab.cleanups.callback(node.mount_driver)
    node.unmount_driver()
    node.wait_for_state("Drifted")


def test_spared_pod_outlives_a_kubelet_restart(node):
    node.admit({"action": "Quarantine"})
    container = node.start_pod(gpu_pod("job", gpus=1))
    lose_the_driver(node)
    assert UNREADY in node.taints()

    node.run("systemctl restart kubelet")
    # A kubelet judges the pods that it finds before it starts a new one.
    node.start_pod(builders.pod("later", tolerations=[{"operator": "Exists"}]))

    assert node.container("job") == container
    assert node.is_alive(container)
    assert list(node.gpu_holders().values()) == ["default/job"]
