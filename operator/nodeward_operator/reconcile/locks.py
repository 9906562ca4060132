"""Finds the labels and taints of a node that the API server refuses to change.

AKS, for one, guards those of its node pools. A patch is refused as a whole, so each part is tried
by itself in a dry run. The policy then leaves the refused parts alone and reports them.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from math import inf

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_operator.policy import CORDON, Node, NodePatch
from nodeward_operator.reconcile.node_writer import NodeWriter
from nodeward_operator.work.backoff import Backoff


@dataclass(slots=True)
class _NodeLocks:
    keys: frozenset[str] = frozenset()
    backoff: Backoff = field(default_factory=lambda: Backoff(30.0, 600.0))


class Locks:
    def __init__(self, clock: Clock, writer: NodeWriter) -> None:
        self._clock, self._writer = clock, writer
        self._by_node: dict[str, _NodeLocks] = {}

    def of(self, node: str) -> Set[str]:
        """The node's locked label keys and taint ids, and CORDON if that is locked."""
        locks = self._by_node.get(node)
        return locks.keys if locks else frozenset()

    def expire_in(self, node: str) -> float:
        """Seconds until the locked parts are worth another try."""
        locks = self._by_node.get(node)
        return locks.backoff.due - self._clock.monotonic() if locks and locks.keys else inf

    def expire(self, node: str) -> None:
        """Unlocks everything if it is time. What is still refused is then locked for longer."""
        if self.expire_in(node) <= 0:
            self._by_node[node].keys = frozenset()

    def forget(self, node: str) -> None:
        self._by_node.pop(node, None)

    async def discover(self, node: Node, patch: NodePatch) -> bool:
        """Finds the parts of a refused patch that are to blame. False if there is no new one."""
        if not await self._accepted(node, NodePatch(node.labels, node.taints, patch.record)):
            return False  # no label or taint is the cause
        refused = {key for key, part in _parts(node, patch) if not await self._accepted(node, part)}
        if refused <= self.of(node.name):
            return False
        locks = self._by_node.setdefault(node.name, _NodeLocks())
        locks.keys |= refused
        locks.backoff.fail(self._clock.monotonic())
        return True

    async def _accepted(self, node: Node, patch: NodePatch) -> bool:
        try:
            await self._writer.dry_run(node, patch)
        except ApiError as error:
            if error.denied:
                return False
            raise
        return True


def _parts(node: Node, patch: NodePatch) -> Iterator[tuple[str, NodePatch]]:
    """Each label, taint and cordon that changes, as a patch that changes nothing else."""
    unchanged = NodePatch(node.labels, node.taints, None)
    for key in _differing(node.labels, patch.labels):
        labels = {name: value for name, value in node.labels.items() if name != key}
        if key in patch.labels:
            labels[key] = patch.labels[key]
        yield key, replace(unchanged, labels=labels)
    old, new = ({taint.id: taint for taint in each.taints} for each in (node, patch))
    for key in _differing(old, new):
        taints = [taint for taint in node.taints if taint.id != key]
        if key in new:
            taints.append(new[key])
        yield key, replace(unchanged, taints=tuple(taints))
    if patch.cordon is not None:
        yield CORDON, replace(unchanged, cordon=patch.cordon)


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]
