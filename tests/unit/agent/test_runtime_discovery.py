"""Which config and socket belong to the runtime that the kubelet uses."""

import pytest

from nodeward_agent.hosts.local import LocalHost
from nodeward_agent.probes.runtime.survey import survey_runtime
from nodeward_agent.probes.system.kubelet import kubelet_folder
from nodeward_cli.sandbox.hosts.layout import HANDLER_BINARY
from tests.agent.rig import CONFIG, SOCKET, handler, verdict, with_nvidia
from tests.agent.runtime_hosts import gpu_host, k3s, k3s_unit, serve_containerd, start

GOOD = f"version = 2\n{with_nvidia(2)}"
DOCKERS = 'disabled_plugins = ["cri"]\n'
K3S = "var/lib/rancher/k3s/agent/etc/containerd/config.toml"
K3S_SOCKET = "run/k3s/containerd/containerd.sock"
MICROK8S_SOCKET = "var/snap/microk8s/common/run/containerd.sock"


def assert_uses(rig, config, socket):
    report = rig.probe()
    assert verdict(report, "runtime.config") == "Pass NvidiaHandler"
    assert verdict(report, "runtime.live") == "Pass DaemonAgrees"
    assert f"at /{socket} runs with the GPU settings of /{config}" in (
        report.check("runtime.live").message
    )


@pytest.mark.parametrize(
    ("config", "socket"),
    [
        (K3S, K3S_SOCKET),
        ("var/lib/rancher/rke2/agent/etc/containerd/config.toml", K3S_SOCKET),
        ("var/snap/microk8s/current/args/containerd.toml", MICROK8S_SOCKET),
        ("etc/k0s/containerd.toml", "run/k0s/containerd.sock"),
        ("etc/cri/containerd.toml", SOCKET),
    ],
    ids=["k3s", "rke2", "microk8s", "k0s", "talos"],
)
def test_distributions_own_config_beats_the_one_that_docker_left(rig, config, socket):
    gpu_host(rig).write({CONFIG: DOCKERS, config: GOOD}).process("containerd").daemon(socket=socket)

    assert_uses(rig, config, socket)


@pytest.mark.parametrize(
    "flags",
    [
        ("--config", "/opt/c.toml", "--address", "/run/c.sock"),
        ("--config=/opt/c.toml", "--address=/var/run/c.sock"),
        ("-c", "/opt/c.toml", "-a", "/run/c.sock"),
    ],
)
def test_daemons_command_line_comes_first(rig, flags):
    gpu_host(rig).write({CONFIG: DOCKERS, K3S: DOCKERS, "opt/c.toml": GOOD})
    rig.process("containerd", *flags).daemon(socket="run/c.sock")

    assert_uses(rig, "opt/c.toml", "run/c.sock")


@pytest.mark.parametrize(
    "table", ["version = 2\n[grpc]", 'version = 4\n[plugins."io.containerd.server.v1.grpc"]']
)
def test_socket_is_taken_from_the_config(rig, table):
    tables = with_nvidia(2 if "2" in table else 3)
    gpu_host(rig).write({CONFIG: f'{table}\naddress = "/run/c.sock"\n{tables}'})

    assert_uses(rig.daemon("2.3.4", socket="run/c.sock"), CONFIG, "run/c.sock")


@pytest.mark.parametrize("flag", [f"--container-runtime-endpoint=unix:///{SOCKET}", "--config=/k"])
def test_kubelets_endpoint_beats_what_an_old_k3s_left(rig, flag):
    gpu_host(rig).write({K3S: DOCKERS, "k": f'containerRuntimeEndpoint: "unix:///{SOCKET}"\r\n'})

    assert_uses(rig.process("kubelet", flag).daemon(), CONFIG, SOCKET)


def test_containerd_of_docker_of_talos_itself_or_of_a_pod_is_not_the_kubelets(rig):
    gpu_host(rig).daemon()
    rig.process("containerd", "--config", "/var/run/docker/containerd/containerd.toml")
    rig.process("containerd", "--address", "/system/run/containerd/containerd.sock", "-c", "/s")
    rig.process("containerd", "--config", "/build.toml", cgroup="/kubepods.slice/pod1/abc")

    assert_uses(rig, CONFIG, SOCKET)


def test_talos_and_k0s_drop_ins_are_followed(rig):
    root = 'version = 3\nimports = ["/etc/cri/conf.d/cri.toml"]\n'
    gpu_host(rig).write({"etc/cri/containerd.toml": root, "etc/cri/conf.d/cri.toml": handler(3)})
    assert_uses(rig.daemon(), "etc/cri/containerd.toml", SOCKET)

    root = 'version = 3\nimports = ["/etc/k0s/containerd.d/*.toml"]\n'
    rig.write({"etc/k0s/containerd.toml": root, "etc/k0s/containerd.d/nvidia.toml": handler(3)})
    socket = "run/k0s/containerd.sock"
    assert_uses(rig.daemon(socket=socket), "etc/k0s/containerd.toml", socket)


