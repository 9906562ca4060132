"""The annotation `nodeward.io/state`: a Node's phase, what nodeward set, and what was there before.

This is a stored format. A new optional field needs no new version; any other change does, with a
step in `migration`. Times are seconds since the epoch, and fields at their default are left out.
"""

import json
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import TypeAdapter, ValidationError

from nodeward_api.checks import Harm
from nodeward_api.migration import from_version_1
from nodeward_api.repair import WITHDRAWN_SUFFIX, BurnInState, Provider, RepairResult, Slot
from nodeward_api.status import Phase, State
from nodeward_api.stored import Number, stored
from nodeward_api.wait import Wait

VERSION = 2


@stored
@dataclass(frozen=True, slots=True)
class Mark:
    """One label, or one taint under the key `key:effect`."""

    value: str
    pools: tuple[str, ...]
    before: str | None = None
    withdrawn: bool = False
    rounds: tuple[Number, ...] = ()  # when nodeward last undid someone's edit

    @property
    def expected(self) -> str | None:
        return None if self.withdrawn else self.value


@stored
@dataclass(frozen=True, slots=True)
class Entry:
    """A member's place in one pool, with the settings that outlast the pool."""

    state: State
    since: Number
    retain: bool = False  # onDelete, which cannot be read once the pool is gone
    exclusive: bool = False  # onDrift.exclusive, which also holds while it is not in force
    joined: Number = 0  # when it became a member, if it has never been Ready since


@stored
@dataclass(frozen=True, slots=True)
class Proof:
    """What the node has shown, to whichever pool."""

    passed: tuple[str, ...] = ()  # checks by name, and requirements by key
    gpus: Number = 0  # how many it was admitted with
    boot: str = ""  # the last boot that a pool has seen
    links: dict[str, Number] = field(default_factory=dict)  # its links and sensors at admission
    accepted: Number = 0  # when `nodeward accept` last took those as they were. The agent reads it
    serials: str = ""  # of its GPUs, with spaces between them


NO_PROOF = Proof()


@stored
@dataclass(frozen=True, slots=True)
class Fault:
    """A check that has failed, until it has passed again for long enough."""

    harm: Harm
    reason: str = ""
    run: str = ""  # in which it was first seen to fail
    proven: bool = False  # the node had passed it, so this is news about the hardware
    passes: bool = False  # by the last evidence
    since: Number | None = None  # its timer, to drift or to recovery; None without evidence
    unknown_since: Number | None = None  # the one report in which it is Unknown
    lasted: bool = False  # a drain has begun for it, so an outage does not restart its timer
    repairable: bool = True
    gpus: dict[str, str] = field(default_factory=dict)  # if only these fail: UUIDs, by address


class WholeNodeCause(StrEnum):
    NODE_FAULT = "NodeFault"
    OTHER_POOL = "OtherPool"
    NO_GPU_LEFT = "NoGPULeft"
    DEVICE_PLUGIN = "DevicePlugin"
    UNMATCHED = "Unmatched"
    RULE_REFUSED = "RuleRefused"
    RULE_IGNORED = "RuleIgnored"
    REMEDY = "Remedy"


@stored
@dataclass(frozen=True, slots=True)
class WholeNode:
    """Why the node is closed, although a pool says `close: GPUs`."""

    cause: WholeNodeCause
    detail: str = ""


@stored
@dataclass(frozen=True, slots=True)
class Drain:
    since: Number  # 0 once it is stopped, while the pods that it evicted still leave
    pool: str = ""  # whose onDrift decides; empty if only a repair needs the node
    no_execute: bool = False
    slots: tuple[str, ...] = ()  # the pools in which it counts against onDrift.maxConcurrent
    gpus_only: bool = False  # the node is open, and only the pods on its closed GPUs leave


@stored
@dataclass(frozen=True, slots=True)
class Request:
    """What the agent, or another remediator, is asked to do once."""

    id: str
    since: Number
    faults: dict[str, str] = field(default_factory=dict)  # check and reason; none if by hand
    devices: tuple[str, ...] = ()  # the GPUs to reset, by UUID or address
    withdrawn: bool = False
    sent: Provider | None = None  # who has been asked for a new node, which cannot be taken back

    @property
    def notice(self) -> str:
        """The annotation on the report that tells the agent of this."""
        return self.id + WITHDRAWN_SUFFIX if self.withdrawn else self.id


@stored
@dataclass(frozen=True, slots=True)
class Attempt:
    remedy: str
    result: RepairResult
    message: str = ""


