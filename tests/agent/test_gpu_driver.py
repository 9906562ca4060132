"""`gpu.driver`: where the driver is, and what is wrong with it."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

from nodeward_cli.sandbox.hosts.machine import DRIVER_VERSION
from nodeward_cli.sandbox.hosts.tree import Link
from tests.agent.rig import (
    FIRST,
    LIBRARIES,
    SECOND,
    at_fault,
    stand_in_library,
    statuses,
    verdict,
    xid,
)
from tests.support.lab import wait

NVML = f"{LIBRARIES}/libnvidia-ml.so.1"


def processes_using(root):
    """Those that have something under the host root on their command line, mapped or open."""
    found = set()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if any(bytes(root) in (folder / name).read_bytes() for name in ("cmdline", "maps")):
                found.add(int(folder.name))
    return found


def test_healthy_host_passes_and_states_its_gpus(rig):
    report = rig.build(2).daemon().probe(compute=True)

    assert statuses(report) == {"Pass"}
    assert {name: value for name, value in report.facts.items() if name.startswith("gpu.")} == {
        "gpu.count": 2,
        "gpu.vendor": "nvidia",
        "gpu.product": "NVIDIA A100-SXM4-80GB",
        "gpu.memory": "80Gi",
        "gpu.family": "ampere",
        "gpu.computeCapability": "8.0",
        "gpu.driverVersion": DRIVER_VERSION,
        "gpu.cudaVersion": "12.8",
        "gpu.mig": False,
        "gpu.nvlinks": 24,
    }
    assert (report.gpus[0].serial, report.gpus[0].vbios) == ("1654923000023", "92.00.45.00.06")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"library": "", "bound_to": ""}, "Fail DriverNotInstalled"),
        ({"bound_to": ""}, "Fail DriverNotLoaded"),
        ({"library": "", "bound_to": "nouveau"}, "Fail NouveauBound"),
        ({"bound_to": "nouveau"}, "Fail NouveauBound"),
    ],
)
def test_gpu_without_a_working_driver_is_counted_and_fails(rig, condition, expected):
    report = rig.build(**condition).probe()

    assert report.facts["gpu.count"] == 1
    assert verdict(report, "gpu.driver") == expected
    assert verdict(report, "gpu.devices") == "Unknown NeedsDriver"
    assert "gpu.product" not in report.facts


def test_upgraded_packages_over_the_old_module_name_both_versions_and_ask_for_a_reboot(rig):
    check = rig.build(library="580.65.06").probe().check("gpu.driver")

    assert (check.status, check.reason) == ("Fail", "DriverMismatch")
    assert "580.65.06" in check.message
    assert DRIVER_VERSION in check.message
    assert "reboot" in check.hint


def test_driver_that_arrives_is_upgraded_and_leaves_is_noticed_with_no_restart(rig):
    prober = rig.build(library="", bound_to="").prober()
    assert verdict(prober.probe(), "gpu.driver") == "Fail DriverNotInstalled"

    rig.build().move_driver(f"run/nvidia/driver/{LIBRARIES}")
    assert verdict(prober.probe(), "gpu.driver") == "Pass DriverReady"

    rig.nvml(driver="580.65.06")
    assert prober.probe().facts["gpu.driverVersion"] == "580.65.06"

    rig.remove("run/nvidia", "proc/driver", f"sys/devices/pci0000:00/{FIRST}/driver")
    assert verdict(prober.probe(), "gpu.driver") == "Fail DriverNotInstalled"


@pytest.mark.parametrize(
    "folder",
    [
        "usr/lib64",
        "lib/aarch64-linux-gnu",
        "run/nvidia/driver/usr/lib64",
        "home/kubernetes/bin/nvidia/lib64",
        "usr/local/nvidia/lib64",
        "usr/local/glibc/lib",
        "usr/local/glibc/usr/lib",
        "usr/local/lib",
        "usr/lib/nvidia/tesla",
        "var/lib/nvidia/lib64",
    ],
)
def test_library_is_found_wherever_the_driver_lives(rig, folder):
    assert rig.build().move_driver(folder).verdict("gpu.driver") == "Pass DriverReady"


@pytest.mark.parametrize(
    "files",
    [
        {"etc/ld.so.conf.d/nvidia.conf": "# the driver\n/opt/odd/570/ # of today\n"},
        {"etc/ld.so.conf": "include ld.so.conf more/*.cnf\n", "etc/more/a.cnf": "/opt/odd/570"},
    ],
)
def test_library_is_found_where_the_loader_is_told_to_look(rig, files):
    assert (
        rig.build().move_driver("opt/odd/570").write(files).verdict("gpu.driver")
        == "Pass DriverReady"
    )


def test_admin_can_name_another_driver_folder(rig):
    rig.build().move_driver("opt/odd")

    assert rig.verdict("gpu.driver", driver_folders=("/opt/odd",)) == "Pass DriverReady"


def test_absolute_link_to_the_library_stays_inside_the_host_root(rig):
    rig.build().move_driver("opt/nvidia")
    rig.write({NVML: Link("/etc/alternatives/nvml")})
    rig.write({"etc/alternatives/nvml": Link("/opt/nvidia/libnvidia-ml.so.1")})

    assert rig.verdict("gpu.driver") == "Pass DriverReady"


def test_copy_that_cannot_be_loaded_is_passed_over(rig):
    name = f"libnvidia-ml.so.{DRIVER_VERSION}"
    rig.build().write({f"usr/lib64/{name}": "32 bits", "usr/lib64/libnvidia-ml.so.1": Link(name)})

    assert rig.verdict("gpu.driver") == "Pass DriverReady"


def test_copy_that_fits_the_module_beats_an_old_one(rig):
    rig.build().move_driver("usr/local/lib").build(library="535.54.03")

    assert rig.verdict("gpu.driver") == "Pass DriverReady"


def test_loaded_module_with_a_library_that_the_agent_cannot_use_is_unknown(rig):
    report = rig.build().write({NVML: "not a library"}).probe()

    assert verdict(report, "gpu.driver") == "Unknown DriverUnreachable"
    assert not report.failing


def test_loaded_module_with_no_library_in_sight_is_unknown(rig):
    report = rig.build(library="").probe()

    assert verdict(report, "gpu.driver") == "Unknown LibraryNotFound"
    assert not report.failing


@pytest.mark.parametrize("code", [4, 9, 12, 17, 27, 999])
def test_refusal_is_unknown_while_the_kernel_has_every_gpu(rig, code):
    report = rig.build(2).nvml(init=code).probe()

    assert verdict(report, "gpu.driver") == "Unknown DriverUnreachable"
    assert not report.failing


def test_vague_refusal_fails_once_the_kernel_has_dropped_a_gpu(rig):
    check = rig.build(2).nvml(init=999).remove(f"proc/driver/nvidia/gpus/{FIRST}").probe().checks[0]

    assert (check.status, check.reason) == ("Fail", "DriverFault")
    assert FIRST in check.message


@pytest.mark.parametrize(
    ("gpus", "logged", "expected"),
    [
        (1, [], ("ResetRequired", "GPUs", [FIRST])),
        (2, [xid(119, SECOND), xid(31, FIRST)], ("ResetRequired", "GPUs", [SECOND])),
        (2, [], ("DriverFault", "Starts", [])),
    ],
)
def test_driver_that_demands_a_reset_blames_no_gpu_on_a_guess(rig, gpus, logged, expected):
    report = rig.build(gpus).log(*logged).nvml(init=16).probe()

    check = report.check("gpu.driver")
    assert (check.reason, check.harm, at_fault(report, "gpu.driver")) == expected


def test_crash_in_the_library_costs_only_the_drivers_facts(rig):
    report = rig.build().nvml(crash=1).probe()

    assert verdict(report, "gpu.driver") == "Unknown DriverUnreachable"
    assert (report.facts["gpu.count"], report.facts["disk.type"]) == (1, "ssd")


def test_hung_driver_fails_after_three_deadlines_with_one_child_and_other_facts_flowing(rig):
    prober = rig.build().prober(timeout=0.2)
    wait(lambda: verdict(prober.probe(), "gpu.driver") == "Pass DriverReady")
    rig.nvml(hang=1)
    verdicts = []
    for cpus in range(1, 6):
        rig.write({"sys/devices/system/cpu/online": f"0-{cpus - 1}"})
        report = prober.probe()
        verdicts.append(verdict(report, "gpu.driver"))
        assert (report.facts["cpu.count"], report.facts["gpu.count"]) == (cpus, 1)
        assert len(processes_using(rig.root)) <= 1

    assert verdicts == ["Unknown DriverSlow"] * 2 + ["Fail DriverHung"] * 3


def test_slow_start_is_waited_for_and_never_fails(rig):
    prober = rig.build(driver_hangs=True).prober(timeout=2)
    assert verdict(prober.probe(), "gpu.driver") == "Unknown DriverSlow"
    [child] = processes_using(rig.root)

    rig.nvml(hang=0)
    wait(lambda: child not in processes_using(rig.root))

    assert verdict(prober.probe(), "gpu.driver") == "Pass DriverReady"


def test_driver_without_persistence_mode_gets_nine_deadlines(rig):
    prober = rig.build(driver_hangs=True).prober(timeout=0.02)

    verdicts = [verdict(prober.probe(), "gpu.driver") for _ in range(10)]

    assert verdicts == ["Unknown DriverSlow"] * 8 + ["Fail DriverHung"] * 2


def test_driver_that_is_always_slow_to_start_passes_every_time(rig):
    prober = rig.build().nvml(start_ms=3100).nvml(0, persistence=0).prober(timeout=1)
    assert verdict(prober.settle(), "gpu.driver") == "Pass DriverReady"

    rig.nvml(start_ms=1100)  # still past a deadline, and safe from a loaded machine's delays

    assert verdict(prober.probe(), "gpu.driver") == "Pass DriverReady"


def without_symbols(rig, *patterns):
    """Renames functions in the library, as if its driver were older."""
    library = stand_in_library()
    for pattern in patterns:
        library = re.sub(pattern.encode(), lambda found: found[0].swapcase(), library)
    return rig.write({f"{LIBRARIES}/libnvidia-ml.so.{DRIVER_VERSION}": library})


@pytest.mark.parametrize(("jobs", "expected"), [(0, "Pass"), (1, "Unknown")])
def test_older_library_passes_and_still_shows_whether_a_gpu_is_busy(rig, jobs, expected):
    without_symbols(rig.build(), "RunningProcesses_v3", "MemoryInfo_v2").nvml(0, jobs=jobs)

    report = rig.probe(compute=True)

    assert verdict(report, "gpu.health") == "Pass Healthy"
    assert report.check("gpu.compute").status == expected


def test_library_with_no_optional_query_at_all_passes(rig):
    report = without_symbols(rig.build(), r"nvml(Device|System)Get(?!Count|Handle|PciInfo)").probe()

    assert [check.status for check in report.checks[:3]] == ["Pass"] * 3
    assert "gpu.product" not in report.facts


def test_nothing_holds_the_driver_between_probes(rig):
    assert verdict(rig.build().probe(compute=True), "gpu.compute") == "Pass ComputeCorrect"

    assert not processes_using(rig.root)
