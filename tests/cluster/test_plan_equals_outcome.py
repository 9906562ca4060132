"""A few seeded random plans come true under the real operator. tests/long runs more."""

from tests.cluster.random_plans import try_plans


def test_random_plans_come_true(lab):
    assert {"nodes", "refused", "stranded"} <= try_plans(lab, seed=1, plans=4)
