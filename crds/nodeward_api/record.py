"""The annotation `nodeward.io/state`: what nodeward set on a Node, and what was there before.

This is a stored format. A new optional field needs no new version; any other change does, with a
migration. Times are seconds since the epoch, and fields at their default are left out.
"""

import json
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic.alias_generators import to_camel

from nodeward_api.pool import Action
from nodeward_api.repair import BurnInState, RepairPhase, RepairResult
from nodeward_api.status import State

VERSION = 1

_stored = with_config(ConfigDict(alias_generator=to_camel, strict=True))
_Number = Annotated[int, Field(ge=0, lt=2**36)]


@_stored
@dataclass(frozen=True, slots=True)
class Mark:
    """One label, or one taint under the key `key:effect`."""

    value: str
    pools: tuple[str, ...]
    before: str | None = None
    withdrawn: bool = False
    rounds: tuple[_Number, ...] = ()  # when nodeward last undid someone's edit

    @property
    def expected(self) -> str | None:
        return None if self.withdrawn else self.value


@_stored
@dataclass(frozen=True, slots=True)
class Entry:
    """A member's place in one pool."""

    state: State
    since: _Number
    retain: bool = False  # the pool's onDelete, which cannot be read once the pool is gone

    # 0.1.0 kept proof here, for each pool. These are read once, into `Record.proof`.
    spec: str = ""
    gpus: _Number = 0
    boot: str = ""

    # The current failure.
    fault: bool = False  # it has failed a check that it had passed, and is not yet Ready again
    severe: bool = False  # the failure is one that the pool evicts for
    restart: bool = False  # it follows a reboot or an announced driver upgrade
    failing_since: _Number | None = None
    passing_since: _Number | None = None
    failures: _Number = 0  # in quick succession

    # What is being done about it.
    action: Action | None = None
    action_since: _Number = 0
    slot: bool = False

    unknown_since: _Number | None = None  # the report in which the failing check turned Unknown
    harmless: bool = False  # by the last evidence, nothing fails that could evict
    joined: _Number = 0  # when it became a member, if it has never been Ready since
    exclusive: bool = False  # onDrift.exclusive, which also holds while the pool is not in force


@_stored
@dataclass(frozen=True, slots=True)
class Proof:
    """What the node has shown, to whichever pool."""

    passed: tuple[str, ...] = ()  # checks by name, and requirements by key
    gpus: _Number = 0  # how many it was admitted with
    boot: str = ""  # the last boot that a pool has seen
    links: dict[str, _Number] = field(default_factory=dict)  # its ports and links at admission


NO_PROOF = Proof()


@_stored
@dataclass(frozen=True, slots=True)
class Repair:
    """The repair under way. It lasts, from one attempt to the next, until the node passes."""

    pool: str  # whose settings and budget apply
    phase: RepairPhase
    since: _Number  # in this phase
    boot: str  # the only boot in which the request counts
    remedy: str = ""  # of this attempt: a Remedy, or HAND_OFF
    id: str = ""  # of this attempt, from when it is requested
    devices: tuple[str, ...] = ()  # the GPUs to reset, by UUID or address
    tried: tuple[str, ...] = ()
    manual: bool = False  # asked for with `nodeward repair`
    slot: bool = False  # it counts against repair.maxConcurrent
    result: RepairResult | None = None  # of the last attempt
    message: str = ""


@_stored
@dataclass(frozen=True, slots=True)
class BurnIn:
    """The test that the node has to pass while it is closed, or the last one that it passed."""

    state: BurnInState
    template: str
    since: _Number  # in this state
    boot: str = ""  # that the run belongs to
    score: float | None = None
    message: str = ""


@_stored
@dataclass(frozen=True, slots=True)
class Errand:
    """An object that the operator keeps for this node: a burn-in pod, or a hand-off request."""

    name: str  # unique to one run or attempt
    api_version: str  # this and the rest name its template
    kind: str
    namespace: str
    template: str


@_stored
@dataclass(frozen=True, slots=True)
class Record:
    version: int
    node: str = ""  # its uid
    pools: dict[str, Entry] = field(default_factory=dict)
    labels: dict[str, Mark] = field(default_factory=dict)
    taints: dict[str, Mark] = field(default_factory=dict)
    proof: Proof = NO_PROOF
    # The checks that keep the node closed, each with the run in which it was first seen to fail.
    failing: dict[str, str] = field(default_factory=dict)
    cordon: Mark | None = None
    upgrading: bool = False  # a driver upgrade is announced in the node's labels
    upgraded_at: _Number = 0  # when that announcement last ended
    episode: _Number = 0  # when the failure or repair that keeps it closed began; one NodeIncident
    repair: Repair | None = None
    attempts: tuple[_Number, ...] = ()  # when its latest repairs were requested
    retired: str = ""  # why it stays closed until `nodeward release`
    burn_in: BurnIn | None = None
    errand: Errand | None = None  # kept until that object is gone again

    @property
    def empty(self) -> bool:
        marks = self.labels or self.taints or self.cordon
        return not (
            self.pools or marks or self.failing or self.repair or self.retired or self.errand
        )


@dataclass(frozen=True, slots=True)
class UnreadableRecord:
    problem: str


NO_RECORD = Record(VERSION)
_ADAPTER = TypeAdapter(Record)


def record_to_text(record: Record) -> str:
    return _ADAPTER.dump_json(record, by_alias=True, exclude_defaults=True).decode()


def record_from_text(text: str | None) -> Record | UnreadableRecord:
    if text is None:
        return NO_RECORD
    try:
        record = _ADAPTER.validate_json(text)
    except ValidationError:
        return _unreadable(text)
    return record if record.version == VERSION else _unreadable(text)


def _unreadable(text: str) -> UnreadableRecord:
    try:
        newer = json.loads(text)["version"] > VERSION
    except (ValueError, LookupError, TypeError, RecursionError):
        newer = False
    if newer:
        return UnreadableRecord("is from a newer nodeward; upgrade nodeward")
    return UnreadableRecord("is damaged; remove it, and the node's labels count as set by hand")
