"""The disk facts, with the kubelet's folder on one real block device after another."""

import pytest

from tests.node.harness.node import wait

LVM = "vgcreate data {ssd_1} {ssd_2}; lvcreate --size 1536M --name kubelet data"
RAID = "mdadm --create /dev/md0 --run --assume-clean --size=512M --level=1 --raid-devices=2"
# How to make a device, its name, and how to take it apart.
LAYOUTS = {
    "nvme": ("", "{nvme}", ""),
    "hard disk": ("", "{hdd}", ""),
    "lvm": (LVM, "/dev/data/kubelet", "vgremove --force data; pvremove {ssd_1} {ssd_2}"),
    "raid": (RAID + " {ssd_1} {hdd}", "/dev/md0", "mdadm --stop /dev/md0; wipefs -a {ssd_1} {hdd}"),
}


def disk_facts(node):
    facts = node.facts()
    return facts.get("disk.type"), facts.get("disk.transport"), facts.get("disk.size")


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        # An emulated NVMe drive says that it does not rotate whatever is behind it.
        ("nvme", (None, "nvme", "1Gi")),
        ("hard disk", ("hdd", "sata", "1Gi")),
        ("lvm", ("ssd", "sata", "1536Mi")),
        ("raid", ("hdd", "sata", "512Mi")),  # an SSD and a hard disk: the slower one counts
    ],
)
def test_disk_facts_describe_what_is_behind_the_kubelets_folder(node, layout, expected):
    wait(lambda: disk_facts(node) == (None, "nvme", "8Gi"), "the root disk is reported")
    spare = {
        s.replace("-", "_"): node.machine.spare_disk(s) for s in ("nvme", "hdd", "ssd-1", "ssd-2")
    }
    make, device, take_apart = (text.format(**spare) for text in LAYOUTS[layout])
    node.run(make)
    node.lab.cleanups.callback(node.run, take_apart)

    node.cover_kubelet_folder(device)

    wait(lambda: disk_facts(node)[2] != "8Gi", "the new disk is reported")
    assert disk_facts(node) == expected
    assert node.facts()["disk.types"] == ["hdd", "ssd"]
