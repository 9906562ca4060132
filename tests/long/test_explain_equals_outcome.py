"""What `explain` foretells of seeded random incidents comes true."""

import pytest

from tests.cluster.random_incidents import EVERY_FATE, try_incidents


@pytest.mark.parametrize("seed", [25, 62])
def test_what_explain_foretold_is_what_happens(lab, seed):
    assert try_incidents(lab, seed, count=25) == EVERY_FATE
