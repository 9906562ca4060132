"""`nodeward probe` on this machine."""

import json

import pytest
import yaml

from tests.agent.rig import CONFIG, with_nvidia
from tests.agent.smi import document, gpu
from tests.support.builders import gpu_pool, pool
from tests.support.lab import run_nodeward

NEW_DRIVER = [{"fact": "gpu.driverVersion", "operator": "Gte", "values": ["580"]}]


def checks(ran):
    return {check["name"]: check["status"] for check in ran.data["checks"]}


def test_json_has_the_designs_shape(rig):
    ran = run_nodeward("probe", "--host-root", rig.build(2).daemon().root, "-o", "json")

    data = json.loads(ran.stdout)
    assert (ran.returncode, ran.stderr, data["facts"]["gpu.count"]) == (0, "", 2)
    assert data["checks"][0].keys() == {"name", "status", "reason", "message", "hint"}


def test_failure_is_status_1_and_says_what_to_do(rig, probe_command):
    rig.build(library="580.65.06").daemon()

    ran = probe_command()

    assert ran.status == 1
    assert ran.out.endswith("gpu.driver: reboot the node to load the new kernel module\n")
    assert yaml.safe_load(probe_command("-o", "yaml").out)["checks"][0]["status"] == "Fail"


def test_text_from_the_host_cannot_drive_the_terminal(rig, probe_command):
    rig.build(0).write({"sys/class/dmi/id/product_name": "a\x1b[2J[bold]b"})

    assert r"a\x1b[2J[bold]b" in probe_command().out


@pytest.mark.parametrize(
    ("body", "daemon", "state", "status"),
    [
        (gpu_pool(), True, "Ready", 0),
        (
            gpu_pool(nodeSelector={"matchLabels": {"a": "b"}}, checks=["gpu.advertised"]),
            1,
            "Ready",
            0,
        ),
        (gpu_pool(), False, "Pending", 1),
        (gpu_pool(require=NEW_DRIVER), True, "Refused", 1),
        (pool("gpu", match=NEW_DRIVER), True, "NotMember", 1),
    ],
)
def test_pool_says_whether_the_host_would_be_admitted(
    rig, probe_command, tmp_path, body, daemon, state, status
):
    rig.build().write({"pool.yaml": yaml.safe_dump(body)})
    if daemon:
        rig.daemon()

    ran = probe_command("--pool", rig.root / "pool.yaml", "-o", "json")

    [found] = ran.data["pools"]
    assert (found["name"], found["state"], found["admitted"]) == ("gpu", state, status == 0)
    assert ran.status == status


def test_config_that_is_brought_along_is_judged_without_a_gpu_and_with_its_imports(
    rig, probe_command, tmp_path, monkeypatch
):
    rig.build(0).installed("1.6.20").write({"usr/bin/nvidia-container-runtime": ""})
    (tmp_path / "mine.toml").write_text('version = 3\nimports = ["more.toml"]\n')
    (tmp_path / "more.toml").write_text(with_nvidia(3))
    monkeypatch.chdir(tmp_path)

    ran = probe_command("--runtime-config", "mine.toml", "-o", "json")

    assert checks(ran)["runtime.config"] == "Pass"
    assert ran.data["facts"]["runtime.handlers"] == ["nvidia", "runc"]


def test_hosts_own_config_by_name_is_judged_as_its_containerd_reads_it(rig, probe_command):
    rig.build().installed("1.7.27")

    assert "too new for containerd 1.7" in probe_command("--runtime-config", f"/{CONFIG}").out


def test_saved_xml_and_the_agents_config_are_used(rig, probe_command):
    config = "probes: [{name: rack, command: [echo, r7]}]"
    rig.build(0).write({"saved.xml": document(gpu()), "agent.yaml": config})

    files = ("--nvidia-smi-xml", rig.root / "saved.xml", "--config", rig.root / "agent.yaml")
    facts = probe_command(*files, "-o", "json").data["facts"]

    assert (facts["gpu.memory"], facts["custom.rack"]) == ("80Gi", "r7")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--host-root=/nonexistent", "not a folder"),
        ("--runtime-config=/nonexistent", "there is no file /nonexistent"),
        ("--nvidia-smi-xml=/nonexistent", "cannot read /nonexistent"),
        ("--config=/nonexistent", "cannot read /nonexistent"),
        ("--pool=/nonexistent", "/nonexistent"),
        ("--ssh", "needs at least one host"),
        ("--sudo", "need --ssh"),
        ("--ssh a;b", "is not a host"),
    ],
)
def test_mistake_is_one_line_and_status_2(rig, probe_command, arguments, words):
    rig.build(0)

    assert words in probe_command(*arguments.split()).error
