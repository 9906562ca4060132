"""The disks behind the kubelet's folder."""

import pytest

from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.system.disks import survey_disks
from nodeward_cli.sandbox.hosts.tree import Link, link

PCI = "pci0000:00/0000:00:17.0"
SATA = f"{PCI}/ata1/host0/target0:0:0/0:0:0:0/block"
SCSI = f"{PCI}/host0/target0:2:0/0:2:0:0/block"
SAS = f"{PCI}/host0/port-0:0/end_device-0:0/target0:0:0/0:0:0:0/block"
NVME = f"{PCI}/nvme/nvme0"
VIRTUAL = "virtual/block"
EBS = "Amazon Elastic Block Store"


class Disks:
    def __init__(self, rig):
        self.rig, self._folders, self._mounts = rig, {}, []

    def add(self, name, place, rotational=0, *, vendor="", model="", over=(), **files):
        folder = f"sys/devices/{place}/{name}"
        files = {
            "queue/rotational": rotational,
            "device/vendor": vendor,
            "device/model": model,
        } | files
        self.rig.write({f"{folder}/{file}": f"{value}\n" for file, value in files.items()})
        self.rig.write(link(f"sys/block/{name}", folder))
        for below in over:
            self.rig.write(link(f"{folder}/slaves/{below}", self._folders[below]))
        part = f"{name}p1" if name[-1].isdigit() else f"{name}1"
        for each, at in ((name, folder), (part, f"{folder}/{part}")):
            self._folders[each] = at
            self.rig.write({f"{at}/size": f"{100 << 21}\n", **link(f"sys/class/block/{each}", at)})
        return self

    def mount(self, name, point="/", *, anonymous=False):
        number = f"{0 if anonymous else 8}:{len(self._mounts)}"
        self._mounts.append(f"25 1 {number} / {point} rw shared:1 - ext4 /dev/{name} rw\n")
        self.rig.write({"proc/1/mountinfo": "".join(self._mounts), f"dev/{name}": ""})
        if not anonymous:
            self.rig.write(link(f"sys/dev/block/{number}", self._folders[name]))
        return self

    def facts(self):
        return survey_disks(LocalHost(self.rig.root)).facts

    def kind(self):
        return tuple(map(self.facts().get, ("disk.type", "disk.transport")))


@pytest.fixture
def disks(rig):
    return Disks(rig)


def test_lvm_over_two_sata_ssds_is_ssd_and_sata(disks):
    disks.add("sda", SATA).add("sdb", SATA).add("sdc", SAS, 1).mount("sdc1")
    disks.add("dm-0", VIRTUAL, 1, over=["sda1", "sdb"]).mount("dm-0", "/var/lib/kubelet")

    assert disks.facts() == {
        "disk.type": "ssd",
        "disk.transport": "sata",
        "disk.types": ("hdd", "ssd"),
        "disk.size": "100Gi",
    }


def test_dm_crypt_over_lvm_over_raid_is_resolved_to_the_disks(disks):
    disks.add("nvme0n1", NVME).add("nvme1n1", NVME)
    disks.add("md0", VIRTUAL, 1, over=["nvme0n1p1", "nvme1n1p1"])
    disks.add("dm-0", VIRTUAL, 1, over=["md0p1"]).add("dm-1", VIRTUAL, 1, over=["dm-0"])

    assert disks.mount("dm-1", "/var").kind() == ("ssd", "nvme")


def test_one_spinning_disk_in_an_array_makes_it_hdd(disks):
    disks.add("sda", SATA).add("sdb", SAS, 1).add("md0", VIRTUAL, over=["sda", "sdb"])

    assert disks.mount("md0").kind() == ("hdd", None)


def test_btrfs_is_followed_to_all_of_its_devices(disks):
    disks.add("sda", SATA).add("sdb", SATA, 1).mount("sda1", anonymous=True)
    disks.rig.write({f"sys/fs/btrfs/1234/devices/{name}": "" for name in ("sda1", "sdb")})

    assert disks.kind() == ("hdd", "sata")


