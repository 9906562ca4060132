"""Finds out what removing nodeward would do, without changing anything."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from nodeward_api import names
from nodeward_api.api_errors import ApiError, NotInstalledError
from nodeward_api.cluster import Cluster
from nodeward_api.pool import Pool, UnreadablePool, pool_from_json
from nodeward_cli.commands.uninstall.removal import Removal, plan_node
from nodeward_cli.terminal.output import count_of, some_of
from nodeward_operator.cache.parse import node_from_json, pod_from_json
from nodeward_operator.policy import fits

_Labels = Mapping[str, str]


@dataclass
class RemovalPreview:
    pools: list[str]
    startup_taints: list[str]
    removal: Removal = field(default_factory=Removal)
    closed_nodes: list[str] = field(default_factory=list)
    pods_at_risk: list[str] = field(default_factory=list)  # they select on a label that goes
    may_list_pods: bool = True

    def warnings(self) -> Iterator[str]:
        for key in self.startup_taints:
            yield f"nothing lifts the startup taint {key} now; remove it from your node groups"
        if self.closed_nodes:
            yield (
                f"this reopens {count_of(len(self.closed_nodes), 'node')} that nodeward closed "
                f"({some_of(self.closed_nodes)}); cordon any that is broken"
            )
        if self.pods_at_risk:
            yield (
                f"this removes a label that {count_of(len(self.pods_at_risk), 'running pod')} "
                f"selected on ({some_of(self.pods_at_risk, 10)}), and a kubelet kills such pods "
                "when it restarts; to keep the labels, use --keep-labels"
            )
        if not self.may_list_pods:
            yield "you may not list pods, so those that select on a removed label are not named"


async def preview_removal(cluster: Cluster, *, keep_labels: bool) -> RemovalPreview:
    pools = await _pools(cluster)
    taints = (p.spec.startup_taints if isinstance(p, Pool) else p.startup_taints for p in pools)
    preview = RemovalPreview(
        [pool.name for pool in pools], sorted({key for keys in taints for key in keys})
    )
    relabelled: dict[str, tuple[_Labels, _Labels]] = {}
    async for body in cluster.items(names.NODES_PATH):
        node = node_from_json(body)
        patch = plan_node(node, body, preview.removal, keep_labels)
        if patch.changes(node):
            preview.removal.restored.add(node.name)
        if node.own_cordon or any(taint.key in names.UNREADY_TAINTS for taint in node.taints):
            preview.closed_nodes.append(node.name)
        if patch.labels != node.labels:
            relabelled[node.name] = node.labels, patch.labels
    try:
        preview.pods_at_risk = await _pods_at_risk(cluster, relabelled) if relabelled else []
    except ApiError as error:
        if error.status != 403:
            raise
        preview.may_list_pods = False
    return preview


async def _pools(cluster: Cluster) -> list[Pool | UnreadablePool]:
    try:
        return [pool_from_json(body) async for body in cluster.items(names.POOLS_PATH)]
    except NotInstalledError:
        return []


async def _pods_at_risk(
    cluster: Cluster, relabelled: Mapping[str, tuple[_Labels, _Labels]]
) -> list[str]:
    """The pods that match their node's labels before the removal, and not after it."""
    found = []
    async for body in cluster.items(names.PODS_PATH):
        node = body["spec"].get("nodeName", "")
        if node in relabelled and (pod := pod_from_json(body)):
            before, after = relabelled[node]
            if fits(pod.needs, node, before) and not fits(pod.needs, node, after):
                found.append(str(pod))
    return found
