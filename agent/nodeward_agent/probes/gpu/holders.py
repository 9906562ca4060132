"""Asks the kubelet which pods hold which GPU, over its PodResources socket.

GPUs that pods get through DRA claims are left to the operator, which can read the claims.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random

from nodeward_agent.hosts.host import CallError, Host
from nodeward_agent.probes.gpu.amd.vendor import partition_owners
from nodeward_agent.probes.gpu.bus import AMD
from nodeward_agent.probes.gpu.history import GpuHistory
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_agent.probes.runtime.protobuf import fields, string
from nodeward_agent.probes.system.kubelet import kubelet_folder

LIST = "/v1.PodResourcesLister/List"
SOCKET = "pod-resources/kubelet.sock"  # in the kubelet's folder
RESOURCE_EXHAUSTED = 8  # the kubelet limits the calls of all its clients together

# Network plugins also have resources under nvidia.com, and ids that are PCI addresses.
_GPU_RESOURCE = re.compile(r".*gpu.*|nvidia\.com/mig-.*|amd\.com/[a-z]px_nps.*", re.I)
_GPU_ID = re.compile(r"GPU-|MIG-|amdgpu_xcp_")
_OLD_MIG_ID = re.compile(r"MIG-(GPU-[^/]+)/.*")  # before driver 470, it named its GPU

Holders = Mapping[str, tuple[str, ...]]  # the pods, as namespace/name, by each GPU's address


@dataclass(frozen=True, slots=True)
class Allocation:
    pod: str
    resource: str
    device: str  # the device plugin's id


def read_holders(host: Host, survey: GpuSurvey, history: GpuHistory) -> Holders | None:
    """Returns the holders of every GPU, or None if they are not known."""
    retrying = Retrying(
        retry=retry_if_exception(lambda error: getattr(error, "code", 0) == RESOURCE_EXHAUSTED),
        wait=wait_random(0.05, 0.2),
        stop=stop_after_attempt(4),
        reraise=True,
    )
    try:
        answer = retrying(host.call, f"{kubelet_folder(host)}/{SOCKET}", LIST, b"")
        allocations = list(parse_allocations(answer))
    except (CallError, ValueError):
        return None
    owners = dict(partition_owners(host)) if survey.bus.vendor == AMD else {}
    for gpu in survey.gpus:
        past = history.of(gpu)
        owners |= dict.fromkeys((gpu.address, past.uuid, *past.mig_uuids), gpu.address)
    owners.pop("", None)
    return join_holders(allocations, owners, [gpu.address for gpu in survey.gpus])


def parse_allocations(answer: bytes) -> Iterator[Allocation]:
    """Decodes a ListPodResourcesResponse, by api.proto's field numbers. Raises ValueError."""
    for pod in fields(answer, 1):
        name = f"{string(pod, 2)}/{string(pod, 1)}"
        for container in fields(pod, 3):
            for devices in fields(container, 2):
                for device in fields(devices, 2):
                    yield Allocation(name, string(devices, 1), device.decode(errors="replace"))


def join_holders(
    allocations: list[Allocation], owners: Mapping[str, str], addresses: list[str]
) -> Holders | None:
    """`owners` has the GPU's address for each id. One unknown id might be any GPU's."""
    holders: dict[str, set[str]] = {address: set() for address in addresses}
    for each in allocations:
        device = _OLD_MIG_ID.sub(r"\1", each.device.partition("::")[0])  # ::N is a time slice
        if (address := owners.get(device)) in holders:
            holders[address].add(each.pod)
        elif _GPU_RESOURCE.fullmatch(each.resource) or _GPU_ID.match(device):
            return None
    return {address: tuple(sorted(pods)) for address, pods in holders.items()}
