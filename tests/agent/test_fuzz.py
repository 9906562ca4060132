"""Seeded fuzzing: damaged input gives a verdict or one clear error, and never a crash."""

import json
from contextlib import suppress

import pytest

from nodeward_agent.config import read_config
from nodeward_agent.hosts import grpc
from nodeward_agent.hosts.host import CallError
from nodeward_agent.hosts.ssh.client_config import ClientConfig
from nodeward_agent.hosts.ssh.destination import parse_destination, read_hosts_file
from nodeward_agent.probes.gpu.nvidia.readings import Answered, Garbled
from nodeward_agent.probes.gpu.nvidia.smi_xml import parse_smi
from nodeward_agent.probes.runtime.cri import STATUS, VERSION, Running, Silent, parse_answers
from nodeward_api.errors import NodewardError
from nodeward_api.report import report_to_json
from nodeward_cli.sandbox.hosts.daemon import containerd_answers
from tests.agent import rig as hosts
from tests.agent.damage import damaged
from tests.agent.smi import RICH, document, gpu
from tests.unit.agent.test_config import FULL


def test_nvidia_smi_xml():
    sample = document(gpu(more=RICH)).encode()

    kinds = {type(parse_smi(data.decode(errors="replace"))) for data in damaged(sample, 1500)}

    assert kinds == {Answered, Garbled}


def test_cri_answers():
    answers = containerd_answers("2.1.4", {"nvidia": "/n"}, "nvidia", cdi=True)
    kinds = set()
    for data in damaged(grpc.framed(answers[STATUS]), 3000):
        with suppress(CallError):
            kinds.add(type(parse_answers(answers[VERSION], grpc.unframed({}, data))))
        kinds.add(type(parse_answers(data[5:], data[5:])))

    assert kinds == {Running, Silent}


SSH_CONFIG = """Host *.example !b
  HostName %h.internal
  Port=2222 # a comment
  IdentityFile "~/my key"
  ProxyJump me@[::1]:22,c
  ConnectTimeout 5
  UserKnownHostsFile ~/hosts
Match user me
  Include nothing/*
"""


@pytest.mark.parametrize(
    ("sample", "read"),
    [
        (FULL, read_config),
        ('me@a.example:22 # one\n"[::1]:2222",\nfe80::1\n', read_hosts_file),
        (
            SSH_CONFIG,
            lambda path: ClientConfig(path, accept_new=False).route(parse_destination("a.example")),
        ),
    ],
    ids=["agent-config", "hosts-file", "ssh-config"],
)
def test_files_that_users_write(tmp_path, monkeypatch, sample, read):
    monkeypatch.setenv("HOME", str(tmp_path))
    path, outcomes = tmp_path / "file", set()
    for data in damaged(sample.encode(), 300):
        path.write_bytes(data)
        try:
            outcomes.add(bool(read(path)))
        except NodewardError:
            outcomes.add("refused")

    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("name", "count"),
    [
        (hosts.CONFIG, 150),
        ("etc/containerd/more.toml", 50),
        ("etc/crio/crio.conf", 50),
        ("etc/cdi/nvidia.yaml", 20),
        ("proc/100/cmdline", 30),
        ("proc/1/mountinfo", 50),
        ("proc/cpuinfo", 20),
        ("proc/meminfo", 30),
        ("sys/devices/system/cpu/online", 20),
        ("sys/firmware/dmi/tables/DMI", 30),
    ],
)
def test_files_on_the_host(rig, caplog, name, count):
    crio = '[crio.runtime]\ndefault_runtime = "n"\nhooks_dir = ["/h"]\nruntimes.nvidia = {}\n'
    rig.build(library="", bound_to="").process("containerd", "-c", f"/{hosts.CONFIG}").write(
        {
            hosts.CONFIG: f'version = 2\nimports = ["m*.toml"]\n{hosts.with_nvidia(2)}',
            "etc/containerd/more.toml": 'imports = ["config.toml"]\ngrpc.address = "/s"\n',
            "etc/cdi/nvidia.yaml": "kind: nvidia.com/gpu\n",
        }
    )
    if "crio" in name:
        rig.write({name: crio}).process("crio")
    prober = rig.prober()
    for data in damaged((rig.root / name).read_bytes(), count):
        rig.write({name: data})

        report = prober.probe()

        assert not caplog.records, data  # a probe that raises is logged
        assert report.facts["gpu.count"] == 1
        json.dumps(report_to_json(report), ensure_ascii=False).encode()
