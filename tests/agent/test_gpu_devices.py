"""What counts as a GPU, and `gpu.devices`."""

import pytest

from nodeward_cli.sandbox.hosts.machine import Machine
from nodeward_cli.sandbox.hosts.tree import Link
from tests.agent.rig import FIRST, FOURTH, NVIDIA, SECOND, THIRD, at_fault, statuses, verdict

AMD, INTEL = "0x1002", "0x8086"
NOT_SUPPORTED, NO_PERMISSION, GPU_IS_LOST = 3, 4, 15


@pytest.mark.parametrize(
    ("gpu", "settings", "reason"),
    [
        (3, {"error": GPU_IS_LOST}, "GpuLost"),
        (3, {"nvmlDeviceGetName": GPU_IS_LOST}, "GpuLost"),
        (3, {"error": 999}, "GpuLost"),
        (None, {"count": 3}, "GpuMissing"),
    ],
)
def test_silent_gpu_is_named_and_the_others_are_still_reported(rig, gpu, settings, reason):
    report = rig.build(4).nvml(gpu, **settings).probe()

    assert verdict(report, "gpu.devices") == f"Fail {reason}"
    assert f"3 of 4 GPUs answer: {FOURTH}" in report.check("gpu.devices").message
    assert [gpu.address for gpu in report.gpus if gpu.product] == [FIRST, SECOND, THIRD]
    assert at_fault(report, "gpu.devices") == [FOURTH]
    assert [gpu.address for gpu in report.gpus if gpu.problem] == [FOURTH]
    assert (report.facts["gpu.count"], report.facts["gpu.memory"]) == (4, "80Gi")
    assert verdict(report, "gpu.driver") == "Pass DriverReady"


@pytest.mark.parametrize("code", [NO_PERMISSION, 999])
def test_container_that_lost_every_device_is_blind_and_the_node_is_not_sick(rig, code):
    report = rig.build(2).nvml(0, error=code).nvml(1, error=code).probe()

    assert verdict(report, "gpu.devices") == "Unknown GpuUnreachable"
    assert not report.failing


@pytest.mark.parametrize("code", [NOT_SUPPORTED, NO_PERMISSION])
def test_memory_that_a_card_does_not_tell_is_absent_and_not_zero(rig, code):
    rig.build().nvml(0, nvmlDeviceGetMemoryInfo=code, nvmlDeviceGetMemoryInfo_v2=code)

    report = rig.daemon().probe(compute=True)

    assert statuses(report) == {"Pass"}
    assert "gpu.memory" not in report.facts
    assert report.gpus[0].memory == ""


@pytest.mark.parametrize("code", [NOT_SUPPORTED, 13, 25, 26])
def test_card_with_no_ecc_remapping_mig_or_fabric_passes(rig, code):
    queries = ("TotalEccErrors", "RemappedRows", "MigMode", "GpuFabricInfoV", "FieldValues")
    rig.build().nvml(0, **{f"nvmlDeviceGet{query}": code for query in queries})

    assert statuses(rig.daemon().probe(compute=True)) == {"Pass"}


def test_mig_instances_are_reported_and_the_card_counts_once(rig):
    report = rig.build(machine=Machine(gpus=2, mig_devices=3)).probe()

    assert (report.facts["gpu.count"], report.facts["gpu.mig"]) == (2, True)
    assert [gpu.mig_devices for gpu in report.gpus] == [3, 3]
    assert not report.failing


def test_gpu_in_a_high_pci_domain_is_matched_with_the_drivers_spelling(rig):
    rig.build().remove(f"sys/bus/pci/devices/{FIRST}").plug("000f:0a:00.0", driver="nvidia")

    assert rig.nvml(0, address="0000000F:0A:00.0").verdict("gpu.devices") == "Pass DevicesAnswer"


def test_mixed_gpus_never_overstate(rig):
    rig.build(2).nvml(1, name="Tesla T4", memory=15360, architecture=6, capability=75)

    facts = rig.probe().facts

    assert (facts["gpu.memory"], facts["gpu.computeCapability"]) == ("15Gi", "7.5")
    assert not facts.keys() & {"gpu.product", "gpu.family"}


