"""What runtimes, distributions and NVIDIA's plugins leave on a host, for tests with no driver."""

import json

import yaml

from nodeward_cli.sandbox.hosts.daemon import containerd_answers
from nodeward_cli.sandbox.hosts.layout import HANDLER_BINARY
from nodeward_cli.sandbox.hosts.tree import Link
from tests.agent.rig import CONFIG, FIRST, SOCKET, TABLES, with_nvidia

DRIVER = "550.90.07"
PLUGIN_SPEC = "run/cdi/k8s.device-plugin.nvidia.com-gpu.json"
TOOLKIT_CONFIG = "etc/nvidia-container-runtime/config.toml"


def gpu_host(rig):
    """One GPU, and a containerd config with the NVIDIA handler as its default."""
    default = f'[{TABLES[3]}.containerd]\ndefault_runtime_name = "nvidia"\n'
    files = {
        CONFIG: f"version = 3\n{default}{with_nvidia(3)}",
        HANDLER_BINARY[1:]: "",
        "var/run": Link("/run"),
    }
    return rig.plug(FIRST).write(files).reboot()


def start(
    rig, name, *arguments, title="", environment=None, cgroup="/system.slice/a.service", **links
):
    """Adds a process. A `title` overwrites its arguments in place, as setproctitle does."""
    folder = f"proc/{1000 + len(list(rig.root.glob('proc/[0-9]*')))}"
    words = [f"{title} ", *[""] * 40] if title else [name, *arguments]
    variables = (environment or {}).items()
    return rig.write(
        {
            f"{folder}/comm": f"{name[:15]}\n",
            f"{folder}/cmdline": "".join(f"{word}\0" for word in words),
            f"{folder}/environ": "".join(f"{key}={value}\0" for key, value in variables),
            f"{folder}/cgroup": f"0::{cgroup}\n",
            **{f"{folder}/{link}": Link(target) for link, target in links.items()},
        }
    )


def k3s(rig, *, programs="", environment=None):
    """Adds k3s and its containerd. `programs` is the data folder that /proc shows them in."""
    how = {"cgroup": "/system.slice/k3s.service", "environment": environment}
    if programs:
        how["exe"] = f"{programs}/data/0f3a9c77/bin/k3s"
        rig.write({how["exe"][1:]: ""})
    start(rig, "k3s-server", title="/usr/local/bin/k3s server", **how)
    return start(rig, "containerd", title="containerd", **how)


def k3s_unit(*arguments):
    """The unit that k3s's installer writes, with each argument quoted on a line of its own."""
    lines = "".join(f"\t'{argument}' \\\n" for argument in arguments)
    return f"[Service]\nExecStart=/usr/local/bin/k3s \\\n    server \\\n{lines}\n"


def serve_containerd(rig, socket=SOCKET, *, version="2.1.9", nvidia=True, cdi=True, **more):
    binaries = {"runc": "", "nvidia": HANDLER_BINARY} if nvidia else {"runc": ""}
    return rig.serve(containerd_answers(version, binaries, "runc", cdi=cdi, **more), socket)


def device_plugin(rig, **environment):
    rig.write({"var/lib/kubelet/device-plugins/nvidia-gpu.sock": ""})
    environment = {"NVIDIA_VISIBLE_DEVICES": "all", **environment}
    return start(rig, "nvidia-device-plugin", environment=environment, cgroup="/kubepods.slice/a")


def dra_driver(rig, folder="var/lib/kubelet"):
    return rig.write(
        {
            f"{folder}/plugins_registry/gpu.nvidia.com-reg.sock": "",
            f"{folder}/plugins/gpu.nvidia.com/dra.sock": "",
            f"{folder}/plugins/gpu.nvidia.com/checkpoint.json": "{}",
        }
    )


def driver_files(version=DRIVER):
    """The files that a CDI spec refers to, and the kernel module's version."""
    return {
        f"usr/lib64/libcuda.so.{version}": "",
        "usr/bin/nvidia-smi": "",
        "usr/bin/nvidia-cdi-hook": "",
        "sys/module/nvidia/version": f"{version}\n",
    }


def cdi_spec(path, kind="nvidia.com/gpu", version=DRIVER):
    """A spec in the shape that `nvidia-ctk cdi generate` writes, as YAML or JSON by its name."""
    mounted = (f"/usr/lib64/libcuda.so.{version}", "/usr/bin/nvidia-smi")
    spec = {
        "cdiVersion": "0.5.0",
        "kind": kind,
        "devices": [{"name": "0", "containerEdits": {"deviceNodes": [{"path": "/dev/nvidia0"}]}}],
        "containerEdits": {
            "hooks": [{"hookName": "createContainer", "path": "/usr/bin/nvidia-cdi-hook"}],
            "mounts": [{"hostPath": each, "containerPath": f"/in{each}"} for each in mounted],
        },
    }
    as_json = path.endswith(".json")
    return {path: json.dumps(spec, separators=(",", ":")) if as_json else yaml.safe_dump(spec)}
