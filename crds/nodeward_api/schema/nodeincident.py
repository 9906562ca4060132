"""The NodeIncident CRD. It has no status subresource, so that one call writes a whole incident."""

from functools import cache
from typing import Any

from nodeward_api.incident import (
    MAX_ATTEMPTS,
    MAX_NOTE,
    MAX_PODS,
    MAX_POOLS,
    MAX_TIMELINE,
    EvictionRoute,
    IncidentEnding,
    IncidentPhase,
    PlannedReason,
)
from nodeward_api.repair import RepairResult
from nodeward_api.report import (
    MAX_GPUS,
    MAX_KERNEL_LINES,
    MAX_NAME,
    MAX_POD_NAME,
    MAX_TEXT,
)
from nodeward_api.schema.parts import (
    Schema,
    array,
    boolean,
    choice,
    column,
    crd,
    fields,
    integer,
    text,
)

_MAX_OBJECT_NAME = 253
_MAX_GPU_COUNTS = 32


def _time(description: str) -> Schema:
    return text(description, 40, format="date-time")


def _serials(description: str) -> Schema:
    return array(description, MAX_GPUS, text("A board's serial number.", MAX_TEXT))


def _spec() -> Schema:
    return fields(
        "The node, and when the episode began.",
        {
            "node": text("The Node's name.", _MAX_OBJECT_NAME),
            "nodeUID": text("The Node's uid.", MAX_NAME),
            "started": _time("When the node was closed."),
            "providerID": text("The Node's spec.providerID.", MAX_NOTE),
            "serial": text("The machine's serial number.", MAX_TEXT),
            "product": text("Its GPU model.", MAX_TEXT),
            "gpus": integer("The GPUs that it has when it is healthy.", minimum=0),
            "driverVersion": text("Its GPU driver.", MAX_TEXT),
            "preview": boolean("True if this is only what pools in Preview would have done."),
        },
        required=["node", "nodeUID", "started"],
    )


def _gpu() -> Schema:
    return fields(
        "One GPU.",
        {
            "address": text("Its PCI address.", MAX_TEXT),
            "uuid": text("Its UUID.", MAX_TEXT),
            "serial": text("The board's serial number.", MAX_TEXT),
            "product": text("Its model.", MAX_TEXT),
        },
    )


def _pod() -> Schema:
    return fields(
        "One pod.",
        {
            "namespace": text("Its namespace.", MAX_NAME),
            "name": text("Its name.", _MAX_OBJECT_NAME),
            "uid": text("Its uid.", MAX_NAME),
            "time": _time("When it was evicted, or the taint was set."),
            "by": choice(
                "The taint, an eviction, or deletion after onDrift.deadline.", EvictionRoute
            ),
            "owner": text("Its Deployment, Job or other controller, as Kind/name.", MAX_POD_NAME),
            "gang": text("The JobSet or other group of pods that it ran in.", MAX_POD_NAME),
            "gpus": integer("The GPUs that it held.", minimum=0),
            "lostSeconds": integer("For how long it had run, if it was a job.", minimum=0),
        },
        required=["namespace", "name", "uid", "time", "by"],
    )


def _timeline_entry() -> Schema:
    return fields(
        "One step.",
        {
            "time": _time("When."),
            "reason": text("What happened, in one word.", MAX_NAME),
            "message": text("The details.", MAX_NOTE),
        },
        required=["time", "reason"],
    )


def _gpu_count() -> Schema:
    return fields(
        "One count.",
        {"time": _time("From when it holds."), "gpus": integer("The GPUs in use.", minimum=0)},
        required=["time", "gpus"],
    )


def _repair() -> Schema:
    return fields(
        "One attempt.",
        {
            "id": text("The request.", MAX_NAME),
            "remedy": text("The remedy, HandOff or Replace.", MAX_NAME),
            "started": _time("When it was requested."),
            "ended": _time("When it was over."),
            "result": text(f"One of {', '.join(RepairResult)}, Unknown.", MAX_NAME),
            "message": text("What the agent or the remediator said.", MAX_NOTE),
        },
        required=["id", "remedy", "started", "result"],
    )