@stored
@dataclass(frozen=True, slots=True)
class Repair:
    """It lasts, from one attempt to the next, until the node is no worse than before."""

    pool: str  # whose settings and budget apply
    since: Number  # when it began, or its last attempt ended
    boot: str  # the only boot in which a request counts
    remedy: str = ""  # the next or the current one: a Remedy, HAND_OFF or REPLACE
    manual: bool = False  # it began with `nodeward repair`
    reason: str = ""  # that was given for it
    heeds_cordon: bool = False  # it was asked for before anyone cordoned the node
    known: tuple[str, ...] = ()  # the faults that the node had already, and that it is not for
    slot: Slot | None = None
    paused_since: Number = 0  # GPU Operator's pods are paused for a reset
    request: Request | None = None
    tried: tuple[Attempt, ...] = ()
    retry: Wait | None = None  # after a request that could not be made, or was turned down


@stored
@dataclass(frozen=True, slots=True)
class BurnIn:
    """One test of the node: due, under way or ended."""

    state: BurnInState
    template: str
    since: Number  # in this state
    boot: str = ""  # that the run belongs to
    score: float | None = None
    message: str = ""
    proven: bool = False  # this node has passed this template before
    crowded: bool = False  # its pod found no free GPUs
    model: str = ""  # of the GPUs, since only like nodes' scores compare
    began: Number = 0  # of one that has ended
    round: Number = 0  # 0 on a closed node; 1 for a retest; 2 where that repeats a failed one

    @property
    def in_doubt(self) -> bool:
        """True for a retest that has failed only once."""
        return self.state.failed and self.round == 1


@stored
@dataclass(frozen=True, slots=True)
class NodeTask:
    """What the operator keeps up for this node: a burn-in pod, a hand-off or a replacement."""

    name: str  # unique to one run or attempt
    api_version: str  # this and the rest name its template; for REPLACE, that is the provider
    kind: str
    namespace: str
    template: str


@stored
@dataclass(frozen=True, slots=True)
class Record:
    version: int
    node: str = ""  # its uid
    phase: Phase = Phase.IN_SERVICE
    since: Number = 0  # in this phase
    wait: Wait | None = None
    pools: dict[str, Entry] = field(default_factory=dict)
    labels: dict[str, Mark] = field(default_factory=dict)
    taints: dict[str, Mark] = field(default_factory=dict)
    cordon: Mark | None = None
    annotations: tuple[str, ...] = ()  # those of other controllers that nodeward has added
    proof: Proof = NO_PROOF

    faults: dict[str, Fault] = field(default_factory=dict)  # by check name or requirement key
    flaps: Number = 0  # failures in quick succession
    restarted: bool = False  # it has not been in service since a reboot or a driver upgrade
    upgrading: bool = False  # a driver upgrade is announced in the node's labels
    upgraded_at: Number = 0  # when that announcement last ended
    episode: Number = 0  # when the failure or repair that keeps it closed began; one NodeIncident
    planned: bool = False  # a person began that episode, and no fault

    closed_gpus: dict[str, Number] = field(default_factory=dict)  # on an open node: since when
    whole_node: WholeNode | None = None
    drain: Drain | None = None
    holders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each pod's GPUs, by uid
    repair: Repair | None = None
    attempts: tuple[Number, ...] = ()  # when its latest repairs ended
    retired: str = ""  # why it stays closed until `nodeward release`
    retired_by_hand: bool = False
    rollout: Number = 0  # when the last `nodeward repair` that covers it was given
    burn_in: BurnIn | None = None  # the one to pass while it is closed, or the last that it passed
    retest: BurnIn | None = None  # on an open node; one that is due may begin from its `since`
    test_asked: bool = False  # by `nodeward test`
    tests: tuple[BurnIn, ...] = ()  # its first result, and the latest
    task: NodeTask | None = None  # kept until that object is gone again

    @property
    def has_slot(self) -> bool:
        return bool((self.drain and self.drain.slots) or (self.repair and self.repair.slot))

    @property
    def in_service(self) -> bool:
        """True if nothing is closed: neither the node, nor one of its GPUs."""
        return self.phase is Phase.IN_SERVICE and not self.closed_gpus

    @property
    def in_rollout(self) -> bool:
        """True until the repair that a person asked for has ended well."""
        return self.repair is not None and self.repair.manual

    @property
    def last_test(self) -> BurnIn | None:
        return self.tests[-1] if self.tests else None

    @property
    def is_being_replaced(self) -> bool:
        return bool(self.repair and self.repair.request and self.repair.request.sent)

    @property
    def empty(self) -> bool:
        marks = self.labels or self.taints or self.cordon or self.annotations
        return not (self.pools or marks or self.faults or self.repair or self.retired or self.task)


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
        return _of_another_version(text)
    return record if record.version == VERSION else _of_another_version(text)


def _of_another_version(text: str) -> Record | UnreadableRecord:
    try:
        body = json.loads(text)
        if body["version"] > VERSION:
            return UnreadableRecord("is from a newer nodeward; upgrade nodeward")
        if body["version"] == 1:
            return _ADAPTER.validate_json(json.dumps(from_version_1(body)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return UnreadableRecord("is damaged; remove it, and the node's labels count as set by hand")
