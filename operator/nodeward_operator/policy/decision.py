"""The policy's output: one node's phase, its patch, its pods' fates, its wait and its events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf

from nodeward_api.checks import Check
from nodeward_api.record import NO_RECORD, NodeTask, Record
from nodeward_api.status import Phase
from nodeward_api.wait import Wait
from nodeward_operator.policy.budget import Tallies
from nodeward_operator.policy.drain import PodFate
from nodeward_operator.policy.events import Event
from nodeward_operator.policy.line import Place
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.patch import NodePatch
from nodeward_operator.policy.world import DraDevice


@dataclass(frozen=True, slots=True)
class Decision:
    patch: NodePatch
    pools: Mapping[str, MemberStatus] = field(default_factory=dict)  # each that can be read
    share: Tallies = field(default_factory=dict)  # what it adds to the budget, apart from slots
    failures: tuple[Check, ...] = ()  # what keeps it closed, the worst first
    events: tuple[Event, ...] = ()  # they have happened once the patch is stored
    fates: tuple[PodFate, ...] = ()  # while it is drained

    # For the operator to do, after the patch.
    evict: tuple[PodFate, ...] = ()
    notice: str = ""  # for the agent: it reports afresh, and looks at its Node for a request
    task: NodeTask | None = None  # decide again with its status
    task_wanted: bool = False  # it is to exist; otherwise it is to be deleted
    may_replace: bool = False  # the provider may be asked now
    irreversible: bool = False  # so all that it rests on is read afresh first

    # When to decide again.
    timer: float = inf
    stale_at: float = inf  # when its report is too old, unless a new one comes
    needs_pods: bool = False  # with the node's pods
    needs_budget: bool = False  # when the budget changes

    # The devices that are to have a DeviceTaintRule before the patch. None leaves the rules alone.
    device_rules: frozenset[DraDevice] | None = None
    place: Place | None = None  # in the line for planned work
    needs_demand: bool = False  # it has to know the node's `demand` and `load`

    @property
    def record(self) -> Record:
        return self.patch.record or NO_RECORD

    @property
    def phase(self) -> Phase:
        return self.record.phase

    @property
    def wait(self) -> Wait | None:
        return self.record.wait

    @property
    def requeue_at(self) -> float:
        return min(self.timer, self.stale_at)
