"""GPUs through CDI: who asks for them, and whether the spec still fits the host."""

import pytest

from tests.agent.rig import CONFIG, TABLES, handler, verdict, with_nvidia
from tests.agent.runtime_hosts import (
    PLUGIN_SPEC,
    cdi_spec,
    device_plugin,
    dra_driver,
    driver_files,
    gpu_host,
    serve_containerd,
    start,
)

CHECK, LIVE = "runtime.config", "runtime.live"
NOT_REQUESTED, STALE = "Fail CdiNotRequested", "Fail CdiSpecStale"
PLUGINS_KIND, OLD_DRIVER = "k8s.device-plugin.nvidia.com/gpu", "535.161.07"
AUTOMATIC = cdi_spec("run/cdi/nvidia.yaml")
ADMINS = cdi_spec("etc/cdi/nvidia.yaml")
MANAGEMENT = cdi_spec("run/cdi/management.nvidia.com-gpu.yaml", "management.nvidia.com/gpu")
PLUGINS = cdi_spec(PLUGIN_SPEC, PLUGINS_KIND)
CDI_OFF = f"version = 3\n[{TABLES[3]}]\nenable_cdi = false\n"


@pytest.fixture
def host(rig):
    """containerd 2, where CDI is on by default, with no NVIDIA handler."""
    return gpu_host(rig).write({CONFIG: "version = 3\n", **driver_files()})


@pytest.mark.parametrize(
    ("plugin", "files", "expected"),
    [
        ({}, AUTOMATIC, NOT_REQUESTED),
        ({}, ADMINS, NOT_REQUESTED),
        ({}, MANAGEMENT, NOT_REQUESTED),
        ({}, PLUGINS, NOT_REQUESTED),
        ({"DEVICE_LIST_STRATEGY": "volume-mounts"}, AUTOMATIC, NOT_REQUESTED),
        ({"DEVICE_LIST_STRATEGY": "cdi-cri"}, PLUGINS, "Pass CdiSpec"),
        ({"CONFIG_FILE": "/config/config.yaml"}, PLUGINS | MANAGEMENT, "Pass CdiSpec"),
        ({}, {}, "Fail NoNvidiaRuntime"),
        (None, MANAGEMENT, NOT_REQUESTED),
        (None, AUTOMATIC | {"var/lib/kubelet/device-plugins/nvidia-gpu.sock": ""}, NOT_REQUESTED),
        (None, AUTOMATIC, "Unknown CdiNotInUse"),
        (None, ADMINS, "Pass CdiSpec"),
        (None, PLUGINS, "Pass CdiSpec"),
    ],
)
def test_spec_counts_only_where_something_asks_for_its_devices(host, plugin, files, expected):
    if plugin is not None:
        device_plugin(host, **plugin)

    report = host.write(files).probe()

    assert verdict(report, CHECK) == expected


@pytest.mark.parametrize("plugin_runs", [True, False])
@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (f"version = 3\n{handler(3, binary='/gone/nvidia-runtime')}", "Fail HandlerBinaryMissing"),
        (f"version = 2\n{with_nvidia(1)}", "Fail TablesIgnored"),
        (f"version = 2\n{handler(2)}{handler(3, 'runc', '')}", "Fail HandlerNotMigrated"),
    ],
)
def test_unused_spec_does_not_hide_a_broken_handler(host, plugin_runs, config, expected):
    host.installed("2.1.9")
    if plugin_runs:
        device_plugin(host)

    assert host.write({CONFIG: config, **AUTOMATIC}).verdict(CHECK) == expected
    assert host.write(ADMINS).verdict(CHECK) == (expected if plugin_runs else "Pass CdiSpec")


