"""A simulated device plugin, and the kubelet's PodResources socket that says whom it served."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from nodeward_agent.probes.gpu.holders import LIST, SOCKET
from nodeward_agent.probes.system.kubelet import DEFAULT_FOLDER
from nodeward_cli.sandbox.hosts.daemon import field, serve_grpc
from nodeward_cli.sandbox.hosts.folder import condition_of
from nodeward_cli.sandbox.hosts.gpus import partition_name
from nodeward_cli.sandbox.hosts.machine import Machine
from nodeward_cli.sandbox.hosts.stand_in import gpu_uuid, mig_uuid

POD_RESOURCES_SOCKET = f"{DEFAULT_FOLDER}/{SOCKET}".lstrip("/")


def device_ids(machine: Machine) -> dict[str, int]:
    """Returns the id of each device that the plugin offers, with the index of its GPU."""
    ids: dict[str, int] = {}
    for index, address in enumerate(machine.gpu_addresses):
        if machine.amd_gpus:
            names = [address, *(partition_name(index, n) for n in range(1, machine.partitions))]
        elif machine.mig_devices is not None:
            names = [mig_uuid(address, slot) for slot in range(machine.mig_devices)]
        else:
            names = [gpu_uuid(address)]
        if machine.time_slices > 1:
            names = [f"{name}::{n}" for name in names for n in range(machine.time_slices)]
        ids |= dict.fromkeys(names, index)
    return ids


def list_answer(pods: Mapping[str, Mapping[str, Sequence[str]]]) -> bytes:
    """Encodes List's answer from each pod's device ids by resource. A pod is namespace/name."""
    answer = b""
    for pod, resources in pods.items():
        namespace, _, name = pod.partition("/")
        container = field(1, "main")
        for resource, ids in resources.items():
            for device in ids:  # the kubelet gives each device an entry of its own
                container += field(2, field(1, resource) + field(2, device))
        answer += field(1, field(1, name) + field(2, namespace) + field(3, container))
    return answer


class DeviceAllocator:
    """Hands one host's devices to pods, the first free ones first."""

    def __init__(self, root: Path, machine: Machine) -> None:
        self.root = root
        self.resource = machine.gpu_resource
        self.held: dict[str, list[str]] = {}  # device ids, by namespace/name
        self._offered = device_ids(machine)

    def allocate(self, pod: str, count: int, gpu: int | None = None) -> None:
        """`gpu` is the index of the GPU to take from first."""
        if count and pod not in self.held:
            taken = {device for devices in self.held.values() for device in devices}
            free = [device for device in self._offered if device not in taken]
            free.sort(key=lambda device: self._offered[device] != gpu)
            self.held[pod] = free[:count]

    def release(self, pod: str) -> None:
        self.held.pop(pod, None)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with serve_grpc(self.root / POD_RESOURCES_SOCKET, self._answers):
            yield

    def _answers(self) -> dict[str, bytes] | None:
        if not condition_of(self.root).pod_resources_up:
            return None
        return {LIST: list_answer({pod: {self.resource: ids} for pod, ids in self.held.items()})}
