"""Takes a node's statuses to where users see them: pool status, Events and the Node condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodeward_api.clock import Clock
from nodeward_api.pool import Pool
from nodeward_api.record import Record
from nodeward_api.status import Reason, State
from nodeward_operator.cache.cache import Cache
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.world import Node
from nodeward_operator.status.events import Event, Events, Subject, node_events
from nodeward_operator.status.node_condition import ConditionWriter
from nodeward_operator.status.pools import Statuses


@dataclass
class StatusPublisher:
    clock: Clock
    cache: Cache
    statuses: Statuses
    events: Events
    condition: ConditionWriter | None

    def announce(self, node: Node, statuses: Mapping[str, MemberStatus]) -> None:
        """Shows statuses that are now true, with their Events. `node` is from before the patch."""
        before = self.statuses.put(node.name, statuses)
        if isinstance(node.record, Record):
            for event in node_events(node, before, self._enforced(statuses), self.clock.now()):
                self.events.post(event)

    async def publish(self, node: Node, statuses: Mapping[str, MemberStatus]) -> None:
        """Like `announce`, and also writes the Node condition."""
        self.announce(node, statuses)
        if self.condition:
            await self.condition.show(node.name, self._enforced(statuses))

    def _enforced(self, statuses: Mapping[str, MemberStatus]) -> dict[str, MemberStatus]:
        pools = self.cache.world.pools
        return {
            name: status
            for name, status in statuses.items()
            if status.member
            and isinstance(pool := pools.get(name), Pool)
            and pool.spec.mode == "Enforce"
        }

    def announce_reopening(self, node: Node, checks: Sequence[str]) -> None:
        failing = ", ".join(checks)
        message = f"it takes pods again although it still fails {failing}: no pool checks that now"
        about = Subject("Node", node.name, node.uid)
        self.events.post(Event(about, True, "Reopened", failing, message, self.clock.now()))

    def show(self, node: str, statuses: Mapping[str, MemberStatus]) -> None:
        """Changes only the pools' status."""
        self.statuses.put(node, statuses)

    def show_undecided(self, node: Node, message: str) -> None:
        """Names a node in its pools' status, or in every pool's if it has none."""
        recorded = node.known_record.pools
        states = {pool: entry.state for pool, entry in recorded.items()}
        statuses = {
            pool: MemberStatus(state, Reason.PATCH_FAILED, message, member=pool in recorded)
            for pool, state in (
                states or dict.fromkeys(self.cache.world.pools, State.PENDING)
            ).items()
        }
        self.show(node.name, statuses)
