"""A few seeded random plans come true under the real operator. tests/long runs more."""

from tests.cluster.random_plans import try_plans


def test_random_plans_come_true(lab):
    seen = try_plans(lab, seed=7, plans=4)

    assert seen >= {"nodes", "refused", "stranded", "evicted", "finishing"}
