"""What `explain` foretells of seeded random incidents comes true. tests/long runs more."""

from tests.cluster.random_incidents import EVERY_FATE, try_incidents


def test_what_explain_foretold_is_what_happens(lab):
    assert try_incidents(lab, seed=5968, count=8) == EVERY_FATE
