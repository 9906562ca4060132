"""The running totals behind the budget."""

from collections.abc import Iterable

from nodeward_api.record import Record
from nodeward_operator.policy.budget import CLUSTER, NOTHING, Budget, Tallies, Tally
from nodeward_operator.policy.world import Node


class Ledger:
    """A slot counts from before its patch is sent until its release is confirmed."""

    def __init__(self) -> None:
        self.totals: dict[str, Tally] = {}
        self.revision = 0
        self._shares: dict[str, Tallies] = {}
        self._unconfirmed: dict[str, tuple[str, set[str]]] = {}

    def budget(self, name: str, *, complete: bool) -> Budget:
        return Budget(self.totals, self._shares.get(name, {}), complete)

    def enter(self, node: Node, share: Tallies) -> None:
        slots = {scope for scope, tally in share.items() if tally.slots}
        # A patch that got no answer can still land for as long as the Node keeps its version.
        version, earlier = self._unconfirmed.pop(node.name, ("", set()))
        if version == node.version:
            slots |= earlier
        recorded = set(_recorded_slots(node))
        if slots - recorded:
            self._unconfirmed[node.name] = (node.version, slots)
        if slots := slots | recorded:
            share = {**share, **{s: share.get(s, NOTHING)._replace(slots=1) for s in slots}}
        self._replace(node.name, share)

    def forget(self, name: str) -> None:
        self._unconfirmed.pop(name, None)
        self._replace(name, {})
        del self._shares[name]

    def _replace(self, name: str, share: Tallies) -> None:
        old = self._shares.setdefault(name, {})
        if old == share:
            return
        self._shares[name] = share
        self.revision += 1
        for sign, tallies in ((-1, old), (1, share)):
            for scope, tally in tallies.items():
                self.totals[scope] = self.totals.get(scope, NOTHING).plus(tally, sign)


def _recorded_slots(node: Node) -> Iterable[str]:
    if isinstance(node.record, Record):
        for pool, entry in node.record.pools.items():
            if entry.slot:
                yield from (pool, CLUSTER)
