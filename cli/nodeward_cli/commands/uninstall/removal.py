"""Takes nodeward out of a cluster. It needs no operator, and is safe to repeat."""

import asyncio
import time
from dataclasses import dataclass, field

from nodeward_api import names
from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import STRATEGIC_PATCH, Cluster, Json
from nodeward_api.device_rules import rules_path, served_version
from nodeward_api.record import UnreadableRecord
from nodeward_api.retry import retrying
from nodeward_cli.cluster.manifests import WORKLOADS, object_path, shipped_objects
from nodeward_cli.cluster.waiting import until
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.policy import Node, NodePatch, restore
from nodeward_operator.reconcile.patch import node_patch
from nodeward_operator.status.node_condition import REMOVAL

_PARALLEL = 8
_ROUNDS = 5
# These go first: without its rights or its CRDs, an operator that still runs writes nothing.
_FIRST = (*WORKLOADS, "ClusterRoleBinding", "RoleBinding", "CustomResourceDefinition")
_ANNOTATIONS = {
    names.HOLD_ANNOTATION,
    names.HOLD_REASON_ANNOTATION,
    names.ACCEPT_ANNOTATION,
    names.ACCEPT_LINKS_ANNOTATION,
    names.CORDON_ANNOTATION,
    names.REPAIR_ANNOTATION,
    names.RELEASE_ANNOTATION,
    names.RETIRE_ANNOTATION,
    names.TEST_ANNOTATION,
}
_UNPRIVILEGED_AGENT = (
    f"/apis/apps/v1/namespaces/{names.NAMESPACE}/daemonsets/nodeward-agent-unprivileged"
)


@dataclass
class Removal:
    """Which nodes were put back, and which could not be."""

    restored: set[str] = field(default_factory=set)
    left: dict[str, str] = field(default_factory=dict)  # why, by node


async def stop_and_restore(cluster: Cluster, *, keep_labels: bool) -> Removal:
    """Stops nodeward and undoes what it did. Helm's hook has just the rights for this."""
    removal = Removal()
    first = [body for body in shipped_objects() if body["kind"] in _FIRST]
    await retrying()(cluster.delete, _UNPRIVILEGED_AGENT)
    await _delete(cluster, first[::-1])
    crds = [body for body in first if body["kind"] == "CustomResourceDefinition"]
    await until(lambda: _are_gone(cluster, crds), "nodeward's CRDs to go; look for finalizers")
    # Until a round finds nothing: the operator's last patches may still have been in flight.
    for _ in range(_ROUNDS):
        if not await _restore_nodes(cluster, removal, keep_labels):
            break
    if version := await served_version(cluster):
        await cluster.call(
            "DELETE", rules_path(version), query={"labelSelector": names.DEVICE_RULE_LABEL}
        )
    await _delete_events(cluster)
    await cluster.delete(f"{names.LEASES_PATH}/{names.LEASE}")
    return removal


async def delete_remains(cluster: Cluster) -> None:
    """Deletes the objects that `stop_and_restore` leaves, which do nothing by themselves."""
    await _delete(cluster, [b for b in shipped_objects() if b["kind"] not in _FIRST][::-1])
    # Not in the plain manifests: what a Helm hook that failed leaves, and what chart values add.
    for name in ("nodeward-uninstall", "nodeward-hand-off", "nodeward-replace"):
        for kind in ("clusterrolebindings", "clusterroles"):
            await cluster.delete(f"/apis/rbac.authorization.k8s.io/v1/{kind}/{name}")
    for kind in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
        await cluster.delete(
            f"/apis/admissionregistration.k8s.io/v1/{kind}/nodeward-replace-machine"
        )


def plan_node(node: Node, body: Json, removal: Removal, keep_labels: bool) -> NodePatch:
    """How to put one node back. Notes in `removal` if that cannot be done in full."""
    removal.left.pop(node.name, None)
    if isinstance(node.record, UnreadableRecord):
        removal.left[node.name] = (
            f"its annotation {names.STATE_ANNOTATION} cannot be read, so its labels and "
            "dedicated taints stay; remove them and the annotation by hand"
        )
    present = body["metadata"].get("annotations", {})
    annotations = {k for k in present if k in _ANNOTATIONS or k.startswith(names.WAIVER_PREFIX)}
    return restore(node, annotations, keep_labels=keep_labels, now=time.time())


async def _delete(cluster: Cluster, objects: list[Json]) -> None:
    for body in objects:
        try:
            await retrying()(cluster.delete, object_path(body))
        except ApiError as error:
            if error.status != 409:  # it is already on its way out
                raise


async def _delete_events(cluster: Cluster) -> None:
    """Deletes the operator's Events. The API deletes a collection only within one namespace."""
    query = {"fieldSelector": f"reportingComponent={names.EVENT_SOURCE}"}
    events = cluster.items("/api/v1/events", **query)
    for namespace in {event["metadata"]["namespace"] async for event in events}:
        await cluster.call("DELETE", f"/api/v1/namespaces/{namespace}/events", query=query)


async def _are_gone(cluster: Cluster, objects: list[Json]) -> bool:
    return not any([await cluster.find(object_path(body)) for body in objects])


async def _restore_nodes(cluster: Cluster, removal: Removal, keep_labels: bool) -> bool:
    """One pass over all nodes. True if it found a trace of nodeward on any."""
    slots = asyncio.Semaphore(_PARALLEL)

    async def one(body: Json) -> bool:
        name = body["metadata"]["name"]
        async with slots:
            try:
                marked = await _restore_node(cluster, body, removal, keep_labels)
                return await _drop_condition(cluster, body) or marked
            except ApiError as error:
                removal.left[name] = f"{error}; run uninstall again once that is fixed"
                return False

    found = False
    async for page in cluster.pages(names.NODES_PATH):
        found |= any(await asyncio.gather(*map(one, page["items"])))
    return found


async def _drop_condition(cluster: Cluster, body: Json) -> bool:
    if not node_from_json(body).shown_ready:
        return False
    path = f"{names.NODES_PATH}/{body['metadata']['name']}/status"
    try:
        await retrying()(cluster.call, "PATCH", path, REMOVAL, content_type=STRATEGIC_PATCH)
    except ApiError as error:
        if error.status != 404:
            raise
    return True


async def _restore_node(
    cluster: Cluster, body: Json | None, removal: Removal, keep_labels: bool
) -> bool:
    while body is not None:
        node, path = node_from_json(body), f"{names.NODES_PATH}/{body['metadata']['name']}"
        patch = plan_node(node, body, removal, keep_labels)
        if not patch.changes(node):
            return False
        try:
            await retrying()(cluster.merge, path, node_patch(node, patch))
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            body = await cluster.find(path)
        else:
            removal.restored.add(node.name)
            return True
    return False
