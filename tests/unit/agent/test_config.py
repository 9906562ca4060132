"""The agent's config file."""

import pytest

from nodeward_agent.config import (
    Config,
    CustomProbe,
    DiskConfig,
    GpuConfig,
    RdmaConfig,
    RepairConfig,
    read_config,
)
from nodeward_api.checks import Harm, Remedy
from nodeward_api.errors import NodewardError

FULL = """\
# A comment
runtimeConfig: /opt/containerd.toml
gpu:
  timeout: 1m30s
  compute: false
  fatalXids: [79, "109"]
  reportedXids: []
  driverFolders:
    - /opt/nvidia
  fabricGrace: 10m
  slowdownFor: 2m
rdma: {flaps: 5, flapWindow: 12h, ignore: [mlx5_2, mlx5_3/1]}
disk: {maxErrors: 1}
repair: {allow: [Reboot, ResetGPU]}
probes:
  - {name: custom.rack, command: [true, 010], timeout: 2s, every: 5m, outputLimit: 64, harm: Node}
"""


@pytest.fixture
def read(tmp_path):
    def run(content):
        path = tmp_path / "agent.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(path)

    return run


@pytest.mark.parametrize(
    "content",
    [FULL, FULL.replace("\n", "\r\n").encode("utf-8-sig"), FULL.encode("utf-16"), f"---\n{FULL}"],
)
def test_every_setting_is_read_however_the_file_was_saved(read, content):
    assert read(content) == Config(
        GpuConfig(90, False, frozenset({79, 109}), frozenset(), ("/opt/nvidia",), 600, 120),
        (
            CustomProbe(
                "rack", ("true", "010"), timeout=2, every=300, output_limit=64, harm=Harm.NODE
            ),
        ),
        "/opt/containerd.toml",
        RdmaConfig(5, 43200, ("mlx5_2", "mlx5_3/1")),
        DiskConfig(1),
        RepairConfig(frozenset({Remedy.RESET_GPU, Remedy.REBOOT})),
    )


@pytest.mark.parametrize("content", ["", "# nothing\n", "{}\n", "gpu:\nprobes: null\n"])
def test_what_is_left_out_has_its_default(read, content):
    assert read(content) == Config()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("gpu: {fatalXIDs: []}", "gpu.fatalXIDs is not a setting; did you mean fatalXids"),
        ("gpu: {timeout: 30}", "gpu.timeout is '30'; it must be a time such as 30s"),
        ("gpu: {timeout: 0s}", "gpu.timeout is '0s'"),
        ("gpu: {fatalXids: [79, 13]}", "has 13, which any faulty program can raise"),
        ("gpu: {fatalXids: 79}", "gpu.fatalXids must be a list"),
        ("gpu: {compute: maybe}", "it must be true or false"),
        ("gpu: {fatalXids: [79, x]}", "gpu.fatalXids is 'x'; it must be an XID number"),
        ("rdma: {flaps: 0}", "rdma.flaps is '0'; it must be a number from 1"),
        ("rdma: {ignore: [a b]}", "rdma.ignore is 'a b'; it must be a device or a port"),
        ("repair: {allow: [reboot]}", "repair.allow is 'reboot'; it must be RestartRuntime, Reset"),
        ("repair: {allow: [Replace]}", "repair.allow is 'Replace'"),
        ("repair: {allow: true}", "repair.allow must be a list"),
        ("runtimeConfig: c.toml", "an absolute path"),
        ("probes: [{name: a, command: echo hi}]", r"probes\[0\].command must be a list"),
        (
            "probes: [{name: a, command: [ls], harm: gpus}]",
            r"probes\[0\].harm is 'gpus'; it must be Risk, Starts, GPUs or Node",
        ),
        ("probes: [{command: [ls]}]", r"probes\[0\].name is missing"),
        ("probes: [{name: custom.-a, command: [ls]}]", r"probes\[0\].name is"),
        ("probes: [{name: a, command: [ls]}, {name: a, command: [ls]}]", "two probes are named a"),
        ("gpu: {}\ngpu: {}", "line 2: gpu is given twice"),
        ("gpu:\n\ttimeout: 5s", "line 2: not valid YAML"),
        ("- a list", "the file must be a mapping"),
        ("[" * 600, "not valid YAML"),
    ],
    ids=lambda text: text[:30],
)
def test_mistake_names_the_file_and_the_field(read, content, words):
    with pytest.raises(NodewardError, match=f"agent.yaml: .*{words}"):
        read(content)
