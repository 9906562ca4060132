"""A NodeIncident: the history of one episode of failure on one node.

This is a stored format. Fields at their default are left out, and unknown ones are ignored.
Nothing is ever decided from an incident.
"""

import hashlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import msgspec

from nodeward_api.cluster import METADATA_LIST, Cluster, Json
from nodeward_api.names import API_VERSION, GROUP
from nodeward_api.repair import RepairResult
from nodeward_api.retry import is_overload, retrying

INCIDENTS_PATH = f"/apis/{API_VERSION}/nodeincidents"
NODE_LABEL = f"{GROUP}/node"  # its value is `node_label(name)`
OPEN_LABEL = f"{GROUP}/open"  # "true" until a real incident has ended
PREVIEW_LABEL = f"{GROUP}/preview"  # "true" on one that did not really happen
EVICTED_EVENT = "EvictedByNodeward"  # the reason of the Event on a pod, and on its owner
HARMED_EVENT = "HarmedByNodeFault"  # likewise, when the node closes

MAX_POOLS = 16
MAX_PODS = 128
MAX_TIMELINE = 48
MAX_ATTEMPTS = 16
MAX_USES = 32
MAX_NOTE = 512

_MAX_LABEL = 63


class PlannedReason(StrEnum):
    """The reasons of the incidents that a person began."""

    REPAIR = "ManualRepair"
    RETIREMENT = "ManualRetirement"
    NEW_GPUS = "GPUsChanged"
    HOLD = "Hold"


class IncidentKind(StrEnum):
    FAULT = "Fault"
    PLANNED = "Planned"
    HOLD = "Hold"


_KINDS = dict.fromkeys(map(str, PlannedReason), IncidentKind.PLANNED) | {
    PlannedReason.HOLD.value: IncidentKind.HOLD
}


class IncidentPhase(StrEnum):
    OPEN = "Open"
    EMPTYING = "Emptying"
    REPAIRING = "Repairing"
    TESTING = "Testing"
    RESOLVED = "Resolved"
    RETIRED = "Retired"


class IncidentEnding(StrEnum):
    """How an incident ended."""

    REOPENED = "Reopened"  # the node is back in service
    LEFT_POOL = "LeftPool"  # no pool keeps it closed any more, whether or not it passes
    NODE_DELETED = "NodeDeleted"
    REPLACED = "Replaced"  # nodeward asked for a new node, and the old machine has gone
    BECAME_A_FAULT = "BecameAFault"  # planned work is over, the node fails, and a new one begins
    UNWATCHED = "Unwatched"  # in Preview: the operator restarted, or the pool left that mode


class EvictionRoute(StrEnum):
    """How nodeward took a pod off a node."""

    NO_EXECUTE = "NoExecute"
    DRAIN = "Drain"
    DEADLINE = "Deadline"


