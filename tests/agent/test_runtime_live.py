"""`runtime.live`, against a real containerd."""

import pytest

from nodeward_agent.quantities import dotted
from nodeward_api.report import report_to_json
from tests.agent.containerd import contained, containerd_version, real_containerd
from tests.agent.rig import CONFIG, TABLES, handler, verdict, with_nvidia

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


def test_real_containerd_tells_the_cgroup_driver_that_it_still_runs_with(rig):
    systemd = "SystemdCgroup = true\n"
    runc = handler(2, "runc", "") + systemd
    rig.build().write({CONFIG: contained(rig, runc + handler(2))})
    with real_containerd(rig.write({"sys/fs/cgroup/kubepods.slice/cgroup.procs": ""})):
        assert rig.verdict("runtime.config") == "Fail CgroupDriverMismatch"

        rig.write({CONFIG: contained(rig, runc + handler(2) + systemd)})

        assert rig.verdict(LIVE) == "Fail DaemonOutdated"


@pytest.mark.parametrize(
    "tables",
    [
        f"[{TABLES[2]}]\nsystemd_cgroup = true\n",
        f'[{TABLES[2]}.registry]\nconfig_path = "/c"\nmirrors."docker.io".endpoint = []\n',
        handler(2, "more").replace("runtime_type", 'base_runtime_spec = "/gone"\nruntime_type'),
    ],
    ids=["systemd-cgroup", "mirrors", "base-spec"],
)
def test_config_that_is_called_rejected_does_stop_the_real_cri_plugin(rig, tables):
    rig.build().installed(containerd_version())
    with real_containerd(rig.write({CONFIG: contained(rig, with_nvidia(2) + tables)})):
        report = rig.probe()

    assert verdict(report, "runtime.config") == "Fail ConfigRejected"
    assert verdict(report, LIVE) == "Fail CriNotServed"
