"""Objects of Dynamic Resource Allocation, as NVIDIA's driver writes them."""

DRA = "/apis/resource.k8s.io/v1"


def gpu_slice(node, devices, *, generation=1, first=0, driver="gpu.nvidia.com"):
    """Each device is given by its string attributes."""
    listed = [
        {
            "name": f"gpu-{number}",
            "attributes": {name: {"string": value} for name, value in attributes.items()},
        }
        for number, attributes in enumerate(devices, first)
    ]
    pool = {"name": node, "generation": generation, "resourceSliceCount": 1}
    return {
        "metadata": {"name": f"{node}-{first}"},
        "spec": {"driver": driver, "nodeName": node, "pool": pool, "devices": listed},
    }