def test_other_functions_switches_and_onboard_graphics_are_not_gpus(rig):
    rig.build()
    for function, kind in enumerate(("0x040300", "0x0c0330", "0x0c8000"), 1):
        rig.plug(f"{FIRST[:-1]}{function}", NVIDIA, kind)
    rig.plug(f"{FIRST[:-1]}4", physfn=Link(f"../{FIRST}"))
    rig.plug("0000:c0:00.0", NVIDIA, "0x068000").plug("0000:c1:00.0", NVIDIA, "0x060400")
    rig.plug("0000:c2:00.0", "0x1a03", "0x030000").plug("0000:c3:00.0", "0x102b", "0x030000")

    report = rig.probe()

    assert report.facts["gpu.count"] == 1
    assert verdict(report, "gpu.devices") == "Pass DevicesAnswer"


@pytest.mark.parametrize("driver", ["vfio-pci", "pci-stub"])
def test_gpu_that_is_given_to_a_guest_is_not_missed(rig, driver):
    report = rig.build().plug(SECOND, driver=driver).daemon().probe(compute=True)

    assert report.facts["gpu.count"] == 1
    assert statuses(report) == {"Pass"}


def test_host_that_gives_every_gpu_to_guests_says_so(rig):
    report = rig.build(0).plug(FIRST, driver="vfio-pci").probe()

    assert (report.facts["gpu.count"], statuses(report)) == (0, {"Skipped"})
    assert "passed through" in report.checks[0].message


def test_host_with_no_gpu_counts_none_and_skips_the_checks(rig):
    report = rig.build(0).probe()

    assert (report.facts["gpu.count"], statuses(report)) == (0, {"Skipped"})
    assert "gpu.vendor" not in report.facts


def test_bus_that_cannot_be_read_is_not_a_bus_with_no_gpu(rig):
    report = rig.build().remove("sys").probe()

    assert "gpu.count" not in report.facts
    assert {check.status for check in report.checks} == {"Unknown"}
    assert {check.reason for check in report.checks if "gpu" in check.name} == {"BusUnreadable"}
    assert report.facts["arch"] == "amd64"


@pytest.mark.parametrize(
    ("maker", "kind", "driver", "vendor", "expected"),
    [
        (AMD, "0x120000", "amdgpu", "amd", "Pass DriverBound"),
        (AMD, "0x038000", "", "amd", "Fail DriverNotBound"),
        (INTEL, "0x038000", "i915", "intel", "Pass DriverBound"),
        (INTEL, "0x030000", "xe", "intel", "Pass DriverBound"),
        ("0x1da3", "0x120000", "habanalabs", "intel", "Pass DriverBound"),
        (INTEL, "0x038000", "", "intel", "Fail DriverNotBound"),
    ],
)
def test_amd_and_intel_gpus_are_counted_and_need_their_driver(
    rig, maker, kind, driver, vendor, expected
):
    report = rig.build(0).plug(FIRST, maker, kind, driver).plug(SECOND, maker, kind, driver).probe()

    assert (report.facts["gpu.count"], report.facts["gpu.vendor"]) == (2, vendor)
    assert verdict(report, "gpu.driver") == expected
    assert verdict(report, "runtime.config") == "Skipped NotNvidia"


def test_graphics_in_the_processor_are_not_a_gpu(rig):
    rig.build(0).plug("0000:00:02.0", INTEL, "0x030000", "i915")
    rig.plug("0000:05:00.0", AMD, "0x030000", "amdgpu").plug("0000:05:00.2", "0x1022", "0x108000")
    rig.plug("0000:06:00.0", AMD, "0x030000", "radeon", device="0x515e\n")

    assert rig.probe().facts["gpu.count"] == 0


@pytest.mark.parametrize(
    "files",
    [
        {"sys/firmware/devicetree/base/compatible": "nvidia,p3701-0000\0nvidia,tegra234\0"},
        {"sys/bus/platform/devices/17000000.ga10b/uevent": ""},
        {"etc/nv_tegra_release": "# R36 (release)\n"},
    ],
)
def test_jetson_is_not_said_to_have_no_gpu(rig, files):
    report = rig.build(0).write(files).probe()

    assert "gpu.count" not in report.facts
    assert verdict(report, "gpu.driver") == "Skipped GpuOnChip"
