"""The hardware checks give the same results through `probe --ssh` as on the host itself."""

import pytest

from nodeward_cli.sandbox.hosts.machine import Machine
from tests.agent.rig import FIRST, SECOND, xid
from tests.agent.smi import install_smi
from tests.agent.sshd import running_sshd


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


def nvidia(rig):
    machine = Machine(gpus=2, disk="nvme", nvswitches=True, rdma_ports=3)
    rig.build(machine=machine, fabric_manager=False, port_slow=True, filesystem_errors=1)
    rig.nvml(1, nvlinks_down=0b11).move_driver("opt/nvidia/lib64")
    rig.write({"proc/uptime": "900.00 1.00\n", "etc/ld.so.conf.d/a.conf": "/opt/nvidia/lib64\n"})
    install_smi(rig, [FIRST, SECOND], nvlinks_down=2)
    return {"FabricManagerMissing", "NvlinkDown", "PortSlow", "FilesystemErrors"}


def logged(rig):
    install_smi(rig.build(), [FIRST]).write({"proc/stat": "btime 1700000000\n"})
    rig.log(xid(149, text="NETIR_LINK_EVT Fatal"), "EXT4-fs (sda1): shut down requested (2)")
    return {"FatalXid", "FilesystemStopped"}


def amd(rig):
    machine = Machine(gpus=2, disk="nvme", gpu_product="AMD Instinct MI300X", partitions=2)
    rig.build(machine=machine, pcie_width=8, nvme_state="dead")
    rig.log(f"amdgpu {FIRST}: amdgpu: GPU reset(1) failed")
    return {"ResetFailed", "PcieNarrow", "DiskDead"}


@pytest.mark.parametrize("make", [nvidia, logged, amd])
def test_faults_are_seen_and_worded_the_same(sshd, rig, home, probe_command, make):
    expected = make(rig)
    sshd.write_home(home)
    rig.write({"agent.yaml": "gpu: {compute: false, timeout: 1m}"})
    flags = ("--config", rig.root / "agent.yaml", "-o", "json")

    here, there = probe_command(*flags).data, probe_command("--ssh", "a", *flags).data

    failing = [check for check in there["checks"] if check["status"] == "Fail"]
    assert {check["reason"] for check in failing} == expected
    assert failing == [check for check in here["checks"] if check["status"] == "Fail"]
    assert (there["facts"], there["gpus"]) == (here["facts"], here["gpus"])
