"""What all nodes' tests have shown, against which one node's is judged."""

from dataclasses import dataclass, field
from math import inf
from statistics import median

from nodeward_api.record import BurnIn, Record
from nodeward_api.repair import BurnInState
from nodeward_operator.policy.world import Node

_FEWEST_SCORES = 3


@dataclass(slots=True)
class Scores:
    _latest: dict[str, tuple[BurnIn, tuple[str, ...]]] = field(default_factory=dict)  # with pools
    _passed: dict[str, int] = field(default_factory=dict)  # when a template's latest pass began
    _doubts: dict[str, BurnIn] = field(default_factory=dict)

    def note(self, node: Node) -> bool:
        """Returns True if that is news."""
        record = node.record
        if not isinstance(record, Record) or not (record.burn_in or record.tests):
            return self.forget(node.name)
        test, last = record.burn_in, record.last_test
        test = last if last and (test is None or test.state is BurnInState.PASSED) else test
        assert test
        if self._latest.get(node.name) == (new := (test, tuple(record.pools))):
            return False
        self.forget(node.name)
        self._latest[node.name] = new
        if test.in_doubt:
            self._doubts[node.name] = test
        for each in (*record.tests, test):
            if each.state is BurnInState.PASSED:
                self._passed[each.template] = max(self._passed.get(each.template, 0), each.began)
        return True

    def forget(self, name: str) -> bool:
        self._doubts.pop(name, None)
        return self._latest.pop(name, None) is not None

    def copy(self) -> "Scores":
        return Scores(dict(self._latest), dict(self._passed), dict(self._doubts))

    def has_passed_anywhere(self, template: str) -> bool:
        proven = (test.template == template and test.proven for test, _ in self._latest.values())
        return template in self._passed or any(proven)

    def has_passed_since(self, failure: BurnIn) -> bool:
        """True if a run that began after this failure has shown that the test itself works."""
        return self._passed.get(failure.template, 0) >= failure.since

    def first_doubt(self, template: str) -> int:
        """When the earliest failure was that no pass has followed. 0 if there is none."""
        failures = (each for each in self._doubts.values() if each.template == template)
        return min((each.since for each in failures if not self.has_passed_since(each)), default=0)

    def medians(self, pool: str, own: BurnIn, but: str) -> tuple[float, float, float]:
        """The median of the pool's other nodes of this model: at the least, now, and at the most.

        The bounds hold whatever the tests that still run will score. Too few scores give 0.
        """
        tests = [
            test
            for name, (test, pools) in self._latest.items()
            if test.template == own.template and test.model == own.model
            if name != but and pool in pools
        ]
        scores = [test.score for test in tests if test.score is not None]
        running = sum(test.state is BurnInState.RUNNING and not test.message for test in tests)
        enough = len(scores) >= _FEWEST_SCORES
        return (
            median(scores + [0.0] * running) if enough else 0.0,
            median(scores) if enough else 0.0,
            median(scores + [inf] * running) if len(scores) + running >= _FEWEST_SCORES else 0.0,
        )
