"""Reads what `explain` needs from the cluster."""

from nodeward_api.cluster import ApiError, Cluster, Json
from nodeward_api.names import EVENT_SOURCE, EVENTS_PATH
from nodeward_cli.cluster.lookup import no_such_node
from nodeward_cli.cluster.snapshot import decide_all, read_snapshot
from nodeward_cli.commands.explain.account import HistoryEntry, NodeExplanation, explain_node
from nodeward_cli.terminal.progress import Advance
from nodeward_operator.policy import Pod
from nodeward_operator.reconcile.evictions import pods_on


async def read_explanation(cluster: Cluster, name: str, advance: Advance) -> NodeExplanation:
    bodies: list[Json] = []
    snapshot = await read_snapshot(cluster, only_node=name, on_node=bodies.append)
    if not bodies:
        raise no_such_node(name)
    decision = decide_all(snapshot)[name]
    if decision.needs_budget or decision.needs_pods:  # its turn depends on every other node
        snapshot = await read_snapshot(cluster, advance=advance)
        if name not in snapshot.nodes:
            raise no_such_node(name)
        decision = decide_all(snapshot, await _pods(cluster, name), advance)[name]
    events = await read_events(cluster, snapshot.nodes[name].uid)
    return explain_node(snapshot, name, decision, label_writers(bodies[0]), events)


async def _pods(cluster: Cluster, name: str) -> dict[str, tuple[Pod, ...]]:
    try:
        return {name: await pods_on(cluster, name)}
    except ApiError as error:
        if error.status != 403:
            raise
        return {}


async def read_events(cluster: Cluster, uid: str) -> tuple[HistoryEntry, ...]:
    """nodeward's Events about the node; none if the caller may not read them."""
    selector = f"involvedObject.uid={uid},reportingComponent={EVENT_SOURCE}"
    try:
        return tuple(
            [
                HistoryEntry(event.get("lastTimestamp") or "", event["reason"], event["message"])
                async for event in cluster.items(EVENTS_PATH, fieldSelector=selector)
            ]
        )
    except ApiError as error:
        if error.status != 403:
            raise
        return ()


def label_writers(node: Json) -> dict[str, str]:
    """The program that last set each label, as the API server recorded it."""
    return {
        key.removeprefix("f:"): entry.get("manager", "")
        for entry in node["metadata"].get("managedFields", ())
        for key in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", {})
        if key.startswith("f:")
    }