def test_microk8s_handler_with_no_binary_fails(rig):
    name = "nvidia-container-runtime"
    config = "var/snap/microk8s/7394/args/containerd.toml"
    gpu_host(rig).remove(HANDLER_BINARY[1:]).write(
        {config: f"version = 3\n{handler(3, name, name)}"}
    )
    rig.process("containerd", "--config", f"/{config}")
    assert rig.verdict("runtime.config") == "Fail HandlerBinaryMissing"

    rig.write({f"snap/microk8s/current/usr/bin/{name}": ""})

    assert rig.verdict("runtime.config") == "Pass NvidiaHandler"


def test_eks_with_nvidia_as_the_only_and_default_runtime_passes(rig):
    default = "[plugins.'io.containerd.grpc.v1.cri'.containerd]\ndefault_runtime_name = 'nvidia'\n"
    gpu_host(rig).write({CONFIG: f"version = 2\n{default}{handler(2)}"})

    assert_uses(rig.daemon("1.7.27"), CONFIG, SOCKET)


def test_host_with_no_runtime_is_unknown(rig):
    report = gpu_host(rig).remove("etc/containerd").probe()

    assert verdict(report, "runtime.config") == "Unknown RuntimeNotFound"
    assert "runtime.name" not in report.facts


def test_kubelet_on_docker_is_not_judged_by_containerds_config(rig):
    gpu_host(rig).write({CONFIG: DOCKERS})
    rig.process("kubelet", "--container-runtime-endpoint=unix:///var/run/cri-dockerd.sock")

    assert rig.verdict("runtime.config") == "Unknown RuntimeNotFound"


def test_daemon_that_starts_later_is_noticed(rig):
    prober = gpu_host(rig).write({"opt/c.toml": DOCKERS}).prober()
    assert verdict(prober.probe(), "runtime.config") == "Pass NvidiaHandler"

    rig.process("containerd", "--config", "/opt/c.toml")

    assert verdict(prober.probe(), "runtime.config") == "Fail CriDisabled"


MOVED = "data/k8s/agent/etc/containerd/config.toml"
K3S_CONFIG = "etc/rancher/k3s/config.yaml"
K3S_UNIT = "etc/systemd/system/k3s.service"
NOT_FOUND = "Unknown RuntimeNotFound"


def moved_k3s(rig):
    """Docker's file and the one that k3s left in its old folder both lack the handler."""
    gpu_host(rig).write({CONFIG: DOCKERS, K3S: "version = 2\n", MOVED: GOOD})
    return start(rig, "containerd", cgroup="/system.slice/containerd.service")


@pytest.mark.parametrize(
    "tell",
    [
        lambda rig: k3s(rig, programs="/data/k8s"),
        lambda rig: k3s(rig, environment={"PATH": "/data/k8s/data/0f3a9c77/bin:/usr/bin"}),
        lambda rig: k3s(rig).write({K3S_CONFIG: '\ufeffdata-dir: "/data/k8s/" # big\r\n'}),
        lambda rig: k3s(rig).write(
            {K3S_CONFIG: "data-dir: /old\n", f"{K3S_CONFIG}.d/9.yaml": "data-dir: /data/k8s\n"}
        ),
        lambda rig: k3s(rig).write(
            {K3S_CONFIG: "data-dir: /old\n", K3S_UNIT: k3s_unit("--data-dir", "/data/k8s")}
        ),
        lambda rig: k3s(rig).write({K3S_UNIT: k3s_unit("-d", "/data/k8s")}),
        lambda rig: start(rig, "rke2", title="/usr/local/bin/rke2 agent").write(
            {"etc/rancher/rke2/config.yaml": "data-dir: /data/k8s\n"}
        ),
        lambda rig: start(rig, "containerd", "-c", f"/{MOVED}"),
        lambda rig: rig.write({K3S_UNIT: k3s_unit("--data-dir=/data/k8s")}),
    ],
    ids=[
        "program",
        "path",
        "config",
        "drop-in",
        "unit",
        "short-flag",
        "rke2",
        "rke2-flag",
        "stopped",
    ],
)
def test_moved_data_folder_is_found_also_while_the_daemon_is_silent(rig, tell):
    report = tell(moved_k3s(rig)).probe()

    assert verdict(report, "runtime.config") == "Pass NvidiaHandler"
    assert f"/{MOVED}" in report.check("runtime.config").message
    assert f"/{K3S_SOCKET}" in report.check("runtime.live").message


