"""Sets the accept annotation on a node or a pool."""

import asyncio

from nodeward_api import names
from nodeward_api.cluster import MERGE_PATCH, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.record import NO_RECORD
from nodeward_cli.cluster.lookup import get_node, get_pool
from nodeward_operator.cache.parse import filed_report_from_json, node_from_json
from nodeward_operator.policy import gather

# A manager that writes nothing else, so the time of its managedFields entry is the annotation's.
_FIELD_MANAGER = "nodeward-accept"


async def accept_node(cluster: Cluster, name: str) -> int:
    """Accepts the GPUs and links that the node reports now. Returns the GPU count."""
    node = node_from_json(await get_node(cluster, name))
    body = await cluster.find(f"{names.REPORTS_PATH}/{name}")
    evidence = gather(
        node, NO_RECORD, filed_report_from_json(body) if body else None, cluster.clock.now()
    )
    if evidence.gpus is None:
        why = evidence.missing.message if evidence.missing else "its report has no gpu.count"
        raise NodewardError(f"node {name} has no GPU count to accept: {why}; check its agent")
    accepted = {names.ACCEPT_ANNOTATION: str(evidence.gpus), names.ACCEPT_LINKS_ANNOTATION: "true"}
    await _annotate(cluster, f"{names.NODES_PATH}/{name}", accepted)
    return evidence.gpus


async def accept_pool(cluster: Cluster, name: str) -> int:
    """Sets the annotation anew, because the operator goes by the time when it was set.

    The API server keeps that time in whole seconds, and only members from an earlier second are
    covered. The wait makes that every member of this moment.
    """
    path = f"{names.POOLS_PATH}/{name}"
    generation: int = (await get_pool(cluster, name))["metadata"]["generation"]
    await _annotate(cluster, path, {names.ACCEPT_ANNOTATION: None})
    await asyncio.sleep(1)
    stored = await _annotate(cluster, path, {names.ACCEPT_ANNOTATION: str(generation)})
    if stored["metadata"]["generation"] != generation:
        raise NodewardError(f"pool {name} was edited just now; look at it, and accept it again")
    return generation


async def _annotate(cluster: Cluster, path: str, annotations: Json) -> Json:
    patch = {"metadata": {"annotations": annotations}}
    query = {"fieldManager": _FIELD_MANAGER}
    return await cluster.call("PATCH", path, patch, content_type=MERGE_PATCH, query=query)
