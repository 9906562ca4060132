"""A fatal XID in the real kernel log, from eviction to recovery."""

from tests.node.harness.node import DEDICATED, wait
from tests.support.builders import DRIFT, UNREADY, gpu_pod
from tests.support.lab import PODS


def test_fatal_xid_empties_the_node_and_a_reboot_brings_it_back(node):
    node.admit()
    container = node.start_pod(gpu_pod("job", gpus=2))
    versions = node.lab.history(PODS)

    node.log_xid(1, "79, pid=4242, name=python, GPU has fallen off the bus.")

    wait(lambda: not node.lab.pod("job"), "the pod is evicted")
    assert "79" in node.wait_for_check("gpu.health", "Fail", "FatalXid")["message"]
    assert node.taints() == {DEDICATED, UNREADY, DRIFT}
    assert "DeletionByTaintManager" in str([version["status"] for version in versions])
    assert not node.is_alive(container)
    assert "hardware" not in node.labels()

    node.reboot()

    node.wait_for_state("Ready")
    assert node.is_alive(node.start_pod(gpu_pod("next", gpus=1)))
    assert node.taints() == {DEDICATED}
