"""Compares the model behind `why` with the real scheduler, on seeded random clusters."""

import asyncio
import json
import re
from collections import Counter
from contextlib import contextmanager

from nodeward_api.names import NODES_PATH, PODS_PATH
from nodeward_cli.cluster.namespaces import NAMESPACES_PATH, read_namespaces
from nodeward_cli.sandbox.binaries import control_plane_programs
from nodeward_cli.sandbox.processes import Process
from nodeward_cli.scheduling.explanation import Explainer
from nodeward_cli.scheduling.fleet import fleet_of
from nodeward_cli.scheduling.parse import node_from_json, pod_from_json
from tests.cluster.random_clusters import GATE_NAMESPACE, NAMESPACES, random_cluster
from tests.support import builders
from tests.support.lab import open_lab

PODS_IN_EACH = 3
EVERY_REASON = {
    "node(s) were unschedulable",
    "node(s) had untolerated taint(s)",
    "node(s) didn't match Pod's node affinity/selector",
    "node(s) didn't satisfy plugin(s) [NodeAffinity]",
    "pod affinity terms conflict",
    "node(s) didn't have free ports for the requested pod ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "Insufficient ephemeral-storage",
    "Insufficient nvidia.com/gpu",
    "node(s) didn't match pod topology spread constraints",
    "node(s) didn't match pod topology spread constraints (missing required label)",
    "node(s) didn't match pod affinity rules",
    "node(s) didn't match pod anti-affinity rules",
    "node(s) didn't satisfy existing pods anti-affinity rules",
}
NOW = {"gracePeriodSeconds": 0}


def pods_path(body):
    return f"{NAMESPACES_PATH}/{body['metadata'].get('namespace', 'default')}/pods"


def reported_counts(message):
    """From `0/5 nodes are available: 2 Insufficient cpu, 3 node(s) ... . preemption: ...`."""
    total, reasons = re.match(r"0/(\d+) nodes are available: (.*?)\.( |$)", message).group(1, 2)
    counts = Counter()
    for part in reasons.split(", "):
        count, reason = re.match(r"(\d+ )?(.*)", part).groups()
        # Some releases name the taint.
        counts[re.sub(r" \{.*\}", "(s)", reason)] += int(count or total)
    return int(total), counts


class Bench:
    """Fills the cluster, and asks the scheduler for its verdicts."""

    def __init__(self, cluster):
        self.cluster, self.pods, self.verdicts = cluster, [], {}

    async def listen(self):
        async for event in self.cluster.watch(PODS_PATH, seconds=3600):
            body = event["object"]
            verdict = self.verdicts.get(body["metadata"]["name"])
            refusals = [c for c in body["status"].get("conditions", ()) if c["status"] == "False"]
            final = "nodeName" in body["spec"] or (
                refusals and "gate" not in body["metadata"]["name"]
            )
            if verdict and final and not verdict.done():
                verdict.set_result(body)

    async def create(self, body):
        self.pods.append(await self.cluster.create(pods_path(body), body))
        return self.pods[-1]

    async def schedule(self, body):
        verdict = self.verdicts[body["metadata"]["name"]] = asyncio.Future()
        await self.cluster.create(pods_path(body), body)
        self.pods.append(await asyncio.wait_for(verdict, 90))
        return self.pods[-1]

    async def delete(self, body):
        self.pods.remove(body)
        await self.cluster.delete(f"{pods_path(body)}/{body['metadata']['name']}", NOW)

    async def fill(self, seed, bodies, residents):
        *first, last = bodies
        nodes = await asyncio.gather(*(self.cluster.create(NODES_PATH, body) for body in first))
        nodes.append(await self.cluster.create(NODES_PATH, last))
        await asyncio.gather(*map(self.create, residents))
        # Watches keep their order: once this is on the last node, the scheduler has seen it all.
        gate = builders.pod(
            f"gate{seed}",
            nodeSelector={"kubernetes.io/hostname": last["metadata"]["name"]},
            tolerations=[{"operator": "Exists"}],
        )
        gate["metadata"]["namespace"] = GATE_NAMESPACE
        await self.schedule(gate)
        return nodes

    async def empty(self):
        paths, self.pods = set(map(pods_path, self.pods)), []
        await asyncio.gather(*(self.cluster.delete(path, NOW) for path in paths))
        await self.cluster.delete(NODES_PATH)


async def compare(cluster, seeds):
    """Returns how often the scheduler gave each reason."""
    bench, seen, namespaces = Bench(cluster), Counter(), await read_namespaces(cluster)
    listening = asyncio.create_task(bench.listen())
    try:
        for seed in seeds:
            bodies, residents, newcomers = random_cluster(seed, PODS_IN_EACH)
            nodes = await bench.fill(seed, bodies, residents)
            for number, newcomer in enumerate(newcomers):
                fleet = fleet_of(
                    map(node_from_json, nodes), map(pod_from_json, bench.pods), namespaces
                )
                body = await bench.schedule(newcomer)
                chosen = body["spec"].get("nodeName")
                unplaced = {**body, "spec": {**body["spec"], "nodeName": ""}}
                said = Explainer(fleet).explain(pod_from_json(unplaced))
                case = f"seed {seed}, pod {number}: {json.dumps(body['spec'])}\n{said.obstacles}"
                if chosen:
                    assert chosen in [each.node for each in said.fitting], case
                    seen["fits"] += 1
                    continue
                total, counts = reported_counts(body["status"]["conditions"][0]["message"])
                assert (said.fitting, total, said.scheduler_counts) == ((), len(nodes), counts), (
                    case
                )
                seen.update(["does not fit", *counts])
                await bench.delete(body)
            await bench.empty()
    finally:
        listening.cancel()
    return seen


@contextmanager
def scheduler_lab(tmp_path):
    """Only the scheduler runs: controllers and kubelets would triple the requests."""
    with open_lab(tmp_path / "own", controllers=False) as lab:
        for name, labels in {**NAMESPACES, GATE_NAMESPACE: {}}.items():
            path, metadata = f"{NAMESPACES_PATH}/{name}", {"name": name, "labels": labels}
            lab.api.apply(path, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
            lab.api.create(f"{path}/serviceaccounts", {"metadata": {"name": "default"}})
        overhead = {"podFixed": {"cpu": "600m", "memory": "512Mi"}}
        heavy = {"metadata": {"name": "why-heavy"}, "handler": "runc", "overhead": overhead}
        lab.api.create("/apis/node.k8s.io/v1/runtimeclasses", heavy)
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(lab.kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
        }
        (tmp_path / "scheduler.json").write_text(json.dumps(config))
        program = lab.run(control_plane_programs()) / "kube-scheduler"
        command = [program, "--secure-port=0", f"--config={tmp_path / 'scheduler.json'}"]
        lab.cleanups.callback(Process(command, tmp_path / "scheduler.log").stop)
        yield lab


def compare_on(seeds, tmp_path):
    """Fails at the first disagreement. Returns the reasons that the scheduler gave."""
    with scheduler_lab(tmp_path) as lab:
        seen = lab.run(compare(lab.sandbox.admin, seeds))
    print(seen)
    assert min(seen["fits"], seen["does not fit"]) > len(seeds) * PODS_IN_EACH / 4
    return seen.keys() - {"fits", "does not fit"}
