"""Statuses that a real operator shows only for a moment. tests/cluster has the lasting ones."""

import pytest

from tests.deploy.argocd import health

ROLLING_OUT = [
    {"type": "Ready", "status": "False", "message": "the spec is being rolled out"},
    {"type": "Reconciling", "status": "True"},
]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"status": {"observedGeneration": 2}},
        {"status": {"observedGeneration": 2, "conditions": ROLLING_OUT}},
        {"status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}},
    ],
    ids=["no status", "no conditions", "rolling out", "Ready for an earlier spec"],
)
def test_pool_is_progressing_until_its_spec_is_in_force(fields):
    assert health({"metadata": {"generation": 2}, **fields})[0] == "Progressing"


def test_nodes_left_open_at_the_risk_limit_are_named_and_block_no_sync():
    at_the_limit = {"type": "RiskLimitReached", "status": "True", "message": "on gpu-2"}
    conditions = [{"type": "Ready", "status": "True"}, at_the_limit]
    status = {"observedGeneration": 2, "conditions": conditions}

    verdict, message = health({"metadata": {"generation": 2}, "status": status})

    assert (verdict, message.endswith("; RiskLimitReached: on gpu-2")) == ("Healthy", True)
