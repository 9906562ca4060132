"""What the operator decides for each node of a snapshot."""

from collections.abc import Iterable

from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.terminal.progress import Advance, counted, unseen
from nodeward_operator.policy import Decision, Ledger, step


def decide_all(snapshot: Snapshot, advance: Advance = unseen) -> dict[str, Decision]:
    """Decides each node's next step. No pods are read, so a node that is due does not drift."""
    decider = FleetDecisions()
    decider.update(snapshot, counted(list(snapshot.nodes), "Deciding", advance))
    return decider.decisions


class FleetDecisions:
    """Keeps each node's decision. As in the operator, all are counted before any gets a slot."""

    def __init__(self) -> None:
        self.decisions: dict[str, Decision] = {}
        self.ledger = Ledger()
        self._in_line: set[str] = set()  # their turn depends on other nodes

    def update(self, snapshot: Snapshot, changed: Iterable[str]) -> None:
        """Decides the `changed` nodes again, and those that wait for the budget."""

        def decide_one(name: str, *, counted: bool) -> None:
            self.decisions[name] = step(
                snapshot.world,
                snapshot.nodes[name],
                snapshot.reports.get(name),
                self.ledger,
                now=snapshot.now,
                counted=counted,
            )

        for name in changed:
            self._in_line.discard(name)
            if name in snapshot.nodes:
                decide_one(name, counted=False)
            elif self.decisions.pop(name, None):
                self.ledger.forget(name)
        self._in_line.update(self.ledger.waiting)
        for name in sorted(self._in_line):
            decide_one(name, counted=True)
