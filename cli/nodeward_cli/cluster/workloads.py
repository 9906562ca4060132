"""Pods and DaemonSets, as both the operator and the scheduler read them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from nodeward_api.cluster import Cluster, Json
from nodeward_cli.cluster.snapshot import Snapshot, Visit, read_snapshot
from nodeward_cli.scheduling import model
from nodeward_cli.scheduling import parse as for_scheduler
from nodeward_cli.terminal.progress import Advance
from nodeward_operator import policy
from nodeward_operator.cache import parse as for_operator
from nodeward_operator.cache.pods import PodReader

# What the DaemonSet controller adds to each of its pods.
_DAEMON_TOLERATIONS = tuple(
    policy.Toleration(f"node.kubernetes.io/{name}", exists=True, effect=effect)
    for effect, names in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for name in names
)
_HOST_NETWORK = policy.Toleration(
    "node.kubernetes.io/network-unavailable", exists=True, effect="NoSchedule"
)


@dataclass(frozen=True, slots=True)
class Workload:
    """A pod that has not finished."""

    pod: policy.Pod
    placement: model.SchedulerPod
    daemon_set: str = ""  # namespace/name


@dataclass(frozen=True, slots=True)
class Workloads:
    by_node: Mapping[str, tuple[Workload, ...]]
    daemon_sets: Mapping[str, model.SchedulerPod]  # the pod that each would start
    unread: Mapping[str, str] = field(default_factory=dict)  # what was forbidden, and the error


def workloads_of(pods: Iterable[Workload], daemon_sets: Iterable[model.SchedulerPod]) -> Workloads:
    """Groups pods by node, leaving out those that are already being deleted."""
    by_node = defaultdict(list)
    for each in pods:
        if each.placement.node and not each.placement.terminating:
            by_node[each.placement.node].append(each)
    return Workloads(
        {node: tuple(found) for node, found in by_node.items()},
        {str(each): each for each in sorted(daemon_sets, key=str)},
    )


def workload_from_json(body: Json) -> Workload | None:
    if (pod := for_operator.pod_from_json(body)) is None:
        return None
    owners = body["metadata"].get("ownerReferences", ())
    owner = next((each["name"] for each in owners if each["kind"] == "DaemonSet"), "")
    daemon_set = owner and f"{pod.namespace}/{owner}"
    return Workload(pod, for_scheduler.pod_from_json(body), daemon_set)


async def completed(cluster: Cluster, workloads: Workloads, snapshot: Snapshot) -> Workloads:
    """Adds each pod's budgets and volumes and, on a node that fails, the GPUs of its claims."""
    reader, by_node = PodReader(cluster), {}
    await reader.read_all()
    for node, found in workloads.by_node.items():
        pods = tuple(each.pod for each in found)
        if node in snapshot.reports and snapshot.reports[node].report.failing:
            pods = await reader.with_claims(node, pods)
        pairs = zip(found, await reader.complete(node, pods), strict=True)
        by_node[node] = tuple(w if w.pod is pod else replace(w, pod=pod) for w, pod in pairs)
    return replace(workloads, by_node=by_node, unread=reader.unread)


def daemon_from_json(body: Json) -> model.SchedulerPod:
    metadata, template = body["metadata"], body["spec"]["template"]
    pod = for_scheduler.pod_from_json(template)
    more = (_HOST_NETWORK,) if template["spec"].get("hostNetwork") else ()
    return replace(
        pod,
        namespace=metadata["namespace"],
        name=metadata["name"],
        tolerations=(*pod.tolerations, *_DAEMON_TOLERATIONS, *more),
    )


def schedulable(node: policy.Node) -> model.SchedulerNode:
    """The node for the scheduler's model, without its resources, which no pool changes."""
    taints = tuple(policy.Taint(each.key, each.value, each.effect) for each in node.taints)
    return model.SchedulerNode(node.name, node.labels, taints, node.cordoned)


async def read_with_workloads(
    cluster: Cluster, advance: Advance, on_pool: Visit | None = None
) -> tuple[Snapshot, Workloads]:
    """Reads all that a forecast needs."""
    pods: list[Workload | None] = []
    daemons: list[model.SchedulerPod] = []
    snapshot = await read_snapshot(
        cluster,
        on_pool=on_pool,
        on_pod=lambda body: pods.append(workload_from_json(body)),
        on_daemon_set=lambda body: daemons.append(daemon_from_json(body)),
        advance=advance,
    )
    workloads = workloads_of(filter(None, pods), daemons)
    return snapshot, await completed(cluster, workloads, snapshot)
