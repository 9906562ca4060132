"""`nodeward probe --ssh`, against a real sshd on loopback."""

import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import paramiko
import pytest
import yaml

from nodeward_cli.sandbox.hosts.machine import DRIVER_VERSION
from nodeward_cli.sandbox.hosts.tree import Link
from nodeward_cli.sandbox.processes import Process
from tests.agent.containerd import contained, real_containerd
from tests.agent.rig import CONFIG, FIRST, LIBRARIES, SECOND, Rig, with_nvidia, xid
from tests.agent.runtime_hosts import (
    PLUGIN_SPEC,
    TOOLKIT_CONFIG,
    cdi_spec,
    device_plugin,
    dra_driver,
    k3s,
)
from tests.agent.smi import install_smi
from tests.agent.sshd import make_key, running_sshd
from tests.support.builders import gpu_pool
from tests.support.in_process import on_a_terminal
from tests.support.lab import wait

BOTH = [FIRST, SECOND]


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def ssh(sshd, rig, home, probe_command):
    rig.build(0)
    sshd.write_home(home)
    return lambda *arguments: probe_command("--ssh", *arguments)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def verdicts(data):
    return {check["name"]: f"{check['status']} {check['reason']}" for check in data["checks"]}


def assert_same_as_local(ssh, probe_command, rig, config=""):
    rig.write({"agent.yaml": f"gpu: {{compute: false, timeout: 1m}}\n{config}"})
    flags = ("--config", rig.root / "agent.yaml", "-o", "json")
    here, there = probe_command(*flags).data, ssh("a", *flags).data
    assert (there["facts"], there["gpus"]) == (here["facts"], here["gpus"])
    assert verdicts(there) == verdicts(here)
    return there


def test_local_and_ssh_probes_of_one_host_agree_and_nothing_is_left_on_it(ssh, probe_command, rig):
    install_smi(rig.build(2), BOTH).write({CONFIG: contained(rig, with_nvidia(2))})
    probes = """probes:
      - {name: odd, command: [echo, "it's $(a) `b` *"], timeout: 1m}
      - {name: no, command: [sh, -c, exit 3], timeout: 1m}
      - {name: flood, command: [yes], timeout: 1m}
    """
    with real_containerd(rig):
        before = set(rig.root.rglob("*"))

        there = assert_same_as_local(ssh, probe_command, rig, probes)

        assert set(rig.root.rglob("*")) - before == {rig.root / "agent.yaml"}
    assert verdicts(there)["runtime.live"] == "Pass DaemonAgrees"
    assert there["facts"]["gpu.computeCapability"] == "8.0"
    assert there["facts"]["custom.odd"] == "it's $(a) `b` *"


def lose_a_gpu(rig):
    said = f"Unable to determine the device handle for GPU1: {SECOND.upper()}: GPU is lost"
    install_smi(rig.build(2).nvml(1, error=15), BOTH, instead=f"echo {said}; exit 255")


def mismatch(rig):
    said = "Failed to initialize NVML: Driver/library version mismatch"
    install_smi(rig.build(library="580.65.06"), [FIRST], instead=f"echo {said}; exit 18")


def driver_container(rig):
    rig.build().move_driver(f"run/nvidia/driver/{LIBRARIES}")
    install_smi(rig, [FIRST], place="run/nvidia/driver/usr/bin")


def odd_files(rig):
    names = ("a b", "it's", "$(x)", "new\nline", "*", "-n")
    rig.write({CONFIG: 'version = 3\nimports = ["d/*"]\n', "etc/containerd/d": Link("/opt/d")})
    rig.write({f"opt/d/{name}": with_nvidia(3) for name in names})


def moved_k3s(rig):
    k3s(rig, programs="/data").write({"data/agent/etc/containerd/config.toml": "version = 2\n"})


def unused_spec(rig):
    device_plugin(rig).write({CONFIG: "version = 3\n", **cdi_spec("run/cdi/nvidia.yaml")})


def stale_spec(rig):
    rig.write(cdi_spec(PLUGIN_SPEC, "k8s.device-plugin.nvidia.com/gpu"))


def no_cgroups(rig):
    rig.write({TOOLKIT_CONFIG: "[nvidia-container-cli]\nno-cgroups = true\n"})


def systemd_kubelet(rig):
    rig.write({"sys/fs/cgroup/kubepods.slice/cgroup.procs": ""})