@pytest.mark.parametrize(
    ("name", "place", "rotational", "vendor", "model", "expected"),
    [
        ("sda", SATA, 1, "ATA", "ST4000NM0035", ("hdd", "sata")),
        ("sda", SAS, 1, "SEAGATE", "ST1200MM0099", ("hdd", "sas")),
        ("sda", SAS, 0, "ATA", "Samsung SSD 883", ("ssd", "sata")),
        ("nvme0n1", NVME, 0, "", "Amazon EC2 NVMe Instance Storage", ("ssd", "nvme")),
        ("nvme0n1", "virtual/nvme-subsystem/nvme-subsys0", 0, "", "KIOXIA", ("ssd", "nvme")),
        ("vda", f"{PCI}/virtio2/block", 1, "0x1af4", "", (None, "virtio")),
        ("sda", f"{PCI}/virtio2/host0/block", 1, "QEMU", "QEMU HARDDISK", (None, "virtio")),
        ("sda", SATA, 1, "ATA", "QEMU HARDDISK", (None, "sata")),
        ("sda", SCSI, 1, "VMware", "Virtual disk", (None, "scsi")),
        ("sda", SCSI, 1, "DELL", "PERC H730P Mini", (None, "scsi")),
        ("sda", SCSI, 1, "HP", "LOGICAL VOLUME", (None, "scsi")),
        ("sda", SCSI, 1, "AVAGO", "MR9361-8i", (None, "scsi")),
        ("xvda", "vbd-768/block", 0, "", "", (None, "xen")),
        ("nvme0n1", NVME, 0, "", EBS, (None, "network")),
    ],
)
def test_rotational_flag_counts_only_where_it_can_be_trusted(
    disks, name, place, rotational, vendor, model, expected
):
    assert (
        disks.add(name, place, rotational, vendor=vendor, model=model).mount(name).kind()
        == expected
    )


def test_unknown_disk_behind_a_raid_driver_is_not_called_hdd(disks):
    disks.add("sda", SCSI, 1, vendor="Intel", model="RS3DC080").mount("sda1")
    disks.rig.write({"sys/class/scsi_host/host0/proc_name": "megaraid_sas\n"})

    assert disks.kind() == (None, "scsi")


@pytest.mark.parametrize(
    ("name", "place", "rotational", "more"),
    [
        ("nvme1n1", NVME, 0, {"model": EBS}),
        ("nvme1n1", NVME, 0, {"model": "nvme_card-pd"}),
        ("nvme1n1", "virtual/nvme-subsystem/nvme-subsys1", 0, {"device/nvme1/transport": "tcp"}),
        ("sdb", "platform/host3/session1/target3:0:0/3:0:0:1/block", 0, {"vendor": "IET"}),
        ("sdb", f"{PCI}/host3/rport-3:0-1/target3:0:0/3:0:0:1/block", 0, {"vendor": "PURE"}),
        ("sdb", f"{PCI}/usb1/1-14/host4/block", 0, {"model": "Virtual Floppy"}),
        ("vdb", f"{PCI}/virtio3/block", 0, {}),
        ("rbd0", "rbd/0/block", 0, {}),
        ("nbd0", VIRTUAL, 0, {}),
        ("loop0", VIRTUAL, 0, {}),
        ("zram0", VIRTUAL, 0, {}),
        ("sr0", SATA, 0, {}),
    ],
)
def test_volume_attached_later_changes_no_fact(disks, name, place, rotational, more):
    before = disks.add("sda", SATA, 1).mount("sda1").facts()
    assert before["disk.types"] == ("hdd",)

    disks.add(name, place, rotational, **more).mount(name, "/var/lib/kubelet/pods/1/volumes/data")

    assert disks.facts() == before


@pytest.mark.parametrize(
    "point_at",
    [
        lambda rig: rig.process("kubelet", "--root-dir", "/fast/kubelet"),
        lambda rig: rig.write({"fast/kubelet/pods": "", "var/lib/kubelet": Link("/fast/kubelet")}),
    ],
)
def test_kubelets_folder_is_followed_to_where_it_really_is(disks, point_at):
    disks.add("sda", SATA, 1).mount("sda1").add("nvme0n1", NVME).mount("nvme0n1p1", "/fast")
    disks.mount("nvme0n1", "/var/lib/kube")
    assert disks.kind() == ("hdd", "sata")

    point_at(disks.rig)

    assert disks.kind() == ("ssd", "nvme")
