"""Reads what `explain` needs from the cluster."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import METADATA_LIST, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.incident import Incident, read_incidents
from nodeward_api.names import EVENT_SOURCE, EVENTS_PATH, HOLD_REASON_ANNOTATION, NODES_PATH
from nodeward_cli.cluster.forbidden import noting_forbidden
from nodeward_cli.cluster.lookup import no_such_node
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, read_snapshot
from nodeward_cli.cluster.waivers import waiver_mistakes
from nodeward_cli.commands.explain.account import (
    NodeDetails,
    NodeExplanation,
    explain_node,
)
from nodeward_cli.commands.explain.history import HistoryEntry
from nodeward_cli.forecast.node import is_failing
from nodeward_cli.terminal.output import count_of
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.policy import Decision, Node, step


async def read_explanation(cluster: Cluster, name: str) -> NodeExplanation:
    """Reads one node. The budget comes from what the operator has stored."""
    bodies: list[Json] = []
    pools: list[Json] = []
    snapshot = await read_snapshot(
        cluster, only_node=name, on_node=bodies.append, on_pool=pools.append, may_lack=ACTION_INPUTS
    )
    if name not in snapshot.nodes:
        raise await _gone(cluster, name)
    node, filed = snapshot.nodes[name], snapshot.reports.get(name)
    ledger = snapshot.ledger_for(node.known_record.wait)
    decision = step(snapshot.world, node, filed, ledger.copy(), now=snapshot.now, counted=False)
    if is_failing(decision):
        others = {each.name: each for each in await _with_slots(cluster) if each.name != name}
        for other in others.values():
            ledger.enter(other, {}, None)
        snapshot = replace(snapshot, nodes={**dict(sorted(others.items())), name: node})
    details = await read_details(cluster, bodies[0], pools, decision)
    return explain_node(snapshot, name, ledger, details)


async def _with_slots(cluster: Cluster) -> list[Node]:
    """The nodes whose record names a slot of the budget."""
    bodies = await cluster.items_with(NODES_PATH, '\\"slot', accept=METADATA_LIST)
    return [node_from_json(body) for body in bodies]


async def _gone(cluster: Cluster, name: str) -> NodewardError:
    with suppress(ApiError):
        if count := len([each async for each in read_incidents(cluster, node=name)]):
            return NodewardError(
                f'there is no node {name} any more; "nodeward incidents {name}" shows its '
                f"{count_of(count, 'incident')}"
            )
    return no_such_node(name)


async def read_details(
    cluster: Cluster, node: Json, pools: Iterable[Json], decision: Decision
) -> NodeDetails:
    """Reads the node's Events and incidents and, if it is failing, its pods and their budgets."""
    metadata, reader = node["metadata"], PodReader(cluster)
    pods = None
    with noting_forbidden("pods", reader.unread):
        pods = await reader.pods_on(metadata["name"]) if is_failing(decision) else None
    unread, events, incidents = reader.unread, list[HistoryEntry](), list[Incident]()
    about_it = f"involvedObject.uid={metadata['uid']},reportingComponent={EVENT_SOURCE}"
    with noting_forbidden("Events", unread):
        events = [
            HistoryEntry(event.get("lastTimestamp") or "", event["reason"], event["message"])
            async for event in cluster.items(EVENTS_PATH, fieldSelector=about_it)
        ]
    with noting_forbidden("incidents", unread):
        incidents = [each async for each in read_incidents(cluster, node=metadata["name"])]
    reason = metadata.get("annotations", {}).get(HOLD_REASON_ANNOTATION, "")
    mistakes = [*waiver_mistakes(node)]
    for pool in pools:
        if (name := pool["metadata"]["name"]) in decision.record.pools:
            mistakes += waiver_mistakes(pool, f" of pool {name}")
    return NodeDetails(
        _label_writers(node), reason, tuple(events), pods, unread, tuple(incidents), tuple(mistakes)
    )


def _label_writers(node: Json) -> dict[str, str]:
    """The program that last set each label, as the API server recorded it."""
    return {
        key.removeprefix("f:"): entry.get("manager", "")
        for entry in node["metadata"].get("managedFields", ())
        for key in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", {})
        if key.startswith("f:")
    }
