"""A large cluster's worth of Nodes and reports, at the sizes that real ones have."""

import asyncio
import hashlib

from nodeward_cli.sandbox import kubelets
from nodeward_cli.sandbox.fleet import GPU_MACHINE
from nodeward_cli.sandbox.hosts import Machine
from tests.support import builders
from tests.support.lab import file_report

RACKS = 12
_FEATURES = [f"feature_{number}" for number in range(150)]


def node_name(index):
    return f"node-{index:05}"


def has_gpus(index):
    return index % 2 == 0


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def conditions(heartbeat="2026-01-01T00:00:00Z"):
    kinds = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False"}
    return [
        {
            "type": kind,
            "status": status,
            "reason": f"Kubelet{kind}{status}",
            "message": f"the kubelet reports that {kind} is {status}",
            "lastHeartbeatTime": heartbeat,
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }
        for kind, status in {**kinds, "Ready": "True"}.items()
    ]


def realistic_node(index):
    """About 10 KB as the API server returns it. Every second one has GPUs."""
    name = node_name(index)
    labels = {
        "topology.kubernetes.io/region": "region-1",
        "topology.kubernetes.io/zone": f"zone-{index % 3}",
        "node.kubernetes.io/instance-type": "gpu.8xlarge" if has_gpus(index) else "cpu.2xlarge",
        "example.com/rack": f"r{index % RACKS}",
        **{f"feature.example.com/item-{number}": "true" for number in range(16)},
    }
    machine = GPU_MACHINE if has_gpus(index) else Machine()
    body = kubelets.node_body(name, machine, builders.BOOT, labels, ())
    body["metadata"]["annotations"] = {
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
        "csi.volume.kubernetes.io/nodeid": f'{{"disk.example.com":"{_digest(index)[:20]}"}}',
    }
    body["spec"]["providerID"] = f"example:///zone-{index % 3}/{_digest(index)[:20]}"
    body["status"]["conditions"] = conditions()
    body["status"]["addresses"] = [{"type": "Hostname", "address": name}]
    body["status"]["nodeInfo"] |= {"machineID": _digest(index)[:32], "kubeletVersion": "v1.34.3"}
    body["status"]["images"] = [
        {
            "names": [f"example.com/team/app-{n}@sha256:{_digest(n)}", f"example.com/app-{n}:v1"],
            "sizeBytes": 10**8 + n,
        }
        for n in range(34)
    ]
    return body


def realistic_report(index, **more):
    facts = {
        "cpu.vendor": "intel",
        "cpu.model": "Example Xeon 8480",
        "cpu.count": 64,
        "cpu.features": _FEATURES,
        "memory.total": "512Gi" if has_gpus(index) else "32Gi",
        "numa.nodes": 2,
        "kernel.version": "6.8.0-45-generic",
        "os.id": "ubuntu",
        "system.vendor": "Example",
        "system.product": "Server 9000",
        "system.virtual": False,
        "disk.type": "hdd" if index % 10 == 1 else "ssd",
        "disk.transport": "nvme",
        "disk.size": "1Ti",
        "runtime.name": "containerd",
        "runtime.version": "2.1.4",
        "runtime.handlers": ["nvidia", "runc"],
        "runtime.default": "runc",
    }
    status = builders.report(gpus=4 if has_gpus(index) else 0, facts=facts, **more)
    for gpu in status["gpus"]:
        uuid = f"GPU-{_digest(index, gpu['address'])[:36]}"
        gpu |= {"driver": "nvidia", "uuid": uuid, "product": "Tesla T4", "memory": "15Gi"}
    return status


async def eight_at_a_time(job, items):
    remaining = iter(items)

    async def worker():
        for item in remaining:
            await job(item)

    await asyncio.gather(*(worker() for _ in range(8)))


def fill(lab, count, start=0):
    """Adds the nodes from `start` up to `count`, each with a passing report."""

    async def add(index):
        node = await kubelets.register(lab.sandbox.admin, realistic_node(index))
        uid = node["metadata"]["uid"]
        await file_report(lab.sandbox.admin, node_name(index), uid, realistic_report(index))

    lab.run(eight_at_a_time(add, range(start, count)))
