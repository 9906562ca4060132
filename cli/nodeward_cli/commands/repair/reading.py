"""Reads what `repair` needs. Without the right to read pods or pools, it only forecasts less."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import PODS_PATH
from nodeward_cli.cluster.forbidden import noting_forbidden
from nodeward_cli.cluster.selected import select_nodes
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, read_snapshot, visit_all
from nodeward_cli.commands.repair.order import RepairPlan, plan_repairs
from nodeward_cli.selection import Selection
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.policy import Pod

_FEW = 20  # nodes, whose pods are read one node at a time


async def read_plan(cluster: Cluster, selection: Selection, remedy: str) -> RepairPlan:
    names = [node.name for node in await select_nodes(cluster, selection)]
    only = names[0] if len(names) == 1 else ""
    snapshot = await read_snapshot(cluster, only_node=only, may_lack=("pools", *ACTION_INPUTS))
    reader = PodReader(cluster)
    pods: Mapping[str, Sequence[Pod]] = {}
    with noting_forbidden("pods", reader.unread):
        pods = await _pods(cluster, reader, names)
    snapshot = replace(snapshot, unread={**snapshot.unread, **reader.unread})
    nodes = [snapshot.nodes[name] for name in names if name in snapshot.nodes]
    return plan_repairs(snapshot, nodes, pods, selection, remedy)


async def _pods(cluster: Cluster, reader: PodReader, names: list[str]) -> dict[str, Sequence[Pod]]:
    if len(names) <= _FEW:
        return {name: await reader.pods_on(name) for name in names}
    by_node = defaultdict[str, list[Pod]](list)

    def keep(body: Json) -> None:
        if pod := pod_from_json(body):
            by_node[body["spec"].get("nodeName", "")].append(pod)

    await visit_all(cluster, PODS_PATH, keep)
    await reader.read_all()
    return {name: await reader.complete(name, by_node[name]) for name in names}
