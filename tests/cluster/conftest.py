"""Cluster tests run on a real control plane, with the RBAC and admission policies of deploy/."""

import pytest

from tests.support.lab import open_lab


@pytest.fixture(scope="session")
def shared_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("sandbox")) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    """An installed cluster with no node, pool or pod, and no operator until a test starts one."""
    yield shared_lab
    logs = _show_logs(shared_lab)
    shared_lab.reset()
    assert "Traceback" not in logs


@pytest.fixture
def own_lab(tmp_path):
    """For a test that damages the control plane or the installation."""
    with open_lab(tmp_path / "own") as lab:
        yield lab
        assert "Traceback" not in _show_logs(lab)


def _show_logs(lab):
    logs = "".join(f"--- {log.name}\n{log.read_text()}" for log in lab.logs())
    print(logs[-20000:])
    return logs
