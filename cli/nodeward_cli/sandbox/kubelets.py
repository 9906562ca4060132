"""What kubelets would tell the API server: Nodes register, pods run, and deleted pods go.

No container is started.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from nodeward_api.cluster import ApiError, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH, PODS_PATH
from nodeward_api.units import format_time
from nodeward_cli.sandbox.hosts import Machine, boot_id

# A deleted pod with this annotation stays until the annotation is removed, as a slow one would.
LINGER_ANNOTATION = "sandbox.nodeward.io/linger"
_NOT_READY = "node.kubernetes.io/not-ready"


def node_body(
    name: str, machine: Machine, boot: str, labels: Mapping[str, str], taints: Sequence[Json]
) -> Json:
    resources = {"cpu": str(machine.cpus), "memory": f"{machine.memory_gib}Gi", "pods": "110"}
    if machine.nvidia_gpus:
        resources["nvidia.com/gpu"] = str(machine.nvidia_gpus)
    if machine.amd_gpus:
        resources["amd.com/gpu"] = str(machine.amd_gpus * machine.partitions)
    standard = {"hostname": name, "os": "linux", "arch": machine.arch}
    return {
        "metadata": {
            "name": name,
            "labels": {**{f"kubernetes.io/{k}": v for k, v in standard.items()}, **labels},
        },
        "spec": {"taints": list(taints)},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "conditions": [{"type": "Ready", "status": "True", "reason": "SimulatedKubelet"}],
            "nodeInfo": {"bootID": boot, "architecture": machine.arch, "operatingSystem": "linux"},
        },
    }


async def register(cluster: Cluster, body: Json) -> Json:
    """Creates the Node, and lifts its not-ready taint, since the controller that would is off."""
    node = await cluster.create(NODES_PATH, body)
    path = f"{NODES_PATH}/{body['metadata']['name']}"
    while True:
        taints = [taint for taint in node["spec"].get("taints", ()) if taint["key"] != _NOT_READY]
        version = {"resourceVersion": node["metadata"]["resourceVersion"]}
        try:
            return await cluster.merge(path, {"metadata": version, "spec": {"taints": taints}})
        except ApiError as error:
            if error.status != 409:
                raise
            node = await cluster.get(path)


async def report_reboots(cluster: Cluster, name: str, host: Path) -> None:
    reported = boot_id(host)
    while True:
        await asyncio.sleep(0.2)
        with suppress(NodewardError, OSError):
            if (boot := boot_id(host)) != reported:
                patch = {"status": {"nodeInfo": {"bootID": boot}}}
                await cluster.merge(f"{NODES_PATH}/{name}/status", patch)
                reported = boot


async def run_pods(cluster: Cluster) -> None:
    bound = "spec.nodeName!="
    while True:
        with suppress(NodewardError):
            # On Kubernetes 1.32, a watch that names no version can fail until a pod changes.
            listed = await cluster.get(PODS_PATH, fieldSelector=bound)
            for pod in listed["items"]:
                await _advance(cluster, pod)
            since = listed["metadata"]["resourceVersion"]
            async for event in cluster.watch(PODS_PATH, fieldSelector=bound, resourceVersion=since):
                if event["type"] != "DELETED":
                    await _advance(cluster, event["object"])
        await asyncio.sleep(0.5)


async def _advance(cluster: Cluster, pod: Json) -> None:
    metadata = pod["metadata"]
    path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
    try:
        if metadata.get("deletionTimestamp"):
            if LINGER_ANNOTATION not in metadata.get("annotations", {}):
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
                await cluster.delete(path, options)
        elif pod["status"].get("phase") == "Pending":
            await cluster.merge(f"{path}/status", {"status": _running(pod)})
    except ApiError as error:
        if error.status not in (404, 409):
            raise


def _running(pod: Json) -> Json:
    now = format_time(time.time())
    containers = [
        {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": now}},
        }
        for container in pod["spec"]["containers"]
    ]
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": now}
        for kind in ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    ]
    return {"phase": "Running", "conditions": conditions, "containerStatuses": containers}
