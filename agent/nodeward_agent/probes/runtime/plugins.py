"""Finds the kubelet plugins that hand GPUs to pods: NVIDIA's device plugin and its DRA driver."""

from dataclasses import dataclass

from nodeward_agent.hosts.host import Host
from nodeward_agent.probes.system.daemons import DEVICE_PLUGIN, daemons_and_pods, environment_of
from nodeward_agent.probes.system.kubelet import DEFAULT_FOLDER

DRA_DRIVER = "gpu.nvidia.com"


@dataclass(frozen=True, slots=True)
class DevicePlugin:
    strategies: frozenset[str] = frozenset()  # how it asks for a GPU; empty if that is not known
    passes_devices: bool = False  # it has the kubelet add the device nodes


@dataclass(frozen=True, slots=True)
class KubeletPlugins:
    device_plugin: DevicePlugin | None = None
    dra_is_running: bool = False
    dra_has_run: bool = False  # its folder stays while it restarts, and after it is removed


def find_plugins(host: Host, kubelet_folder: str) -> KubeletPlugins:
    registered = host.names(f"{kubelet_folder}/plugins_registry")
    dra_folder = f"{kubelet_folder}/plugins/{DRA_DRIVER}"
    sockets = [name for name in registered if name.startswith(DRA_DRIVER)]
    sockets += [name for name in host.names(dra_folder) if name.endswith(".sock")]
    return KubeletPlugins(
        _find_device_plugin(host, kubelet_folder),
        dra_is_running=bool(sockets),
        dra_has_run=host.resolve(dra_folder) is not None,
    )


def _find_device_plugin(host: Host, kubelet_folder: str) -> DevicePlugin | None:
    for process in daemons_and_pods(host, DEVICE_PLUGIN):
        environment = environment_of(host, process)
        stated = process.flag("device-list-strategy") or environment.get("DEVICE_LIST_STRATEGY", "")
        has_config = process.flag("config-file") or environment.get("CONFIG_FILE")
        if environment and not stated and not has_config:
            stated = "envvar"  # its default
        return DevicePlugin(
            frozenset(each.strip() for each in stated.split(",") if each),
            passes_devices=environment.get("PASS_DEVICE_SPECS", "").lower() in ("true", "1")
            or bool({"--pass-device-specs", "--pass-device-specs=true"} & set(process.arguments)),
        )
    # The kubelet keeps these sockets under its default folder, even when it is given another.
    for folder in dict.fromkeys((DEFAULT_FOLDER, kubelet_folder)):
        names = host.names(f"{folder}/device-plugins")
        if any(name.startswith("nvidia-") and name.endswith(".sock") for name in names):
            return DevicePlugin()
    return None
