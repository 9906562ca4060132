"""What one decision adds to a node's incident. Text from the node is made printable here."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from nodeward_api.checks import Check
from nodeward_api.incident import MAX_NOTE, FaultyGpu, IncidentEnding, IncidentSpec, PlannedReason
from nodeward_api.record import Record
from nodeward_api.replacements import replacement_key
from nodeward_api.report import MAX_NAME
from nodeward_api.status import Phase
from nodeward_api.text import printable
from nodeward_api.wait import WaitReason
from nodeward_operator.policy import Node, World
from nodeward_operator.policy.events import Event


class Cause(NamedTuple):
    check: str
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class Update:
    """Two are equal if the second is no news."""

    spec: IncidentSpec
    time: datetime = field(compare=False)
    phase: Phase | None = None
    pools: tuple[str, ...] = ()
    cause: Cause | None = None
    devices: tuple[FaultyGpu, ...] = ()
    kernel_lines: tuple[str, ...] = ()
    retired: str = ""
    note: str = ""
    serials: tuple[str, ...] = ()
    events: tuple[Event, ...] = ()
    gpus_in_use: int | None = None
    ending: IncidentEnding | None = None
    replacement_asked: bool = False


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def note(text: str, limit: int = MAX_NOTE) -> str:
    """The text as it is stored."""
    text = printable(str(text))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def episode_of(node: Node) -> int:
    return node.known_record.episode


def cause_of(failures: tuple[Check, ...], record: Record) -> Cause | None:
    if record.planned:
        if record.retired_by_hand:
            return Cause("", PlannedReason.RETIREMENT, "it is retired by hand")
        if record.repair and record.repair.manual and (record.repair.slot or record.repair.tried):
            return Cause("", PlannedReason.REPAIR, f"{record.repair.remedy} was asked for")
        if record.wait and record.wait.reason is WaitReason.HELD:
            return Cause("", PlannedReason.HOLD, "it is held")
        return Cause("", PlannedReason.NEW_GPUS, "it has a GPU with a new serial")
    if not failures:
        return None
    check = failures[0]
    names = (note(check.name, MAX_NAME), note(check.reason or "CheckFail", MAX_NAME))
    return Cause(*names, note(check.message))


def persons_note(node: Node, record: Record) -> str:
    retirement = record.retired if record.retired_by_hand else ""
    return note(retirement or node.hold_reason or (record.repair.reason if record.repair else ""))


def why_pods_leave(node: str, failures: tuple[Check, ...], record: Record) -> str:
    """In words for their owners."""
    if failures:
        return in_words(failures[0], node)
    if record.retired_by_hand:
        return f"an administrator has retired node {node}"
    if record.repair and record.repair.manual:
        return f"an administrator asked for a repair of node {node} ({record.repair.remedy})"
    return f"node {node} is closed for repair"


def in_words(failure: Check, node: str) -> str:
    return f"node {node} fails {failure.name} ({failure.reason}): {failure.message}"


def the_end(spec: IncidentSpec, time: float, ending: IncidentEnding, world: World) -> Update:
    asked = replacement_key(spec.node_uid, spec.started.timestamp()) in (world.replacements or {})
    return Update(spec, moment(time), ending=ending, replacement_asked=asked)


def unseen_end(spec: IncidentSpec, node: Node | None, world: World, now: float) -> Update | None:
    """The end of an episode whose last event no operator recorded. None if it may go on."""
    if node is None or node.uid != spec.node_uid:
        return the_end(spec, now, IncidentEnding.NODE_DELETED, world)
    if spec.preview:
        return Update(spec, moment(now), ending=IncidentEnding.UNWATCHED)
    record, started = node.record, spec.started.timestamp()
    if not isinstance(record, Record) or record.episode == started:
        return None
    ended = record.episode or (record.since if record.since > started else now)
    ending = IncidentEnding.REOPENED if record.pools or record.episode else IncidentEnding.LEFT_POOL
    return the_end(spec, min(ended, now), ending, world)
