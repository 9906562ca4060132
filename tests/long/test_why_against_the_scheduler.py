"""The model behind `why`, against the real scheduler: 1,500 pods on 500 random clusters."""

import pytest

from tests.cluster.scheduler_comparison import EVERY_REASON, compare_on


@pytest.mark.timeout(900)
def test_why_agrees_with_the_scheduler_on_fit_and_on_every_count(tmp_path):
    assert compare_on(range(500), tmp_path) == EVERY_REASON