@pytest.mark.parametrize("run", [k3s, lambda rig: rig], ids=["processes", "only-the-socket"])
def test_daemon_itself_tells_where_its_folder_was_moved_to(rig, run):
    serve_containerd(run(moved_k3s(rig)), K3S_SOCKET, data_folder="/data/k8s/agent/containerd")

    assert_uses(rig, MOVED, K3S_SOCKET)
    assert survey_runtime(LocalHost(rig.root)).data_folder == "/data/k8s/agent/containerd"


def test_fault_in_the_moved_config_fails_whatever_the_stock_one_says(rig):
    k3s(gpu_host(rig), programs="/data/k8s").write({MOVED: "version = 2\n"})

    assert rig.verdict("runtime.config") == "Fail NoNvidiaRuntime"


@pytest.mark.parametrize("stock", [DOCKERS, GOOD])
@pytest.mark.parametrize(
    "run",
    [
        k3s,
        lambda rig: start(rig, "kubelet", "--container-runtime-endpoint=unix:///run/own/c.sock"),
        lambda rig: start(rig, "containerd", "--config", "/deleted.toml"),
        lambda rig: serve_containerd(start(rig, "containerd"), data_folder="/own/root"),
        lambda rig: k3s(rig).write({K3S: GOOD, K3S_UNIT: k3s_unit("--docker")}),
    ],
    ids=["k3s", "other-socket", "deleted", "other-root", "k3s-on-docker"],
)
def test_file_that_the_daemon_does_not_use_gives_no_verdict(rig, run, stock):
    report = run(gpu_host(rig).write({CONFIG: stock})).probe()

    assert verdict(report, "runtime.config") == NOT_FOUND
    assert verdict(report, "runtime.live").startswith("Unknown")


def test_k3s_on_the_hosts_own_containerd_is_judged_by_the_stock_file(rig):
    start(gpu_host(rig), "k3s-agent", title="/usr/local/bin/k3s agent").daemon()
    rig.write({K3S: DOCKERS, K3S_CONFIG: f"container-runtime-endpoint: /{SOCKET}\n"})

    assert_uses(rig, CONFIG, SOCKET)


def test_kubelets_drop_in_beats_its_config_file(rig):
    endpoint = "containerRuntimeEndpoint: unix:///{}\n".format
    gpu_host(rig).write({K3S: DOCKERS, "k": endpoint(K3S_SOCKET), "d/9.conf": endpoint(SOCKET)})

    assert_uses(start(rig, "kubelet", "--config=/k", "--config-dir=/d").daemon(), CONFIG, SOCKET)


def test_relative_config_starts_in_the_daemons_working_folder(rig):
    gpu_host(rig).write({CONFIG: DOCKERS, "opt/c.toml": GOOD})

    assert_uses(start(rig, "containerd", "-c", "c.toml", cwd="/opt").daemon(), "opt/c.toml", SOCKET)


POD_TOKEN = (
    "90 25 0:52 / /fast/kubelet/pods/0b9a3c1e-6f0d-4a52-9d43-7a1f5c2e8b11/volumes/"
    "kubernetes.io~projected/kube-api-access-x rw,relatime shared:50 - tmpfs tmpfs rw\n"
)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({K3S_CONFIG: 'kubelet-arg:\n  - "root-dir=/fast/kubelet"\n'}, "/fast/kubelet"),
        ({K3S_CONFIG: "kubelet-arg: [max-pods=9, root-dir=/fast/kubelet]\n"}, "/fast/kubelet"),
        ({K3S_UNIT: k3s_unit("--kubelet-arg=--root-dir=/fast/kubelet")}, "/fast/kubelet"),
        ({"proc/1/mountinfo": POD_TOKEN}, "/fast/kubelet"),
        ({K3S_CONFIG: "data-dir: /fast\n# kubelet-arg: root-dir=/old\n"}, "/var/lib/kubelet"),
    ],
)
def test_folder_of_the_kubelet_inside_k3s_is_found(rig, files, expected):
    assert kubelet_folder(LocalHost(k3s(rig).write(files).root)) == expected


def test_folder_that_another_distribution_left_is_not_the_running_kubelets(rig):
    start(rig, "kubelet").write({"var/lib/k0s/kubelet/pods": ""})

    assert kubelet_folder(LocalHost(rig.root)) == "/var/lib/kubelet"


def test_kubelets_folder_stays_the_same_while_it_restarts(rig):
    rig.write({"proc/1/mountinfo": POD_TOKEN})

    assert kubelet_folder(LocalHost(rig.root)) == "/fast/kubelet"


def test_files_that_an_old_k3s_left_do_not_hide_the_running_kubelets_runtime(rig):
    start(gpu_host(rig), "kubelet").write({K3S_CONFIG: "data-dir: /data/k8s\n"})

    assert_uses(rig.daemon(), CONFIG, SOCKET)
