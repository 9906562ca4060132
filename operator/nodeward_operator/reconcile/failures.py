"""The nodes on which the last attempt failed: when to try again, and what status says meanwhile."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.retry import is_transient
from nodeward_api.status import Reason, State
from nodeward_operator.policy import Decision, MemberStatus
from nodeward_operator.policy.world import Node
from nodeward_operator.work.backoff import Backoff

_LONGEST = 60.0
_WITH_A_SLOT = 10.0  # other nodes wait for this one
_AFTER_A_REFUSAL = 10.0  # which, unlike an outage, seldom ends within seconds
_LASTING = 10.0  # a failure that is older than this is the operator's trouble too


@dataclass(slots=True)
class Failure:
    since: float
    message: str = ""
    change: str = ""  # what the failed attempt set out to do
    backoff: Backoff = field(default_factory=lambda: Backoff(1.0, _LONGEST))


class Failures:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.by_node: dict[str, Failure] = {}  # the oldest first

    def record(self, node: str, error: Exception, change: str, *, has_slot: bool) -> float:
        """Returns how long to wait before the next attempt."""
        now = self._clock.monotonic()
        failure = self.by_node.setdefault(node, Failure(now))
        failure.message, failure.change = _describe(error), change
        failure.backoff.longest = _WITH_A_SLOT if has_slot else _LONGEST
        wait = error.retry_after if isinstance(error, ApiError) else 0.0
        if is_refusal(error):
            wait = max(wait, _AFTER_A_REFUSAL)
        return failure.backoff.fail(now, at_least=wait)

    def clear(self, node: str) -> None:
        self.by_node.pop(node, None)

    @property
    def problem(self) -> str:
        """A sentence about the nodes that have kept failing. Empty if there are none."""
        now = self._clock.monotonic()
        nodes = [name for name, each in self.by_node.items() if now - each.since > _LASTING]
        if not nodes:
            return ""
        others = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
        return f"cannot update node {nodes[0]}{others}: {self.by_node[nodes[0]].message}"


def is_refusal(error: Exception) -> bool:
    return not is_transient(error) or (isinstance(error, ApiError) and error.from_webhook)


def _describe(error: Exception) -> str:
    if isinstance(error, ApiError):
        return f"the API server refused the operator's request: {error}"
    if is_transient(error):
        return f"the operator's request got no answer: {error}"
    return f"the operator failed on this node ({error!r}); see its log"


def unwritten(node: Node, decision: Decision, message: str) -> Mapping[str, MemberStatus]:
    """The statuses of a node that could not be updated, which claim only what is on the Node."""
    recorded = node.known_record.pools
    statuses = dict(decision.pools)
    members = {pool for pool, status in statuses.items() if status.member}
    for pool in (_pools_that_change(node, decision) & statuses.keys()) or members:
        statuses[pool] = replace(
            statuses[pool],
            state=recorded[pool].state if pool in recorded else State.PENDING,
            reason=Reason.PATCH_FAILED,
            message=message,
            wait=None,
            next_step="",
            available=False,
        )
    return statuses


def _pools_that_change(node: Node, decision: Decision) -> set[str]:
    old = node.known_record
    new = decision.patch.record or old
    pools = {name for name in old.pools | new.pools if old.pools.get(name) != new.pools.get(name)}
    for before, after in ((old.labels, new.labels), (old.taints, new.taints)):
        for key, mark in (before | after).items():
            if before.get(key) != after.get(key):
                pools.update(mark.pools)
    return pools
