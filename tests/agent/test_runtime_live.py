"""`runtime.live`, against a real containerd and against simulated ones of other versions."""

import socket
import subprocess
import tomllib

import pytest

from nodeward_agent.hosts import grpc
from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.runtime.containerd import interpret
from nodeward_agent.probes.runtime.containerd_files import read_files
from nodeward_agent.probes.runtime.cri import STATUS, VERSION
from nodeward_agent.probes.runtime.settings import ConfigError, merged, table
from nodeward_agent.quantities import dotted, version_of
from nodeward_api.report import report_to_json
from nodeward_cli.sandbox.hosts.daemon import field
from nodeward_cli.sandbox.hosts.layout import HANDLER_BINARY
from tests.agent.containerd import contained, containerd_version, real_containerd
from tests.agent.rig import CONFIG, SOCKET, TABLES, handler, verdict, with_nvidia

LIVE = "runtime.live"
AGREES, RESTART, SILENT = "Pass DaemonAgrees", "Fail RestartNeeded", "Unknown DaemonSilent"


def test_real_containerd_is_refused_after_an_edit_and_passes_after_a_restart(rig):
    prober = rig.build().write({CONFIG: contained(rig, "")}).prober()
    with real_containerd(rig):
        assert verdict(prober.probe(), "runtime.config") == "Fail NoNvidiaRuntime"

        rig.write({CONFIG: contained(rig, with_nvidia(2))})
        report = prober.probe()

        assert verdict(report, "runtime.config") == "Pass NvidiaHandler"
        assert verdict(report, LIVE) == RESTART
        assert "restart" in report.check(LIVE).hint
        assert report.facts["runtime.handlers"] == ("runc",)

    report = prober.probe()
    assert (verdict(report, LIVE), report.failing) == (SILENT, False)

    with real_containerd(rig):
        report = prober.probe()

    assert verdict(report, LIVE) == AGREES
    assert report.facts["runtime.handlers"] == ("nvidia", "runc")
    assert report.facts["runtime.version"] == dotted(containerd_version())


def test_real_containerd_without_its_cri_plugin_fails_until_it_is_restarted(rig):
    rig.build().write({CONFIG: contained(rig, "", disabled=["io.containerd.grpc.v1.cri"])})
    with real_containerd(rig):
        rig.write({CONFIG: contained(rig, with_nvidia(2))})

        assert rig.verdict(LIVE) == "Fail CriNotServed"


def test_file_that_only_the_real_containerds_lenient_parser_takes_never_fails(rig):
    odd = f"[{TABLES[2]}.registry]\nmirrors = {{\n  a = {{}}\n}}\n"
    with real_containerd(rig.build().write({CONFIG: contained(rig, with_nvidia(2) + odd)})):
        report = rig.probe()

    assert verdict(report, "runtime.config") == "Unknown ConfigNotStandard"
    assert "line 23" in report.check("runtime.config").message
    assert not report.failing


def test_registry_password_in_the_real_daemons_answer_never_reaches_the_report(rig):
    login = f'[{TABLES[2]}.registry.configs."example.com".auth]\npassword = "made-up-word"\n'
    with real_containerd(rig.build().write({CONFIG: contained(rig, with_nvidia(2) + login)})):
        report = rig.probe()

    assert verdict(report, LIVE) == AGREES
    assert "made-up-word" not in str(report_to_json(report))


@pytest.mark.parametrize(
    "files",
    [
        {"c": f"version = 2\n{with_nvidia(2)}"},
        {"c": with_nvidia(1)},
        {"c": with_nvidia(2)},
        {"c": f"\ufeffversion = 2\r\n{with_nvidia(2)}".replace('"', "'")},
        {"c": f'version = 2\nimports = ["a"]\n{with_nvidia(2)}', "a": f"[{TABLES[2]}.registry]\n"},
        {"c": f'version = 2\nimports = ["a"]\n{with_nvidia(2)}', "a": "oom_score = 1\n"},
        {"c": 'imports = ["a"]\n', "a": f"version = 2\n{with_nvidia(2)}"},
        {"c": 'version = 2\nimports = ["a"]\n', "a": f'imports = ["c", "a"]\n{with_nvidia(2)}'},
        {
            "c": 'version = 2\nimports = ["a", "b"]\n',
            "a": 'imports = ["d"]\n',
            "b": with_nvidia(2),
            "d": handler(2, "runc", ""),
        },
        {"c": 'version = 2\nimports = ["gone"]\n'},
        {"c": f"version = 2\n{with_nvidia(1)}"},
        {"c": "version = 2\nversion = 2\n"},
    ],
)
def test_files_mean_what_the_real_containerd_makes_of_them(rig, files):
    path = str(rig.write(files).root / "c")
    dump = subprocess.run(["containerd", "-c", path, "config", "dump"], capture_output=True)
    version = version_of(containerd_version())

    def ours():
        return interpret(read_files(LocalHost(rig.root), "/c", version), version)

    if dump.returncode:
        with pytest.raises(ConfigError):
            ours()
        return
    plugins = tomllib.loads(dump.stdout.decode())["plugins"]
    cri = merged(*(table(plugins, f"io.containerd.{n}") for n in ("grpc.v1.cri", "cri.v1.runtime")))
    runtimes = table(cri, "containerd", "runtimes")
    assert [each.name for each in ours().handlers] == (sorted(runtimes) or ["runc"])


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
    rig.build().daemon(**daemon)
    with (rig.root / CONFIG).open("a") as config:
        config.write(handler(3, "kata", "/usr/bin/kata"))

    report = rig.probe()

    assert verdict(report, LIVE) == expected
    assert words in report.check(LIVE).message


@pytest.mark.parametrize(("cdi", "expected"), [(True, AGREES), (False, RESTART)])
def test_cdi_must_be_on_in_the_daemon_too(rig, cdi, expected):
    rig.build().write({CONFIG: "version = 3\n", "etc/cdi/nvidia.yaml": "kind: nvidia.com/gpu"})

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
    rig.build().write({"etc/crio/crio.conf": config}).serve(answers, "run/crio/crio.sock")

    assert rig.verdict(LIVE) == expected


@pytest.mark.parametrize("answers", [None, {VERSION: b"\xff", STATUS: b"\xff"}])
def test_daemon_that_hangs_up_or_babbles_is_unknown(rig, answers):
    assert rig.build().serve(answers).verdict(LIVE) == SILENT


def test_daemon_that_never_answers_is_unknown(rig, monkeypatch):
    monkeypatch.setattr(grpc, "TIMEOUT", 0.05)
    rig.build().write({f"{SOCKET}.lock": ""})
    with socket.socket(socket.AF_UNIX) as mute, grpc.socket_address(f"{rig.root}/{SOCKET}") as at:
        mute.bind(at)
        mute.listen()

        report = rig.probe()

    assert verdict(report, LIVE) == SILENT
    assert "no answer within" in report.check(LIVE).message
