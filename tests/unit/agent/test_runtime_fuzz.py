"""Seeded fuzzing of the files that the runtime's checks read."""

import json

import pytest

from nodeward_agent.checks.runtime import check_config, check_live
from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.runtime.survey import runtime_facts, survey_runtime
from nodeward_api.checks import Status
from tests.agent.rig import TABLES, with_nvidia
from tests.agent.runtime_hosts import (
    PLUGIN_SPEC,
    TOOLKIT_CONFIG,
    cdi_spec,
    device_plugin,
    driver_files,
    gpu_host,
    k3s,
    k3s_unit,
)
from tests.agent.test_fuzz import damaged

ETC = "data/agent/etc"
CONFIG = f"{ETC}/containerd/config.toml"
FILES = {
    CONFIG: f"version = 2\n[{TABLES[2]}]\nenable_cdi = true\n{with_nvidia(2)}SystemdCgroup = false",
    f"{ETC}/kubelet.conf.d/00.conf": "cgroupDriver: cgroupfs\n",
    "etc/rancher/k3s/config.yaml": "data-dir: /data\nkubelet-arg: [root-dir=/kubelet]\n",
    "etc/systemd/system/k3s.service": k3s_unit("--data-dir", "/data"),
    TOOLKIT_CONFIG: (
        '[nvidia-container-cli]\nroot = "/"\npath = "/usr/bin/nvidia-smi"\n'
        '[nvidia-container-runtime]\nmode = "legacy"\nruntimes = ["nvidia-smi"]\n'
        'modes.cdi.spec-dirs = ["/var/run/cdi"]\n'
    ),
    **cdi_spec(PLUGIN_SPEC, "k8s.device-plugin.nvidia.com/gpu"),
    **cdi_spec("etc/cdi/nvidia.yaml"),
}
PLUGINS_ENVIRONMENT = "proc/1002/environ"


@pytest.fixture
def host(rig):
    k3s(gpu_host(rig)).write(FILES | driver_files())
    return device_plugin(rig, DEVICE_LIST_STRATEGY="envvar,cdi-cri")


def status(rig):
    survey = survey_runtime(LocalHost(rig.root))
    config = check_config(survey)
    messages = [config.message, check_live(survey, config).message]
    json.dumps([messages, runtime_facts(survey, from_files=False)], ensure_ascii=False).encode()
    return config.status


@pytest.mark.parametrize("name", [*FILES, PLUGINS_ENVIRONMENT])
def test_damaged_file_gives_a_verdict_and_never_a_crash(host, name):
    assert status(host) is Status.PASS
    for data in damaged((host.root / name).read_bytes(), 40):
        assert status(host.write({name: data})) in (Status.PASS, Status.FAIL, Status.UNKNOWN)


@pytest.mark.parametrize("name", [*sorted(FILES.keys() - {CONFIG}), PLUGINS_ENVIRONMENT])
def test_file_that_is_empty_unfamiliar_or_missing_fails_nothing(host, name):
    for content in ("", "future:\n  - {format: 9}\n"):
        assert status(host.write({name: content})) is not Status.FAIL

    assert status(host.remove(name)) is not Status.FAIL
