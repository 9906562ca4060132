"""`disk.health`."""

import pytest

from nodeward_cli.sandbox.hosts.machine import Machine
from nodeward_cli.sandbox.hosts.tree import link
from tests.agent.rig import CONFIG, verdict

DISKS = "disk.health"
LIVE, DEAD, STOPPED = "Pass DisksLive", "Fail DiskDead", "Fail FilesystemStopped"
UNREADABLE = "Unknown DiskUnreadable"
ROOT = "25 1 259:1 / / rw shared:1 - ext4 /dev/nvme0n1p1 rw\n"


@pytest.fixture
def host(rig):
    return rig.build(machine=Machine(disk="nvme")).write({"var/lib/kubelet/config.yaml": ""})


def second_disk(host, point):
    """An XFS on a SATA disk."""
    folder = "sys/devices/pci0000:00/0000:00:17.0/ata1/host0/block/sda"
    return host.write(
        {
            "proc/1/mountinfo": f"{ROOT}26 25 8:0 / {point} rw - xfs /dev/sda rw\n",
            f"{folder}/device/state": "running\n",
            **link("sys/block/sda", folder),
            **link("sys/dev/block/8:0", folder),
        }
    )


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("live", LIVE),
        ("dead", DEAD),
        ("deleting (no IO)", DEAD),
        ("resetting", UNREADABLE),
        ("", UNREADABLE),
        ("dormant", UNREADABLE),
    ],
)
def test_controllers_state_decides(host, state, expected):
    assert host.write({"sys/class/nvme/nvme0/state": f"{state}\n"}).verdict(DISKS) == expected


def test_controller_that_the_kernel_removed_fails_on_the_logs_word_alone(host):
    host.remove("sys/class/nvme", "sys/block/nvme0n1", "sys/dev/block/259:1")
    assert host.verdict(DISKS) == UNREADABLE

    assert host.log("nvme nvme0: Disabling device after reset failure: -19").verdict(DISKS) == DEAD


def test_multipath_disk_lives_while_one_controller_does(host):
    for name in ("nvme0", "nvme1"):
        host.write({f"sys/block/nvme0n1/device/{name}/transport": "tcp\n"})
    host.write({"sys/class/nvme/nvme0/state": "dead\n", "sys/class/nvme/nvme1/state": "live\n"})
    assert host.verdict(DISKS) == LIVE

    assert host.write({"sys/class/nvme/nvme1/state": "dead\n"}).verdict(DISKS) == DEAD


def test_recorded_errors_close_the_node_above_the_threshold(host):
    check = host.write({"sys/fs/ext4/nvme0n1p1/errors_count": "2\n"}).probe().check(DISKS)

    assert (check.reason, check.close_only, check.remedy) == ("FilesystemErrors", True, None)
    assert "nvme0n1p1, which holds /var/lib/kubelet" in check.message
    assert host.verdict(DISKS, disk={"max_errors": 2}) == LIVE


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("XFS (sda): Filesystem has been shut down due to log error (0x2).", STOPPED),
        ("XFS (sda): Corruption of in-memory data detected.  Shutting down filesystem", STOPPED),
        ("XFS (sdb): Filesystem has been shut down due to log error (0x2).", LIVE),
        ("XFS (sda): Unmounting Filesystem", LIVE),
        ("EXT4-fs (sda): Remounting filesystem read-only", STOPPED),
        ("BTRFS info (device sda: state EA): forced readonly", STOPPED),
    ],
)
def test_stopped_filesystem_fails_until_it_is_mounted_again(host, message, expected):
    prober = second_disk(host, "/var/lib/kubelet").prober()
    prober.probe()

    host.log(message)
    assert verdict(prober.read_kernel_log(), DISKS) == expected

    host.log("XFS (sda): Ending clean mount")
    assert verdict(prober.read_kernel_log(), DISKS) == LIVE


def test_runtimes_disk_counts_and_a_pods_volume_does_not(host):
    host.write({CONFIG: 'version = 3\nroot = "/data/containerd"\n'})
    second_disk(host, "/var/lib/kubelet/pods/1/volumes/data")
    host.write({"sys/block/sda/device/state": "offline\n"})
    assert host.verdict(DISKS) == LIVE

    second_disk(host, "/data").write({"sys/block/sda/device/state": "offline\n"})

    assert host.verdict(DISKS) == DEAD


@pytest.mark.parametrize(
    ("options", "expected"),
    [("ro", STOPPED), ("rw,emergency_ro", STOPPED), ("rw,errors=remount-ro", LIVE)],
)
def test_mount_options_are_read_whole(host, options, expected):
    host.write({"proc/1/mountinfo": ROOT.replace("p1 rw", f"p1 {options}")})

    assert host.verdict(DISKS) == expected


def test_read_only_image_above_a_folder_that_is_not_made_yet_is_no_fault(host):
    host.remove("var/lib").write({"proc/1/mountinfo": ROOT.replace("p1 rw", "p1 ro")})

    assert host.verdict(DISKS) == LIVE


@pytest.mark.parametrize(
    ("mounts", "expected"),
    [("25 1 0:30 / / rw - tmpfs tmpfs rw\n", "Skipped NoDisk"), ("", UNREADABLE)],
)
def test_host_that_shows_no_disk_does_not_fail(host, mounts, expected):
    assert host.write({"proc/1/mountinfo": mounts}).verdict(DISKS) == expected
