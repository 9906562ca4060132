"""A pool's status says how many nodes can take a pod, and when something is wrong."""

import pytest

from nodeward_api.names import HOLD_ANNOTATION
from nodeward_operator.policy import summarise
from tests.unit.policy.model import busy_fleet

NOT_READY = {"conditions": [{"type": "Ready", "status": "Unknown"}]}


@pytest.mark.parametrize(
    ("happen", "counts", "summary", "headline"),
    [
        (lambda m: None, (2, 2, 0), "Ready", "Ready"),
        (lambda m: m.annotate("n0", HOLD_ANNOTATION, "true"), (2, 1, 1), "Ready", "Ready"),
        (lambda m: m.edit("n0", spec={"unschedulable": True}), (2, 1, 0), "Ready", "Ready"),
        (lambda m: m.edit("n0", status=NOT_READY), (2, 1, 0), "Ready", "Ready"),
        (lambda m: m.fail("n0"), (1, 1, 0), "Ready", "Degraded"),
        (lambda m: m.add_node("new", failing=["gpu.driver"]), (2, 2, 0), "Ready", "Degraded"),
        (lambda m: m.add_node("new", silent=True), (2, 2, 0), "Ready", "Ready"),
        (lambda m: (m.add_node("new", silent=True), m.wait(900)), (2, 2, 0), "Ready", "Degraded"),
        (lambda m: (m.kill_agent("n0"), m.wait(900)), (2, 2, 0), "Ready", "Degraded"),
        (lambda m: m.set_limits(paused="true"), (2, 2, 0), "EvictionHalted", "Paused"),
        (lambda m: m.fail("n0", "n1"), (0, 0, 0), "EvictionHalted", "EvictionHalted"),
    ],
)
def test_counts_and_headline(happen, counts, summary, headline):
    model, _ = busy_fleet(2)
    happen(model)
    pool = model.world.pools["gpu"]
    statuses = {name: each["gpu"] for name, each in model.statuses.items()}

    status = summarise(pool, statuses, model.ledger.halt(pool, model.world.limits))

    assert (status.ready, status.available, status.held) == counts
    assert (status.summary, status.headline) == (summary, headline)
