"""Seeded random plans come true under the real operator. PLAN_SEEDS=2,3,4 tries others."""

import os

import pytest

from tests.cluster.random_plans import try_plans

EVERY_PART = {
    "nodes",
    "refused",
    "conflicts",
    "drifting",
    "evicted",
    "finishing",
    "stranded",
    "daemonSets",
}


@pytest.mark.parametrize("seed", os.environ.get("PLAN_SEEDS", "1,7").split(","))
def test_random_plans_come_true(lab, seed):
    seen = try_plans(lab, seed, plans=16)

    if "PLAN_SEEDS" not in os.environ:
        assert seen >= EVERY_PART, "this seed no longer exercises the whole plan"
