"""One machine serves all these tests. Each leaves the node healthy, with no pool."""

from contextlib import suppress

import pytest
from paramiko import SSHException

from tests.node.harness.cluster import open_cluster
from tests.node.harness.node import Node


@pytest.fixture(scope="session")
def shared_node():
    with open_cluster() as (lab, machine):
        yield Node(lab, machine)


@pytest.fixture
def node(shared_node):
    shared_node.install()
    yield shared_node
    shared_node.reset()


@pytest.fixture
def bare_node(shared_node):
    """The node without nodeward."""
    shared_node.uninstall()
    yield shared_node
    shared_node.reset()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (node := getattr(item, "funcargs", {}).get("shared_node")):
        with suppress(SSHException):  # a machine that is gone must not hide the failure
            report.sections.append(("the node", node.diagnosis()))
    return report
