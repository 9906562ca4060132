"""Writes the Node condition: its own patch to `nodes/status`, and only when its status changes."""

import time
from collections.abc import Mapping

from nodeward_api.cluster import STRATEGIC_PATCH, Cluster, Json
from nodeward_api.names import NODE_CONDITION, NODES_PATH
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.units import format_time
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import Gate
from nodeward_operator.policy.decision import Standing
from nodeward_operator.policy.summary import Readiness, readiness

REMOVAL: Json = {"status": {"conditions": [{"type": NODE_CONDITION, "$patch": "delete"}]}}


async def show_readiness(
    cluster: Cluster, cache: Cache, gate: Gate, name: str, memberships: Mapping[str, Standing]
) -> None:
    node, wanted = cache.nodes.items.get(name), readiness(memberships)
    if node is None or node.shown_ready == wanted.status:
        return
    patch = _patch(wanted, format_time(time.time())) if wanted.status else REMOVAL
    async with gate.writing():
        path = f"{NODES_PATH}/{name}/status"
        cache.nodes.observe(await cluster.call("PATCH", path, patch, content_type=STRATEGIC_PATCH))


def _patch(wanted: Readiness, now: str) -> Json:
    condition = {
        "type": NODE_CONDITION,
        "status": wanted.status,
        "reason": wanted.reason,
        "message": wanted.message[:MAX_MESSAGE],
        "lastTransitionTime": now,
        "lastHeartbeatTime": now,
    }
    return {"status": {"conditions": [condition]}}