def fifo(rig):
    os.mkfifo(rig.remove(CONFIG).root / CONFIG)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda rig: None, "Fail DriverNotInstalled"),
        (lose_a_gpu, "Fail GpuLost"),
        (mismatch, "Fail DriverMismatch"),
        (driver_container, "Pass DriverReady"),
        (lambda rig: install_smi(rig.build().log(xid(79)), [FIRST]), "Fail FatalXid"),
        (lambda rig: rig.build(library="", bound_to="").daemon(nvidia=""), "Fail RestartNeeded"),
        (odd_files, "Pass NvidiaHandler"),
        (moved_k3s, "Fail NoNvidiaRuntime"),
        (unused_spec, "Fail CdiNotRequested"),
        (stale_spec, "Fail CdiSpecStale"),
        (no_cgroups, "Fail ToolkitMisconfigured"),
        (systemd_kubelet, "Fail CgroupDriverMismatch"),
        (lambda rig: dra_driver(rig).write({CONFIG: "version = 3\n"}), "Pass DraDriver"),
        (fifo, "Fail ConfigInvalid"),
        (lambda rig: rig.write({CONFIG: Link("/etc/passwd")}), "Unknown ConfigUnreadable"),
    ],
)
def test_troubled_host_gets_the_same_verdicts_over_ssh(ssh, probe_command, rig, make, expected):
    make(rig.build(library="", bound_to=""))

    assert expected in verdicts(assert_same_as_local(ssh, probe_command, rig)).values()


def test_hung_nvidia_smi_costs_only_the_drivers_facts(ssh, rig):
    install_smi(rig.build(), [FIRST], instead="exec sleep 600")
    rig.write({"agent.yaml": "gpu: {timeout: 1s}"})

    data = ssh("a", "--config", rig.root / "agent.yaml", "-o", "json").data

    assert (verdicts(data)["gpu.driver"], data["facts"]["gpu.count"]) == ("Fail DriverHung", 1)


def test_dead_host_costs_only_its_own_row_and_the_pool_judges_the_rest(ssh, rig, closed_port):
    hosts = f"\ufeff# rack 1\r\nb\r\n\r\ndead:{closed_port}  # off\r\n{getpass.getuser()}@c\r\n"
    install_smi(rig.build(), [FIRST]).daemon()
    rig.write({"hosts": hosts, "pool.yaml": yaml.safe_dump(gpu_pool())})

    ran = ssh("a", "--hosts-file", rig.root / "hosts", "--pool", rig.root / "pool.yaml")

    rows = [line.split() for line in ran.out.splitlines()[1:5]]
    assert [(row[1], row[-2], row[-1]) for row in rows] == [
        ("Pass", DRIVER_VERSION, "Ready"),
        ("Pass", DRIVER_VERSION, "Ready"),
        ("Unreachable", "-", "-"),
        ("Pass", DRIVER_VERSION, "Ready"),
    ]
    assert f"cannot reach 127.0.0.1 on port {closed_port} (Connection refused)" in ran.out
    assert (ran.status, ran.err) == (1, "")


def test_hosts_are_probed_at_the_same_time(ssh, rig):
    meet = 'cd "$NODEWARD_HOST_ROOT"; echo >> met; until [ $(wc -l < met) = 3 ]; do sleep 0.1; done'
    probe = {"name": "meet", "command": ["sh", "-c", meet], "timeout": "1m"}
    rig.write({"agent.yaml": yaml.safe_dump({"probes": [probe]})})

    data = ssh("a", "b", "c", "--config", rig.root / "agent.yaml", "-o", "json").data

    assert [verdicts(host)["custom.meet"] for host in data] == ["Pass CommandSucceeded"] * 3


def test_terminal_shows_a_progress_bar(ssh, rig, home):
    flags = (f"--host-root={rig.root}", f"--ssh-config={home}/.ssh/config")

    assert "Probing" in on_a_terminal("probe", "--ssh", "a", "b", *flags)


def test_server_that_never_speaks_is_given_up(ssh, sshd, home):
    sshd.write_home(home, "ConnectTimeout 1")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        ran = ssh(f"a:{mute.getsockname()[1]}")

    assert "cannot reach" in ran.error


