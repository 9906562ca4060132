"""On a machine with a healthy, idle NVIDIA GPU, as root: `pytest -m gpu`. Nothing is reset."""

import csv
import subprocess
from pathlib import Path

import pytest

from nodeward_agent.config import Config
from nodeward_agent.evidence import Overrides
from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.gpu.bus import pci_address, read_bus
from nodeward_agent.probes.gpu.nvidia.nvml import NvmlReader
from nodeward_agent.probes.gpu.nvidia.smi import saved_survey
from nodeward_agent.probes.gpu.nvidia.vendor import NvidiaVendor
from nodeward_agent.probes.gpu.survey import gpu_details
from nodeward_agent.service.prober import Prober
from nodeward_api.units import parse_quantity

pytestmark = pytest.mark.gpu

HARDWARE = ("gpu.driver", "gpu.devices", "gpu.health")


def nvidia_smi(*arguments):
    return subprocess.check_output(["nvidia-smi", *arguments], text=True)


def query(*fields):
    text = nvidia_smi(f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits")
    return list(csv.reader(text.splitlines(), skipinitialspace=True))


@pytest.fixture(scope="module")
def report():
    return Prober(Path("/"), Config()).settle()


def test_each_gpu_is_what_nvidia_smi_says(report):
    rows = query("pci.bus_id", "uuid", "name", "memory.total", "driver_version", "compute_cap")

    assert report.facts["gpu.count"] == len(rows)
    ours = {gpu.address: gpu for gpu in report.gpus}
    for address, uuid, name, memory, driver, _ in rows:
        gpu = ours[pci_address(address)]
        assert (gpu.uuid, gpu.product, report.facts["gpu.driverVersion"]) == (uuid, name, driver)
        assert parse_quantity(gpu.memory) == (int(memory) << 20 if memory.isdecimal() else None)
    assert report.facts["gpu.computeCapability"] == min((row[-1] for row in rows), key=float)


def test_nvml_and_the_xml_give_the_same_facts_and_verdicts(report, tmp_path):
    (path := tmp_path / "saved.xml").write_text(nvidia_smi("-q", "-x"))

    saved = Prober(Path("/"), Config(), overrides=Overrides(saved_survey(path))).settle()

    assert saved.gpus == report.gpus
    assert saved.facts.items() <= report.facts.items()
    assert [report.check(name).status for name in HARDWARE] == ["Pass"] * 3
    assert [saved.check(name).status for name in HARDWARE] == ["Pass"] * 3


def test_nvml_and_the_xml_give_the_same_counters(tmp_path):
    (path := tmp_path / "saved.xml").write_text(nvidia_smi("-q", "-x"))
    host = LocalHost(Path("/"))

    live = NvidiaVendor(Config().gpu, NvmlReader(Config().gpu.timeout)).survey(host, read_bus(host))

    counters = [each.counters for each in gpu_details(live)]
    assert counters == [each.counters for each in gpu_details(saved_survey(path))]
    assert all(counters)


def test_kernel_gives_the_right_answer(report):
    assert report.check("gpu.compute").reason == "ComputeCorrect", report.check("gpu.compute")


def test_no_handle_stays_open_after_a_probe(report):
    opened = [str(path.resolve()) for path in Path("/proc/self/fd").iterdir()]
    children = "".join(path.read_text() for path in Path("/proc/self/task").glob("*/children"))

    assert not [name for name in opened if name.startswith("/dev/nvidia")]
    assert "libnvidia" not in Path("/proc/self/maps").read_text()
    assert not children.split()
