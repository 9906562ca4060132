"""`disk.health`."""

import pytest

from nodeward_cli.sandbox.hosts.machine import Machine
from nodeward_cli.sandbox.hosts.tree import link
from tests.agent.rig import CONFIG, verdict

DISKS = "disk.health"
LIVE, DEAD, STOPPED = "Pass DisksLive", "Fail DiskDead", "Fail FilesystemStopped"
UNREADABLE, DEGRADED = "Unknown DiskUnreadable", "Fail DiskDegraded"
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


def test_controller_that_resets_is_not_taken_for_a_dead_one_of_the_same_name(host):
    host.log("nvme nvme0: Disabling device after reset failure: -19")

    assert host.write({"sys/class/nvme/nvme0/state": "resetting\n"}).verdict(DISKS) == UNREADABLE


def stacked(host, layers, offline):
    """The kubelet's folder on the first layer. Each has its md level, if any, and its members."""
    top = next(iter(layers))
    host.write({"proc/1/mountinfo": f"{ROOT}26 25 9:0 / /var/lib/kubelet rw - xfs /dev/{top} rw\n"})
    for name, (level, *members) in layers.items():
        host.write({f"sys/block/{name}/slaves/{member}": "" for member in members})
        host.write({f"sys/block/{name}/md/level": f"{level}\n"} if level else {})
    for disk in ("sda", "sdb", "sdc", "sdd"):
        state = "offline" if disk in offline else "running"
        host.write({f"sys/block/{disk}/device/state": f"{state}\n"})
    return host.write(link("sys/dev/block/9:0", f"sys/block/{top}"))


FOUR = ("sda1", "sdb1", "sdc1", "sdd1")
STRIPED_MIRRORS = {
    "md0": ("raid0", "md1", "md2"),
    "md1": ("raid1", "sda", "sdb"),
    "md2": ("raid1", "sdc", "sdd"),
}
LVM_ON_MULTIPATH = {"dm-1": ("", "dm-0"), "dm-0": ("", "sda", "sdb")}


@pytest.mark.parametrize(
    ("layers", "offline", "expected"),
    [
        *(({"md0": (f"raid{n}", *FOUR)}, ["sdb"], DEGRADED) for n in (1, 5, 6, 10)),
        ({"md0": ("raid1", "sda", "sdb")}, [], LIVE),
        ({"md0": ("raid1", "sda", "sdb")}, ["sda", "sdb"], DEAD),
        ({"md0": ("raid1", "sda", "vdb")}, ["sda"], DEGRADED),
        ({"md0": ("raid0", *FOUR)}, ["sdb"], DEAD),
        ({"dm-0": ("", "sda2")}, ["sda"], DEAD),
        (LVM_ON_MULTIPATH, ["sda"], DEGRADED),
        (LVM_ON_MULTIPATH, ["sda", "sdb"], DEAD),
        (STRIPED_MIRRORS, ["sda", "sdc"], DEGRADED),
        (STRIPED_MIRRORS, ["sda", "sdb"], DEAD),
    ],
)
def test_dead_disk_harms_pods_only_where_nothing_stands_in_for_it(host, layers, offline, expected):
    report = stacked(host, layers, offline).probe()

    assert verdict(report, DISKS) == expected
    assert report.check(DISKS).harm == {LIVE: None, DEGRADED: "Risk", DEAD: "Node"}[expected]


def test_btrfs_may_outlive_the_device_that_its_mount_names(host):
    host.write({"proc/1/mountinfo": "25 1 0:31 / / rw - btrfs /dev/nvme0n1p1 rw\n"})
    host.remove("sys/class/nvme", "sys/block/nvme0n1")

    host.log("nvme nvme0: Disabling device after reset failure: -19")

    assert host.verdict(DISKS) == DEGRADED


def test_recorded_errors_close_the_node_above_the_threshold(host):
    check = host.write({"sys/fs/ext4/nvme0n1p1/errors_count": "2\n"}).probe().check(DISKS)

    assert (check.reason, check.harm, check.remedy) == ("FilesystemErrors", "Risk", None)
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
    [
        ("ro", "Fail FilesystemReadOnly"),
        ("rw,emergency_ro", STOPPED),
        ("rw,errors=remount-ro", LIVE),
    ],
)
def test_mount_options_are_read_whole(host, options, expected):
    host.write({"proc/1/mountinfo": ROOT.replace("p1 rw", f"p1 {options}")})

    assert host.verdict(DISKS) == expected


@pytest.mark.parametrize(
    ("mounts", "harm"),
    [
        (ROOT.replace("p1 rw", "p1 ro"), "Risk"),
        (ROOT.replace("ext4 /dev/nvme0n1p1 rw", "erofs /dev/nvme0n1p1 ro"), None),
        (ROOT.replace("/ / rw", "/ / ro"), None),
    ],
    ids=["mounted so", "an image", "only this mount of it"],
)
def test_filesystem_that_is_read_only_with_no_error_harms_no_pod(host, mounts, harm):
    assert host.write({"proc/1/mountinfo": mounts}).probe().check(DISKS).harm == harm


def test_filesystem_that_an_error_made_read_only_harms_every_pod(host):
    host.write({"proc/1/mountinfo": ROOT.replace("p1 rw", "p1 ro")})

    check = host.log("EXT4-fs (nvme0n1p1): Remounting filesystem read-only").probe().check(DISKS)

    assert (check.reason, check.harm, check.findings) == ("FilesystemStopped", "Node", ())


def test_read_only_image_above_a_folder_that_is_not_made_yet_is_no_fault(host):
    host.remove("var/lib").write({"proc/1/mountinfo": ROOT.replace("p1 rw", "p1 ro")})

    assert host.verdict(DISKS) == LIVE


@pytest.mark.parametrize(
    ("mounts", "expected"),
    [("25 1 0:30 / / rw - tmpfs tmpfs rw\n", "Skipped NoDisk"), ("", UNREADABLE)],
)
def test_host_that_shows_no_disk_does_not_fail(host, mounts, expected):
    assert host.write({"proc/1/mountinfo": mounts}).verdict(DISKS) == expected
