"""Names the controllers beside nodeward, and what to change for each."""

from collections import defaultdict
from collections.abc import Iterator

from nodeward_api.pool import Pool
from nodeward_api.wait import WaitReason
from nodeward_cli.commands.doctor.observations import DoctorProblem, Observations
from nodeward_operator.policy import CONTRACTS, Role, belongs_to, missing_setup

_NOTHING = "nothing to change"
_AUTO_UPGRADE = "nvidia.com/gpu-driver-upgrade-enabled"
_BY_GROUP = {
    "karpenter.sh": f"Karpenter: {_NOTHING}; repair.replace can ask it for new nodes",
    "cluster.x-k8s.io": f"Cluster API: {_NOTHING}; repair.replace can ask it for new nodes",
    "amd.com": "AMD GPU Operator: its DaemonSets and its driver must tolerate your pools' taints",
    "slinky.slurm.net": (
        "Slinky: closed nodes are also cordoned, so that Slurm drains them; annotate a NodeSet's "
        "pods nodeward.io/drain=Move, or an idle one counts as a job that never ends"
    ),
}
_BY_LABEL = {
    "cloud.google.com/gke-nodepool": f"GKE: {_NOTHING}; repair.replace can report a faulty host",
    "sagemaker.amazonaws.com/node-health-status": (
        f"HyperPod: {_NOTHING}; repair.replace can ask it for new nodes"
    ),
    "kubernetes.azure.com/cluster": f"AKS: {_NOTHING}",
}


def found(seen: Observations) -> Iterator[str]:
    """A line for each neighbour."""
    snapshot, groups = seen.snapshot, seen.snapshot.api_groups
    nodes, names = snapshot.nodes.values(), [each.name for each in seen.daemon_sets]
    if driven := [n for n in nodes if n.labels.get("nvidia.com/gpu.deploy.driver") == "true"]:
        has_driver = any("nvidia" in name and "driver" in name for name in names)
        if has_driver and not any(_AUTO_UPGRADE in node.annotations for node in driven):
            yield (
                "GPU Operator: without automatic upgrades, its driver's pod lifts any cordon as it "
                "starts, and nodeward sets it again; turn on driver.upgradePolicy.autoUpgrade"
            )
        else:
            yield f"GPU Operator: {_NOTHING}"
    yield from (line for group, line in _BY_GROUP.items() if group in groups)
    yield from (line for key, line in _BY_LABEL.items() if any(key in n.labels for n in nodes))
    if any(each.role is Role.MODULE for each in snapshot.world.repair_daemon_sets):
        yield "KMM: nodeward sets no taint and no cordon that a node's Module does not tolerate"
    if any(group.endswith("medik8s.io") for group in groups):
        yield f"medik8s: {_NOTHING}; repair.handOff can use its remediators"
    if any("kured" in name for name in names):
        yield "kured: run it with --annotate-nodes, or it is not seen on a node that is cordoned"
    if seen.cluster_autoscaler:
        is_set = snapshot.world.limits.autoscaler_taints
        yield f"cluster-autoscaler: {_NOTHING if is_set else 'set limits.autoscalerTaints'}"


def problems(seen: Observations) -> Iterator[DoctorProblem]:
    snapshot, stuck = seen.snapshot, defaultdict[str, list[str]](list)
    for pool in snapshot.world.pools.values():
        if isinstance(pool, Pool) and pool.spec.repair and (provider := pool.spec.repair.replace):
            if missing := missing_setup(provider, snapshot.world):
                cause, _, fix = missing.partition("; ")
                yield DoctorProblem(f"pool {pool.name} replaces no node, as {cause}", fix)
            members = (n for n, d in seen.decisions.items() if pool.name in d.record.pools)
            if others := [n for n in members if not belongs_to(provider, snapshot.nodes[n])]:
                message = (
                    f"pool {pool.name} cannot replace nodes that lack {CONTRACTS[provider].proof}"
                )
                yield DoctorProblem(message, "give them a pool of their own", tuple(others))
    for name, node in snapshot.nodes.items():
        wait = node.known_record.wait
        if wait and wait.reason is WaitReason.NEIGHBOUR_STUCK:
            stuck[wait.detail].append(name)
    for neighbour, names in stuck.items():
        message = f"{neighbour} has been working on closed nodes for hours"
        yield DoctorProblem(message, "see why that does not end, or remove its mark", tuple(names))
