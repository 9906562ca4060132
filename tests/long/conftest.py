"""The long runs use the same control planes as the cluster tests."""

from tests.cluster.conftest import lab, own_lab, shared_lab

__all__ = ["lab", "own_lab", "shared_lab"]
