"""`runtime.live`, against simulated daemons."""

import socket

import pytest

from nodeward_agent.hosts import grpc
from nodeward_agent.probes.runtime.cri import STATUS, VERSION
from nodeward_api.checks import Remedy
from nodeward_cli.sandbox.hosts.daemon import field
from nodeward_cli.sandbox.hosts.layout import HANDLER_BINARY
from tests.agent.rig import CONFIG, SOCKET, handler, verdict
from tests.agent.runtime_hosts import gpu_host

LIVE = "runtime.live"
AGREES, RESTART, SILENT = "Pass DaemonAgrees", "Fail RestartNeeded", "Unknown DaemonSilent"


@pytest.mark.parametrize(
    ("daemon", "expected", "words"),
    [
        ({}, AGREES, "runs with"),
        ({"nvidia": ""}, RESTART, 'no NVIDIA handler "nvidia"'),
        ({"default": "runc"}, RESTART, 'still has "runc" as its default'),
        ({"nvidia": "/old/nvidia-container-runtime"}, RESTART, "still runs /old/"),
    ],
)
def test_only_a_difference_that_breaks_gpu_pods_asks_for_a_restart(rig, daemon, expected, words):
    gpu_host(rig).daemon(**daemon)
    with (rig.root / CONFIG).open("a") as config:
        config.write(handler(3, "kata", "/usr/bin/kata"))

    report = rig.probe()

    assert verdict(report, LIVE) == expected
    assert words in report.check(LIVE).message
    assert report.check(LIVE).remedy == (Remedy.RESTART_RUNTIME if expected == RESTART else None)


@pytest.mark.parametrize(("cdi", "expected"), [(True, AGREES), (False, RESTART)])
def test_cdi_must_be_on_in_the_daemon_too(rig, cdi, expected):
    gpu_host(rig).write({CONFIG: "version = 3\n", "etc/cdi/nvidia.yaml": "kind: nvidia.com/gpu"})

    assert rig.daemon(nvidia="", cdi=cdi).verdict(LIVE) == expected


@pytest.mark.parametrize(
    ("handlers", "expected"), [(["", "nvidia"], AGREES), (["", "crun"], RESTART), ([], SILENT)]
)
def test_cri_o_is_compared_by_the_names_of_its_handlers(rig, handlers, expected):
    config = f'[crio.runtime.runtimes.nvidia]\nruntime_path = "{HANDLER_BINARY}"\n'
    answers = {
        VERSION: field(2, "cri-o") + field(3, "1.31.2"),
        STATUS: b"".join(field(3, field(1, name)) for name in handlers),
    }
    gpu_host(rig).write({"etc/crio/crio.conf": config}).serve(answers, "run/crio/crio.sock")

    assert rig.verdict(LIVE) == expected


@pytest.mark.parametrize("answers", [None, {VERSION: b"\xff", STATUS: b"\xff"}])
def test_daemon_that_hangs_up_or_babbles_is_unknown(rig, answers):
    assert gpu_host(rig).serve(answers).verdict(LIVE) == SILENT


def test_daemon_that_never_answers_is_unknown(rig, monkeypatch):
    monkeypatch.setattr(grpc, "TIMEOUT", 0.05)
    gpu_host(rig).write({f"{SOCKET}.lock": ""})
    with socket.socket(socket.AF_UNIX) as mute, grpc.socket_address(f"{rig.root}/{SOCKET}") as at:
        mute.bind(at)
        mute.listen()

        report = rig.probe()

    assert verdict(report, LIVE) == SILENT
    assert "no answer within" in report.check(LIVE).message
