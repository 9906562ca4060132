"""The model behind `why`, against the real scheduler. tests/long runs 500 clusters."""

from tests.cluster.scheduler_comparison import EVERY_REASON, compare_on


def test_why_agrees_with_the_scheduler_on_fit_and_on_every_count(tmp_path):
    assert compare_on(range(14, 54), tmp_path) == EVERY_REASON