class _Stored(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel", gc=False):
    pass


class FaultyGpu(_Stored, frozen=True):
    """As last seen, if it has gone."""

    address: str = ""
    uuid: str = ""
    serial: str = ""
    product: str = ""


class EvictedPod(_Stored, frozen=True):
    namespace: str
    name: str
    uid: str
    time: datetime
    by: EvictionRoute
    owner: str = ""  # Kind/name
    gang: str = ""  # likewise
    gpus: int = 0
    lost_seconds: int = 0  # for how long it had run, if it was a job


class TimelineEntry(_Stored, frozen=True):
    time: datetime
    reason: str
    message: str = ""


class RepairAttempt(_Stored, frozen=True):
    id: str
    remedy: str
    started: datetime
    result: str  # a RepairResult
    ended: datetime | None = None
    message: str = ""


class BurnInAttempt(_Stored, frozen=True):
    template: str
    started: datetime
    result: str  # a BurnInState, or Withdrawn
    ended: datetime | None = None
    score: float | None = None
    message: str = ""


class GpuUse(_Stored, frozen=True):
    """How many GPUs the unharmed pods used from this time on."""

    time: datetime
    gpus: int


class IncidentSpec(_Stored, frozen=True):
    """The node, and when the episode began."""

    node: str
    node_uid: str = msgspec.field(name="nodeUID")
    started: datetime
    provider_id: str = msgspec.field(default="", name="providerID")
    serial: str = ""
    product: str = ""
    gpus: int = 0
    driver_version: str = ""
    preview: bool = False  # it is what pools in Preview would have done


class IncidentStatus(_Stored, frozen=True):
    """What happened. The check, reason and message are those of the first failure."""

    phase: IncidentPhase
    pools: tuple[str, ...] = ()
    check: str = ""
    reason: str = ""
    message: str = ""
    note: str = ""  # the last reason that a person gave
    devices: tuple[FaultyGpu, ...] = ()
    serials_before: tuple[str, ...] = ()
    serials_after: tuple[str, ...] = ()
    kernel_lines: tuple[str, ...] = ()
    evicted: int = 0  # all of them; `pods` has the first MAX_PODS
    pods: tuple[EvictedPod, ...] = ()
    gpus_in_use: tuple[GpuUse, ...] = ()
    timeline: tuple[TimelineEntry, ...] = ()
    repairs: tuple[RepairAttempt, ...] = ()
    burn_ins: tuple[BurnInAttempt, ...] = ()
    ended: datetime | None = None
    ending: IncidentEnding | None = None
    lasted: str = ""  # for kubectl's column


class Incident(_Stored, frozen=True):
    spec: IncidentSpec
    status: IncidentStatus

    @property
    def name(self) -> str:
        return incident_name(self.spec)

    @property
    def kind(self) -> IncidentKind:
        return _KINDS.get(self.status.reason, IncidentKind.FAULT)

    @property
    def outcomes(self) -> list[str]:
        """What came of each repair. `Succeeded` only says that the remedy was carried out."""
        status, found = self.status, []
        retired = [each.time for each in status.timeline if each.reason == IncidentPhase.RETIRED]
        for each in status.repairs:
            later = each is not status.repairs[-1] or any(t >= each.started for t in retired)
            in_vain = later and each.result == RepairResult.SUCCEEDED
            found.append(f"{each.remedy} {'did not help' if in_vain else each.result}")
        return found


def incident_name(spec: IncidentSpec) -> str:
    """The same whichever operator works it out, so that no episode is stored twice."""
    node, time = spec.node[:200].rstrip(".-"), f"{spec.started.astimezone(UTC):%Y%m%d-%H%M%S}"
    return f"{node}-{time}-{_digest(spec.node_uid)[:4]}{'-preview' if spec.preview else ''}"


def node_label(node: str) -> str:
    """The node's name. One that is too long for a label is cut, and ends in a digest."""
    return node if len(node) <= _MAX_LABEL else f"{node[: _MAX_LABEL - 11]}-{_digest(node)[:10]}"


def format_span(seconds: float) -> str:
    """A length of time in its two largest units: `45s`, `12m30s`, `1h5m`, `3d`."""
    rest, parts = int(seconds), list[str]()
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def incident_to_json(incident: Incident) -> Json:
    """The whole object. `schema.nodeincident.within_bounds` makes it fit to store."""
    labels = {NODE_LABEL: node_label(incident.spec.node)}
    if incident.spec.preview:
        labels[PREVIEW_LABEL] = "true"
    elif incident.status.ended is None:
        labels[OPEN_LABEL] = "true"
    return {
        "apiVersion": API_VERSION,
        "kind": "NodeIncident",
        "metadata": {"name": incident.name, "labels": labels},
        **msgspec.json.decode(msgspec.json.encode(incident)),
    }


def incident_from_json(body: Json) -> Incident | None:
    """None for one that this version cannot read."""
    try:
        return msgspec.convert(body, Incident)
    except msgspec.ValidationError:
        return None


class _IncidentPage(msgspec.Struct):
    metadata: dict[str, Any]
    items: list[msgspec.Raw]


_LONG_HISTORY = 500
_decode_page = msgspec.json.Decoder(_IncidentPage).decode
_decode_incident = msgspec.json.Decoder(Incident).decode


async def count_incidents(cluster: Cluster) -> int:
    page: Json = await retrying(when=is_overload)(
        cluster.get, INCIDENTS_PATH, accept=METADATA_LIST, limit="1"
    )
    return len(page["items"] or ()) + int(page["metadata"].get("remainingItemCount", 0))


async def read_incidents(
    cluster: Cluster, *, node: str = "", previews: bool = False, page_size: int | None = None
) -> AsyncIterator[Incident]:
    """Every incident that this version can read, or those of one node. Only real ones by default.

    Without a `page_size`, a long history comes from the API server's cache in one answer. That can
    lag by a moment, and is several times faster than etcd.
    """

    def decode(raw: bytes) -> Json:
        return msgspec.structs.asdict(_decode_page(raw))

    query = {"labelSelector": f"{NODE_LABEL}={node_label(node)}"} if node else {}
    if page_size is None and await count_incidents(cluster) > _LONG_HISTORY:
        query["resourceVersion"] = "0"
    limit = str(page_size or 0)
    async for page in cluster.pages(INCIDENTS_PATH, decode=decode, limit=limit, **query):
        for item in page["items"]:
            try:
                incident = _decode_incident(item)
            except msgspec.ValidationError:
                continue
            if previews or not incident.spec.preview:
                yield incident
