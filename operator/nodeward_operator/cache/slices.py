"""The GPUs that DRA drivers offer in ResourceSlices."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from sys import intern

from nodeward_api.cluster import Json

SLICES_PATH = "/apis/resource.k8s.io/v1/resourceslices"  # from Kubernetes 1.34
GPU_DRIVERS = ("gpu.nvidia.com", "gpu.amd.com")

# The attributes that name a device's GPU. A MIG device or a partition names its parent.
_GPU_ATTRIBUTES = ("parentUUID", "uuid", "parentPciAddr", "pciAddr", "pciBusID")


@dataclass(frozen=True, slots=True)
class GpuSlice:
    node: str
    driver: str
    pool: str
    generation: int
    gpus: dict[str, str]  # by device: its GPU's UUID or PCI address, or nothing


def slice_from_json(body: Json) -> GpuSlice | None:
    """None for a slice of other devices, or of no single node."""
    spec = body["spec"]
    if spec["driver"] not in GPU_DRIVERS or not spec.get("nodeName"):
        return None
    gpus = {intern(device["name"]): _gpu_of(device) for device in spec.get("devices", ())}
    pool = spec["pool"]
    return GpuSlice(
        spec["nodeName"], intern(spec["driver"]), pool["name"], pool["generation"], gpus
    )


def _gpu_of(device: Json) -> str:
    values = {
        name.rpartition("/")[2]: value.get("string")
        for name, value in device.get("attributes", {}).items()
    }
    return next((value for name in _GPU_ATTRIBUTES if (value := values.get(name))), "")


class SliceIndex:
    """The slices of each node."""

    def __init__(self, slices: Iterable[GpuSlice] = ()) -> None:
        self._by_node: dict[str, list[GpuSlice]] = defaultdict(list)
        for each in slices:
            self.add(each)

    def add(self, gpu_slice: GpuSlice) -> None:
        self._by_node[gpu_slice.node].append(gpu_slice)

    def remove(self, gpu_slice: GpuSlice) -> None:
        self._by_node[gpu_slice.node].remove(gpu_slice)
        if not self._by_node[gpu_slice.node]:
            del self._by_node[gpu_slice.node]

    def count(self, node: str) -> int:
        """How many of the node's GPUs are offered, whole or in parts."""
        if node not in self._by_node:
            return 0
        return len({gpu or device for device, gpu in self.devices(node).items()})

    def devices(self, node: str) -> dict[tuple[str, str, str], str]:
        """The GPU of each device, by driver, pool and name. Only a pool's newest slices count."""
        slices = self._by_node.get(node, ())
        newest = {
            (each.driver, each.pool): each.generation
            for each in sorted(slices, key=lambda each: each.generation)
        }
        return {
            (each.driver, each.pool, device): gpu
            for each in slices
            if each.generation == newest[each.driver, each.pool]
            for device, gpu in each.gpus.items()
        }