@pytest.mark.parametrize("left_behind", [{}, {f"usr/lib64/libcuda.so.{OLD_DRIVER}": ""}])
@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("etc/cdi/nvidia.yaml", "nvidia.com/gpu"),
        ("run/cdi/nvidia.yaml", "nvidia.com/gpu"),
        (PLUGIN_SPEC, PLUGINS_KIND),
    ],
)
def test_spec_of_another_driver_fails_and_names_both_versions(host, path, kind, left_behind):
    report = host.write(cdi_spec(path, kind, OLD_DRIVER) | left_behind).probe()

    assert verdict(report, CHECK) == STALE
    assert f"libcuda.so.{OLD_DRIVER}, but the driver is 550.90.07" in report.check(CHECK).message


@pytest.mark.parametrize("gone", ["usr/bin/nvidia-smi", "usr/bin/nvidia-cdi-hook"])
def test_spec_that_needs_a_missing_file_fails(host, gone):
    report = host.write(PLUGINS).remove(gone).probe()

    assert verdict(report, CHECK) == STALE
    assert f"/{gone}, which does not exist" in report.check(CHECK).message


@pytest.mark.parametrize(
    ("tables", "files", "expected"),
    [
        (with_nvidia(3), cdi_spec("etc/cdi/nvidia.yaml", version=OLD_DRIVER), "Pass NvidiaHandler"),
        (with_nvidia(3), cdi_spec(PLUGIN_SPEC, PLUGINS_KIND, OLD_DRIVER), STALE),
        ("", cdi_spec("etc/cdi/nvidia.yaml", version=OLD_DRIVER) | PLUGINS, "Pass CdiSpec"),
        ("", cdi_spec("etc/cdi/nvidia.yaml", version=OLD_DRIVER) | AUTOMATIC, "Pass CdiSpec"),
    ],
)
def test_stale_spec_matters_only_if_it_is_the_one_in_use(host, tables, files, expected):
    assert host.write({CONFIG: f"version = 3\n{tables}", **files}).verdict(CHECK) == expected


def test_dra_driver_needs_no_handler_and_no_spec(host):
    report = serve_containerd(dra_driver(host), nvidia=False).probe()

    assert verdict(report, CHECK) == "Pass DraDriver"
    assert verdict(report, LIVE) == "Pass DaemonAgrees"


def test_dra_driver_is_looked_for_in_the_kubelets_own_folder(host):
    start(dra_driver(host, "fast/kubelet"), "kubelet", "--root-dir=/fast/kubelet")

    assert host.verdict(CHECK) == "Pass DraDriver"


def test_dra_driver_that_restarts_does_not_fail_the_node(host):
    host.write({"var/lib/kubelet/plugins/gpu.nvidia.com/checkpoint.json": "{}"})

    assert host.verdict(CHECK) == "Unknown CdiNotInUse"


@pytest.mark.parametrize(
    ("tables", "expected"), [("", "Fail NoNvidiaRuntime"), (with_nvidia(3), "Fail CdiDisabled")]
)
def test_dra_driver_needs_cdi(host, tables, expected):
    report = dra_driver(host).write({CONFIG: CDI_OFF + tables}).probe()

    assert verdict(report, CHECK) == expected
    assert "CDI is off" in report.check(CHECK).message


def test_dra_driver_needs_cdi_in_the_running_daemon_too(host):
    serve_containerd(dra_driver(host), nvidia=False, cdi=False)

    assert host.verdict(LIVE) == "Fail RestartNeeded"


def test_other_dra_drivers_and_one_beside_the_device_plugin_do_not_count(host):
    host.write({"var/lib/kubelet/plugins_registry/compute-domain.nvidia.com-reg.sock": ""})
    assert host.verdict(CHECK) == "Fail NoNvidiaRuntime"

    assert device_plugin(dra_driver(host)).verdict(CHECK) == "Fail NoNvidiaRuntime"


def test_device_plugin_that_asks_only_through_cri_needs_cdi(host):
    device_plugin(host, DEVICE_LIST_STRATEGY="cdi-cri").write(PLUGINS)

    assert host.write({CONFIG: CDI_OFF + with_nvidia(3)}).verdict(CHECK) == "Fail CdiDisabled"
