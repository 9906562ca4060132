"""Writes the Node condition: its own patch to `nodes/status`, and only when its status changes."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_api.clock import Clock
from nodeward_api.cluster import STRATEGIC_PATCH, Cluster, Json
from nodeward_api.names import NODE_CONDITION, NODES_PATH
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.text import printable
from nodeward_api.units import format_time
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import Gate
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.summary import Readiness, readiness

REMOVAL: Json = {"status": {"conditions": [{"type": NODE_CONDITION, "$patch": "delete"}]}}


@dataclass
class ConditionWriter:
    cluster: Cluster
    clock: Clock
    cache: Cache
    gate: Gate

    async def show(self, name: str, memberships: Mapping[str, MemberStatus]) -> None:
        """Writes the condition if its status has changed. The caller holds a turn of the gate."""
        node, wanted = self.cache.nodes.items.get(name), readiness(memberships)
        if node is None or node.shown_ready == wanted.status:
            return
        patch = _patch(wanted, format_time(self.clock.now())) if wanted.status else REMOVAL
        self.gate.check()
        path = f"{NODES_PATH}/{name}/status"
        answer = await self.cluster.call("PATCH", path, patch, content_type=STRATEGIC_PATCH)
        self.cache.nodes.observe(answer)


def _patch(wanted: Readiness, now: str) -> Json:
    condition = {
        "type": NODE_CONDITION,
        "status": wanted.status,
        "reason": printable(wanted.reason),
        "message": printable(wanted.message)[:MAX_MESSAGE],
        "lastTransitionTime": now,
        "lastHeartbeatTime": now,
    }
    return {"status": {"conditions": [condition]}}
