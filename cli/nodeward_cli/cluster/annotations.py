"""The annotations with which an admin steers nodeward."""

import time

from nodeward_api import names
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.record import NO_RECORD
from nodeward_cli.cluster.lookup import get_node, get_pool
from nodeward_operator.cache.parse import filed_report_from_json, node_from_json
from nodeward_operator.policy.evidence import gather


async def set_hold(cluster: Cluster, name: str, value: str | None) -> bool:
    """Returns whether the node was held before."""
    node = node_from_json(await get_node(cluster, name))
    await cluster.merge(f"{names.NODES_PATH}/{name}", _annotation(names.HOLD_ANNOTATION, value))
    return node.held_until > time.time()


async def accept_named(cluster: Cluster, kind: str, name: str) -> tuple[str, int]:
    """Returns the kind, and the GPU count or the generation that is now accepted."""
    paths = {"node": f"{names.NODES_PATH}/{name}", "pool": f"{names.POOLS_PATH}/{name}"}
    if not kind:
        kinds = [each for each, path in paths.items() if await cluster.find(path)]
        if not kinds:
            raise NodewardError(f'there is no node or pool {name}; see "kubectl get nodes,nwp"')
        if len(kinds) > 1:
            raise NodewardError(f"{name} is a node and a pool; write node/{name} or pool/{name}")
        kind = kinds[0]
    if kind == "node":
        value = await _gpus_now(cluster, name)
    else:
        value = (await get_pool(cluster, name))["metadata"]["generation"]
    await cluster.merge(paths[kind], _annotation(names.ACCEPT_ANNOTATION, str(value)))
    return kind, value


async def _gpus_now(cluster: Cluster, name: str) -> int:
    node = node_from_json(await get_node(cluster, name))
    body = await cluster.find(f"{names.REPORTS_PATH}/{name}")
    evidence = gather(node, NO_RECORD, filed_report_from_json(body) if body else None, time.time())
    if evidence.gpus is None:
        why = evidence.missing.message if evidence.missing else "its report has no gpu.count"
        raise NodewardError(f"node {name} has no GPU count to accept: {why}; check its agent")
    return evidence.gpus


def _annotation(key: str, value: str | None) -> Json:
    return {"metadata": {"annotations": {key: value}}}