def _burn_in() -> Schema:
    return fields(
        "One run.",
        {
            "template": text("Its PodTemplate.", _MAX_OBJECT_NAME),
            "started": _time("When it began."),
            "ended": _time("When it was over."),
            "result": text("One of Running, Passed, Failed, Withdrawn.", MAX_NAME),
            "score": {"type": "number", "description": "The score that its pod gave."},
            "message": text("What its pod said.", MAX_NOTE),
        },
        required=["template", "started", "result"],
    )


def _status() -> Schema:
    return fields(
        "What happened.",
        {
            "phase": choice("Where it stands. A retired node is still closed.", IncidentPhase),
            "pools": array("The node's pools.", MAX_POOLS, text("A pool.", _MAX_OBJECT_NAME)),
            "check": text("The check that failed first.", MAX_TEXT),
            "reason": text(f"Why it failed, or one of {', '.join(PlannedReason)}.", MAX_NAME),
            "note": text("The last reason given for a hold, a repair or a retirement.", MAX_NOTE),
            "serialsBefore": _serials("Its GPUs' serials, if it was retired or got a new card."),
            "serialsAfter": _serials("Those serials afterwards."),
            "message": text("What was found, and where.", MAX_NOTE),
            "devices": array(
                "The GPUs at fault, as last seen. Absent: the whole node.", MAX_GPUS, _gpu()
            ),
            "kernelLines": array(
                "The kernel's first words about it.", MAX_KERNEL_LINES, text("A line.", MAX_TEXT)
            ),
            "evicted": integer("How many pods nodeward evicted.", minimum=0),
            "pods": array("The first of those pods.", MAX_PODS, _pod()),
            "gpusInUse": array(
                "How many of its GPUs unharmed pods still used, from each time on.",
                _MAX_GPU_COUNTS,
                _gpu_count(),
            ),
            "timeline": array(
                "The first and the latest steps, oldest first.", MAX_TIMELINE, _timeline_entry()
            ),
            "repairs": array("The latest repairs, oldest first.", MAX_ATTEMPTS, _repair()),
            "burnIns": array("The latest burn-ins, oldest first.", MAX_ATTEMPTS, _burn_in()),
            "ended": _time("When it ended. Absent: the node is still closed."),
            "ending": choice("How it ended.", IncidentEnding),
            "lasted": text("The time from start to end, such as 1h5m.", MAX_NAME),
        },
        required=["phase"],
    )


@cache
def _root() -> Schema:
    return fields(
        "One time that a node was closed. The operator writes it, and it outlives the Node.",
        {"spec": _spec(), "status": _status()},
        required=["spec", "status"],
    )


def nodeincident_crd() -> Schema:
    columns = [
        column("Node", "string", ".spec.node"),
        column("Phase", "string", ".status.phase"),
        column("Check", "string", ".status.check", priority=1),
        column("Reason", "string", ".status.reason"),
        column("GPU", "string", ".status.devices[0].address"),
        column("Serial", "string", ".status.devices[0].serial", priority=1),
        column("Evicted", "integer", ".status.evicted"),
        column("Repair", "string", ".status.repairs[-1:].remedy"),
        column("Lasted", "string", ".status.lasted"),
        column("Ending", "string", ".status.ending", priority=1),
        column("Message", "string", ".status.message", priority=1),
    ]
    definition = crd("NodeIncident", "nwi", _root(), columns)
    del definition["spec"]["versions"][0]["subresources"]
    return definition


def within_bounds(body: dict[str, Any]) -> dict[str, Any]:
    """The incident with each text and list cut to its bound, so that the API server takes it."""
    cut: dict[str, Any] = _cut(body, _root())
    return cut


def _cut(value: Any, schema: Schema) -> Any:
    if isinstance(value, dict) and "properties" in schema:
        return {key: _cut(each, schema["properties"].get(key, {})) for key, each in value.items()}
    if isinstance(value, list) and "items" in schema:
        return [_cut(each, schema["items"]) for each in value[: schema["maxItems"]]]
    if isinstance(value, str) and len(value) > schema.get("maxLength", len(value)):
        return value[: schema["maxLength"] - 1] + "…"
    return value
