"""Reads what `explain` needs from the cluster."""

from nodeward_api.cluster import ApiError, Cluster, Json, NotInstalledError
from nodeward_api.incident import Incident, read_incidents
from nodeward_api.names import EVENT_SOURCE, EVENTS_PATH, HOLD_REASON_ANNOTATION, PODS_PATH
from nodeward_cli.cluster.lookup import no_such_node
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, FleetDecisions, Snapshot, read_snapshot
from nodeward_cli.commands.explain.account import (
    NodeDetails,
    NodeExplanation,
    explain_node,
)
from nodeward_cli.commands.explain.history import HistoryEntry
from nodeward_cli.commands.explain.node_pods import node_pods
from nodeward_cli.terminal.progress import Advance, counted
from nodeward_operator.policy import Decision

_BUDGETS = "/apis/policy/v1/namespaces/{}/poddisruptionbudgets"


async def read_explanation(cluster: Cluster, name: str, advance: Advance) -> NodeExplanation:
    bodies: list[Json] = []
    snapshot = await read_snapshot(
        cluster, only_node=name, on_node=bodies.append, may_lack=ACTION_INPUTS
    )
    fleet = _decided(snapshot, name, advance)
    if _is_failing(fleet.decisions[name]):  # the budget depends on every other node
        snapshot = await read_snapshot(cluster, may_lack=ACTION_INPUTS, advance=advance)
        fleet = _decided(snapshot, name, advance)
    details = await read_details(cluster, bodies[0], fleet.decisions[name])
    return explain_node(snapshot, name, fleet.ledger_without(name), details)


def _decided(snapshot: Snapshot, name: str, advance: Advance) -> FleetDecisions:
    if name not in snapshot.nodes:
        raise no_such_node(name)
    fleet = FleetDecisions()
    fleet.update(snapshot, counted(list(snapshot.nodes), "Deciding", advance), {})
    return fleet


def _is_failing(decision: Decision) -> bool:
    """True if the node's future depends on its pods and on the budget."""
    record = decision.marking.record
    failures = (each.failure for each in decision.standings.values())
    return decision.needs_pods or any(failures) or bool(record and record.repair)


async def read_details(cluster: Cluster, node: Json, decision: Decision) -> NodeDetails:
    """Reads the node's Events and incidents and, if it is failing, its pods and their budgets."""
    metadata, pods, unread = node["metadata"], None, dict[str, str]()

    async def listed(what: str, path: str, selector: str = "") -> list[Json] | None:
        try:
            return [body async for body in cluster.items(path, fieldSelector=selector)]
        except ApiError as error:
            if error.status != 403:
                raise
            unread[what] = str(error)
            return None

    if _is_failing(decision):
        bodies = await listed("pods", PODS_PATH, f"spec.nodeName={metadata['name']}")
        budgets: list[Json] = []
        for namespace in sorted({body["metadata"]["namespace"] for body in bodies or ()}):
            budgets += await listed("disruption budgets", _BUDGETS.format(namespace)) or ()
        pods = None if bodies is None else node_pods(bodies, budgets)
    about_it = f"involvedObject.uid={metadata['uid']},reportingComponent={EVENT_SOURCE}"
    events = tuple(
        HistoryEntry(event.get("lastTimestamp") or "", event["reason"], event["message"])
        for event in await listed("Events", EVENTS_PATH, about_it) or ()
    )
    incidents: list[Incident] = []
    try:
        incidents = [each async for each in read_incidents(cluster, node=metadata["name"])]
    except NotInstalledError:
        pass  # the CRDs are those of an older release
    except ApiError as error:
        if error.status != 403:
            raise
        unread["incidents"] = str(error)
    writers, reason = (
        _label_writers(node),
        metadata.get("annotations", {}).get(HOLD_REASON_ANNOTATION, ""),
    )
    return NodeDetails(writers, reason, events, pods, unread, tuple(incidents))


def _label_writers(node: Json) -> dict[str, str]:
    """The program that last set each label, as the API server recorded it."""
    return {
        key.removeprefix("f:"): entry.get("manager", "")
        for entry in node["metadata"].get("managedFields", ())
        for key in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", {})
        if key.startswith("f:")
    }
