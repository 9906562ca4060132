"""One whole round of the fault run."""

import pytest

from tests.long.faults import checker
from tests.long.faults.acts import ACTS
from tests.long.faults.run import play
from tests.support.lab import open_lab


@pytest.mark.timeout(900)
@pytest.mark.parametrize("acts", [ACTS[:3], ACTS[3:]], ids=["operator", "requests and nodes"])
def test_no_rule_is_broken_under_faults(tmp_path, acts):
    with open_lab(tmp_path / "sandbox") as lab:
        verdict = play(lab, acts, seed=1, nodes=3)
        assert not [log.name for log in lab.logs() if "Traceback" in log.read_text()]

    seen = verdict.seen
    assert verdict.breaches == {rule: [] for rule in checker.RULES}
    assert min(seen["evictions"], seen["drained pods"]) >= 1
    assert seen["evictions"] + seen["drained pods"] >= 6
    assert min(seen["pod deletions"], seen["labels given"]) >= 6
