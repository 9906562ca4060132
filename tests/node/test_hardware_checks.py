"""`rdma.ports` and `disk.health`, on the real kernel's own sysfs files and log lines."""

from tests.node.harness.node import wait


def test_soft_roce_port_fails_while_it_is_down(node):
    node.run("modprobe -a rdma_rxe dummy; ip link add rdma0 up type dummy")
    node.run("rdma link add rxe0 type rxe netdev rdma0")
    node.wait_for_check("rdma.ports", "Pass", "PortsActive")
    assert node.facts()["net.rdmaPorts"] == 1
    assert node.facts()["net.rdmaRate"] > 0

    node.run("ip link set rdma0 down")

    down = node.wait_for_check("rdma.ports", "Fail", "PortDown")
    assert "rxe0/1" in down["message"]
    assert down["closeOnly"]
    assert node.facts()["net.rdmaPorts"] == 0

    node.run("ip link set rdma0 up")

    node.wait_for_check("rdma.ports", "Pass", "PortsActive")


def test_ext4_errors_behind_the_kubelets_folder_fail_disk_health(node):
    node.wait_for_check("disk.health", "Pass", "DisksLive")
    device = node.machine.spare_disk("faulty")
    name = device.removeprefix("/dev/")
    node.cover_kubelet_folder(device)
    wait(lambda: name in node.wait_for_check("disk.health", "Pass")["message"])
    error = f"echo test >/sys/fs/ext4/{name}/trigger_fs_error"

    node.run(error)

    assert node.wait_for_check("disk.health", "Fail", "FilesystemErrors")["closeOnly"]

    node.run(f"mount -o remount,errors=remount-ro /var/lib/kubelet; {error}")

    stopped = node.wait_for_check("disk.health", "Fail", "FilesystemStopped")
    assert (stopped["harm"], stopped["remedy"]) == ("Node", "Reboot")
