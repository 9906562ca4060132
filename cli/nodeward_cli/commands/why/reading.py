"""Reads the pod and the cluster."""

from contextlib import suppress
from dataclasses import replace

from nodeward_api.cluster import METADATA_LIST, ApiError, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import PODS_PATH
from nodeward_cli.cluster.namespaces import NAMESPACES_PATH, read_namespaces
from nodeward_cli.cluster.pod_history import history_from_json
from nodeward_cli.cluster.pool_standings import pools_of
from nodeward_cli.cluster.snapshot import decide_all, read_snapshot
from nodeward_cli.commands.why.answer import Answer
from nodeward_cli.scheduling.explanation import Explainer
from nodeward_cli.scheduling.fleet import fleet_of
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.offers import nearest
from nodeward_cli.scheduling.parse import node_from_json, pod_from_json
from nodeward_cli.terminal.output import some_of
from nodeward_cli.terminal.progress import Advance


async def ask(cluster: Cluster, namespace: str, name: str, advance: Advance) -> Answer:
    body = await _get_pod(cluster, namespace, name)
    nodes: list[SchedulerNode] = []
    pods: list[SchedulerPod] = []
    namespaces = await read_namespaces(cluster)
    snapshot = await read_snapshot(
        cluster,
        on_node=lambda each: nodes.append(node_from_json(each)),
        on_pod=lambda each: pods.append(pod_from_json(each)),
        lenient=True,
        advance=advance,
    )
    unread = dict(snapshot.unread)
    pools = pools_of(snapshot, decide_all(snapshot, advance=advance))
    if "reports" in unread:  # every node would seem to have lost its agent
        pools = replace(pools, standings={})
    if namespaces is None:
        unread["labels of namespaces"] = "you may not list namespaces"
    explainer = Explainer(fleet_of(nodes, pods, namespaces), pools)
    return Answer(explainer.explain(pod_from_json(body)), history_from_json(body), unread)


async def _get_pod(cluster: Cluster, namespace: str, name: str) -> Json:
    path = f"{NAMESPACES_PATH}/{namespace}/pods"
    if body := await cluster.find(f"{path}/{name}"):
        return body
    fix = f'"kubectl get pods -n {namespace}" lists them'
    with suppress(ApiError):
        here = [each["name"] for each in await _metadata(cluster, path)]
        if prefixed := [each for each in here if each.startswith(f"{name}-")]:
            fix = f"did you mean {some_of(prefixed, 2)}?"
        elif near := nearest(name, here):
            fix = f"did you mean {near}?"
        if elsewhere := await _metadata(cluster, PODS_PATH, fieldSelector=f"metadata.name={name}"):
            fix = f"did you mean {elsewhere[0]['namespace']}/{name}?"
    raise NodewardError(f"there is no pod {name} in the namespace {namespace}; {fix}")


async def _metadata(cluster: Cluster, path: str, **query: str) -> list[Json]:
    page = await cluster.get(path, accept=METADATA_LIST, resourceVersion="0", **query)
    return [item["metadata"] for item in page["items"] or ()]
