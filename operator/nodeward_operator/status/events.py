"""Kubernetes Events. They are a courtesy, so they wait behind patches and may be dropped."""

import hashlib
import logging
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import API_VERSION, EVENT_SOURCE, EVENTS_PATH
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.retry import retrying
from nodeward_api.status import Reason, State
from nodeward_api.text import printable
from nodeward_api.units import format_time
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.world import Node
from nodeward_operator.work.queue import WorkQueue
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_BACKLOG = 5000
_TROUBLE = (State.REFUSED, State.SUSPECT, State.DRIFTED)


class Subject(NamedTuple):
    kind: str
    name: str
    uid: str


@dataclass(frozen=True, slots=True)
class Event:
    about: Subject
    warning: bool
    reason: str
    cause: str
    message: str
    time: float
    count: int = 1

    @property
    def name(self) -> str:
        """The same for every repeat, also after a restart, so that repeats only raise a count."""
        digest = hashlib.sha256(f"{self.about.uid} {self.reason} {self.cause}".encode())
        return f"{self.about.name[:200].rstrip('.-')}.{digest.hexdigest()[:16]}"


def node_events(
    node: Node, before: Mapping[str, MemberStatus], after: Mapping[str, MemberStatus], now: float
) -> list[Event]:
    """`node` is as it was before the patch. A plain admission is no news, and has no Event."""
    recorded = node.known_record.pools
    events = []
    for pool, status in after.items():
        was = recorded[pool].state if pool in recorded else None
        new_cause = pool in before and before[pool].reason != status.reason
        if status.state in _TROUBLE and (was is not status.state or new_cause):
            recovering = status.reason == Reason.RECOVERING
            reason = "Recovering" if recovering else str(status.state)
            event = (not recovering, reason, status.explanation)
        elif status.reason == Reason.WAIVED and (was in _TROUBLE or new_cause):
            event = (False, Reason.WAIVED.value, status.message)
        elif status.reason in (Reason.RETEST_FAILED, Reason.RETEST_BLOCKED) and new_cause:
            event = (True, str(status.reason), status.message)
        elif status.state is State.READY and was in _TROUBLE:
            event = (False, "Admitted" if was is State.REFUSED else "Recovered", "it passes")
        else:
            continue
        warning, reason, message = event
        about, cause = Subject("Node", node.name, node.uid), f"{pool} {status.reason}"
        events.append(Event(about, warning, reason, cause, f"pool {pool}: {message}", now))
    return events


class Events:
    def __init__(self, cluster: Cluster, gate: Gate, queue: WorkQueue, changed: Signal) -> None:
        self._cluster = cluster
        self._gate = gate
        self._queue = queue
        self._changed = changed
        self._backlog = OrderedDict[str, Event]()

    def post(self, event: Event) -> None:
        if waiting := self._backlog.pop(event.name, None):
            event = replace(event, count=waiting.count + 1)
        self._backlog[event.name] = event
        if len(self._backlog) > _BACKLOG:
            self._backlog.popitem(last=False)
        if self._queue.idle:
            self._changed.notify()

    async def run(self) -> None:
        while True:
            await self._changed.until(
                lambda: self._backlog and self._queue.idle and self._gate.open
            )
            try:
                await retrying(attempts=3)(self._write, self._backlog.popitem(last=False)[1])
            except (NodewardError, ClosedError) as error:
                log.warning("dropped an Event: %s", str(error) or "writes are frozen")

    async def _write(self, event: Event) -> None:
        body, path = _event_to_json(event), f"{EVENTS_PATH}/{event.name}"
        async with self._gate.writing():
            try:
                await self._cluster.create(EVENTS_PATH, body)
            except ApiError as error:
                if error.status != 409:
                    raise
                # The answer has the count, so the operator needs no right to read Events.
                latest = {key: body[key] for key in ("message", "lastTimestamp")}
                count = (await self._cluster.merge(path, latest)).get("count", 1)
                await self._cluster.merge(path, {"count": count + event.count})


def _event_to_json(event: Event) -> Json:
    version = "v1" if event.about.kind == "Node" else API_VERSION
    return {
        "metadata": {"name": event.name},
        "involvedObject": {"apiVersion": version, **event.about._asdict()},
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": printable(event.message)[:MAX_MESSAGE],
        "source": {"component": "nodeward"},
        "reportingComponent": EVENT_SOURCE,
        "firstTimestamp": format_time(event.time),
        "lastTimestamp": format_time(event.time),
        "count": event.count,
    }
