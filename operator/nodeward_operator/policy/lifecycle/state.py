"""What the transitions of one step share."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from math import ceil, inf

from nodeward_api.pool import Pool
from nodeward_api.record import Record
from nodeward_api.repair import Slot
from nodeward_api.status import Phase
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy import (
    events,
    faults,
)
from nodeward_operator.policy.budget import Budget
from nodeward_operator.policy.drain import PodFate
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.line import Place
from nodeward_operator.policy.membership import Membership, NodePools
from nodeward_operator.policy.settings import Settings
from nodeward_operator.policy.world import DraDevice, Pod, TaskStatus, World

# The answer needs the node's pods, or all nodes to be counted. Until then nothing changes.
UNDECIDED = Wait(WaitReason.DECIDING)
_NOTHING_DUE = Settings()


@dataclass(slots=True)
class Lifecycle:
    """One step of one node. It has the `record` as it changes, and what the operator must do."""

    world: World
    evidence: Evidence
    pools: NodePools
    budget: Budget
    pods: tuple[Pod, ...] | None
    task: TaskStatus | None
    now: float
    can_close: bool  # False where the API server refuses both the taint and the cordon
    can_taint: bool  # False where NoExecute would lock out an installer, or is refused
    locked: Set[str]
    record: Record

    closed: bool = False
    news: list[events.Event] = field(default_factory=list)
    fates: tuple[PodFate, ...] = ()
    evict: tuple[PodFate, ...] = ()
    notice: str = ""
    may_replace: bool = False  # all that the request for a new node rests on holds in this step
    request_label: Mapping[str, str] = field(default_factory=dict)  # that asks for the new node
    device_rules: frozenset[DraDevice] = frozenset()  # the devices to keep from new claims
    place: Place | None = None  # in the line for planned work
    wake_at: float = inf
    needs_pods: bool = False
    needs_budget: bool = False
    needs_demand: bool = False
    tracked: faults.Tracked = field(init=False)
    settings: Settings = _NOTHING_DUE
    slot: Slot | None = None  # the repair slot that this step still needs
    pausing: bool = False

    @property
    def held(self) -> bool:
        return self.now < self.evidence.node.held_until

    @property
    def keeps_its_cordon(self) -> bool:
        node = self.evidence.node
        return node.own_cordon and node.cordoned and bool(self.evidence.neighbour)

    @property
    def fixable(self) -> bool:
        return any(check.remedy for check in self.tracked.failures.values())

    @property
    def repair_pools(self) -> tuple[Pool, ...]:
        return (self.settings.repair.pool,) if self.settings.repair else ()

    def awaits_checks(self, member: Membership) -> bool:
        """True for a node that has failed or rebooted, until all of this pool's checks answer."""
        if not (member.admitted and (member.unknown or (member.unread_fact and member.joined))):
            return False
        entry = self.record.pools.get(member.pool.name)
        was_closed = entry and entry.state.troubled and self.record.phase is not Phase.IN_SERVICE
        return bool(was_closed or (self.tracked.rebooted and member.results))

    def ask_for_a_report(self, not_before: float) -> None:
        if self.now < ceil(not_before):
            self.wake(ceil(not_before))
        else:
            self.notice = f"report-{int(self.evidence.written)}-{ceil(not_before)}"

    def wake(self, moment: float) -> None:
        if moment > self.now:
            self.wake_at = min(self.wake_at, moment)
