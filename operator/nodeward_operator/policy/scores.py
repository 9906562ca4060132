"""The burn-in results of all nodes, against which one node's is judged."""

from math import inf
from statistics import median

from nodeward_api.record import BurnIn, Record
from nodeward_api.repair import BurnInState
from nodeward_operator.policy.world import Node

_FEWEST_SCORES = 3


class Scores:
    def __init__(self) -> None:
        self._by_node: dict[str, tuple[BurnIn, tuple[str, ...]]] = {}  # each with its pools

    def note(self, node: Node) -> bool:
        """Returns True if that is news."""
        record = node.record
        if not isinstance(record, Record) or record.burn_in is None:
            return self.forget(node.name)
        old, new = self._by_node.get(node.name), (record.burn_in, tuple(record.pools))
        self._by_node[node.name] = new
        return new != old

    def forget(self, name: str) -> bool:
        return self._by_node.pop(name, None) is not None

    def copy(self) -> "Scores":
        other = Scores()
        other._by_node = dict(self._by_node)
        return other

    def has_passed_anywhere(self, template: str) -> bool:
        return any(
            test.template == template and (test.proven or test.state is BurnInState.PASSED)
            for test, _ in self._by_node.values()
        )

    def medians(self, pool: str, template: str, but: str) -> tuple[float, float, float]:
        """The median of the pool's other nodes: at the least, now, and at the most.

        The bounds hold whatever the tests that still run will score. Too few scores give 0.
        """
        tests = [
            test
            for name, (test, pools) in self._by_node.items()
            if name != but and test.template == template and pool in pools
        ]
        scores = [test.score for test in tests if test.score is not None]
        running = sum(test.state is BurnInState.RUNNING and not test.message for test in tests)
        enough = len(scores) >= _FEWEST_SCORES
        return (
            median(scores + [0.0] * running) if enough else 0.0,
            median(scores) if enough else 0.0,
            median(scores + [inf] * running) if len(scores) + running >= _FEWEST_SCORES else 0.0,
        )