def test_unknown_host_key_is_refused_until_told_otherwise_and_then_recorded(ssh, sshd, home):
    sshd.write_home(home, known_hosts="# no newline at the end")
    logins = sshd.log.read_text().count("Accepted publickey")

    ran = ssh("a")

    assert ran.status == 2
    assert "is unknown; log in once with ssh, or pass --accept-new-host-keys" in ran.err
    assert sshd.log.read_text().count("Accepted publickey") == logins
    assert ssh("a", "--accept-new-host-keys").status == 0
    assert ssh("a").status == 0


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("{hashed} {key}", ""),
        ("@cert-authority *.example {wrong}\nother,[127.0.0.?]:* {key}", ""),
        ("{name} {second_key}", ""),
        ("*,![127.0.0.1]:* {key}", "is unknown"),
        ("{name} {wrong}", "is not the one in"),
        ("{name} {key}\n@revoked * {key}", "is revoked"),
    ],
)
def test_known_hosts_is_read_as_ssh_reads_it(ssh, sshd, home, tmp_path, lines, words):
    keys = {"key": sshd.host_key, "second_key": sshd.other_host_key}
    hashed = paramiko.HostKeys.hash_host(sshd.name)
    known = lines.format(name=sshd.name, hashed=hashed, wrong=make_key(tmp_path / "k"), **keys)
    sshd.write_home(home, known_hosts=known)

    ran = ssh("a", *([] if words in ("", "is unknown") else ["--accept-new-host-keys"]))

    assert ran.status == (2 if words else 0)
    assert words in ran.err


def test_key_comes_from_the_ssh_agent(ssh, sshd, home, monkeypatch):
    (home / ".ssh/id_ed25519").unlink()
    assert "there is no key to try" in ssh("a").err
    with tempfile.TemporaryDirectory() as short:
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{short}/agent")
        agent = Process(["ssh-agent", "-D", "-a", f"{short}/agent"], Path(short, "log"))
        try:
            wait(lambda: not subprocess.run(["ssh-add", "-q", sshd.user_key]).returncode)

            assert ssh("a").status == 0
        finally:
            agent.stop()


def test_key_with_a_passphrase_asks_for_ssh_add(ssh, sshd, home):
    make_key(home / "locked", passphrase="made-up-words")
    sshd.write_home(home, "IdentityFile ~/locked")

    assert f'run "ssh-add {home}/locked"' in ssh("a").err


def test_jump_hosts_are_chained_and_shared(ssh, sshd, home):
    sshd.write_home(home, "Host inner-*\n  ProxyJump first,second")
    before = sshd.log.read_text().count("Accepted publickey")

    assert ssh("inner-1", "inner-2", "inner-3").status == 0

    assert sshd.log.read_text().count("Accepted publickey") - before == 2 + 3


def test_fedoras_config_and_a_known_hosts_file_for_each_host_work(ssh, sshd, home):
    sshd.write_home(home, f"UserKnownHostsFile {home}/keys/%h\nConnectTimeout 2m\nMatch final all")

    assert ssh("a", "--accept-new-host-keys").status == 0
    assert (home / "keys/127.0.0.1").read_text().startswith(sshd.name)


def test_jump_hosts_key_is_verified_too(ssh, sshd, home):
    sshd.write_home(home, "Host inner\n  ProxyJump outer\nHost outer\n  HostKeyAlias outer")

    assert "its jump host failed: the host key of outer" in ssh("inner").err


def test_proxy_command_carries_the_connection(ssh, sshd, home, closed_port):
    proxy = (
        f"ssh -F {home}/.ssh/config -i {sshd.user_key} -oUserKnownHostsFile={home}/.ssh/known_hosts"
    )
    config = f"Host inner\nPort {closed_port}\nHostKeyAlias {sshd.name}\n"
    sshd.write_home(home, f"{config}ProxyCommand {proxy} -W %h:{sshd.port} outer")

    assert ssh("inner").status == 0


def test_sudo_runs_the_whole_probe_and_its_refusal_is_explained(ssh, sshd, rig):
    server = Rig(sshd.folder)
    rig.write({"agent.yaml": "probes: [{name: by, command: [printenv, SUDO_FLAG], timeout: 1m}]"})
    server.program("bin/sudo", 'export SUDO_FLAG="$1"; shift; exec "$@"')

    ran = ssh("a", "--sudo", "--config", rig.root / "agent.yaml", "-o", "json")

    assert ran.data["facts"]["custom.by"] == "-n"
    server.program("bin/sudo", "echo 'sudo: a password is required' >&2; exit 1")
    assert "a password is required); this needs sudo with no password" in ssh("a", "--sudo").err
