"""A command that cannot run says why in one line, and exits with 2."""

import socket

import pytest

from nodeward_cli.sandbox.processes import free_ports
from tests.support.builders import gpu_pool
from tests.support.in_process import call
from tests.support.lab import LEASE, run_nodeward

COMMANDS = [("install",), ("uninstall",), ("status",), ("hold", "n"), ("accept", "n")]


@pytest.fixture
def nobody_there(shared_lab, tmp_path):
    plane = shared_lab.sandbox.plane
    return plane.write_kubeconfig(tmp_path / "kubeconfig", {"token": "x"}, free_ports(1)[0])


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_unreachable_cluster(nobody_there, command):
    assert "cannot reach the cluster" in call(*command, kubeconfig=nobody_there).error


def test_operator_with_an_unreachable_cluster(nobody_there):
    ended = run_nodeward("operator", kubeconfig=nobody_there)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)


def test_operator_with_its_port_taken(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = lab.nodeward("operator", f"--listen=127.0.0.1:{taken.getsockname()[1]}")
    assert ended.returncode == 2
    assert "another --listen" in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr
    assert lab.api.find(LEASE) is None


@pytest.mark.parametrize("text", ["", "{", "[]", "clusters: 7", "\0"])
def test_damaged_kubeconfig(tmp_path, text):
    (tmp_path / "config").write_text(text)
    assert "--kubeconfig" in call("status", kubeconfig=tmp_path / "config").error


def test_wrong_context_or_credentials(shared_lab, tmp_path):
    wrong = shared_lab.sandbox.plane.write_kubeconfig(tmp_path / "config", {"token": "x"})
    assert "log in again" in call("status", kubeconfig=wrong).error
    assert "elsewhere" in call("status", "--context=elsewhere", kubeconfig=wrong).error


def test_maintenance_mistakes(lab):
    lab.add_silent_node("gpu")
    lab.apply(gpu_pool())
    for arguments, words in [
        (("hold", "nobody"), "nobody"),
        (("hold", "../gpu"), "not a Kubernetes name"),
        (("hold", "gpu", "--for=2"), "like 30s"),
        (("accept", "nobody"), "no node or pool"),
        (("accept", "gpu"), "node/gpu or pool/gpu"),
        (("accept", "node/gpu"), "no report"),
    ]:
        assert words in call(*arguments, kubeconfig=lab.kubeconfig).error
