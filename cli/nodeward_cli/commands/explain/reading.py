"""Reads what `explain` needs from the cluster."""

from collections.abc import Iterable

from nodeward_api.cluster import Cluster, Json
from nodeward_api.incident import Incident, read_incidents
from nodeward_api.names import EVENT_SOURCE, EVENTS_PATH, HOLD_REASON_ANNOTATION
from nodeward_cli.cluster.decisions import FleetDecisions
from nodeward_cli.cluster.forbidden import noting_forbidden
from nodeward_cli.cluster.lookup import no_such_node
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, Snapshot, read_snapshot
from nodeward_cli.cluster.waivers import waiver_mistakes
from nodeward_cli.commands.explain.account import (
    NodeDetails,
    NodeExplanation,
    explain_node,
)
from nodeward_cli.commands.explain.history import HistoryEntry
from nodeward_cli.forecast.node import is_failing
from nodeward_cli.terminal.progress import Advance, counted
from nodeward_operator.cache.pods import PodReader
from nodeward_operator.policy import Decision


async def read_explanation(cluster: Cluster, name: str, advance: Advance) -> NodeExplanation:
    bodies: list[Json] = []
    pools: list[Json] = []
    snapshot = await read_snapshot(
        cluster, only_node=name, on_node=bodies.append, on_pool=pools.append, may_lack=ACTION_INPUTS
    )
    fleet = _decided(snapshot, name, advance)
    if is_failing(fleet.decisions[name]):  # the budget depends on every other node
        snapshot = await read_snapshot(cluster, may_lack=ACTION_INPUTS, advance=advance)
        fleet = _decided(snapshot, name, advance)
    details = await read_details(cluster, bodies[0], pools, fleet.decisions[name])
    return explain_node(snapshot, name, fleet.ledger, details)


def _decided(snapshot: Snapshot, name: str, advance: Advance) -> FleetDecisions:
    if name not in snapshot.nodes:
        raise no_such_node(name)
    fleet = FleetDecisions()
    fleet.update(snapshot, counted(list(snapshot.nodes), "Deciding", advance))
    return fleet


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
