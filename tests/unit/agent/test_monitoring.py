"""The agent's /metrics and /healthz. tests/cluster/test_agent.py has them on a running agent."""

import socket
import subprocess
import sys

import pytest

from nodeward_agent.config import CustomProbe
from nodeward_agent.service.monitoring import Monitor, serve_monitor
from nodeward_api.errors import NodewardError
from nodeward_cli.sandbox.processes import free_ports
from tests.agent.scrape import get


def test_health_fails_only_while_no_probe_finishes():
    now, [port] = 0, free_ports(1)
    monitor = Monitor(100, clock=lambda: now)
    with serve_monitor(monitor, "127.0.0.1", port):
        now = 100
        monitor.wrote(ok=False)
        assert get(port, "/healthz") == (200, "ok\n")
        now = 101
        assert get(port, "/healthz") == (503, "the probe loop is stuck\n")
        monitor.probed(101)
        assert get(port, "/healthz")[0] == 200
        assert get(port, "/")[0] == 404


def test_slow_custom_probe_or_driver_is_not_taken_for_a_stuck_loop(rig):
    slow = CustomProbe("slow", ("true",), timeout=900)

    assert rig.build(0).prober(probes=(slow,), timeout=300).longest_probe > 900 + 3 * 300


def test_port_that_is_taken_is_one_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listening = serve_monitor(Monitor(1), *taken.getsockname())
        with pytest.raises(NodewardError, match=r"already in use\); pass another --listen"):
            listening.__enter__()


def test_agent_loads_none_of_the_large_libraries_that_it_does_not_use():
    script = """
import sys
from nodeward_cli.main import main
sys.argv = "nodeward agent --node=a --host-root=/nonexistent --kubeconfig=/nonexistent".split()
try:
    main()
finally:
    print(*sys.modules)
"""

    ran = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)

    loaded = set(ran.stdout.split())
    assert "kubernetes.aio.client.api_client" in loaded
    unused = {"prometheus_client", "paramiko", "kopf", "rich", "requests", "kubernetes.client"}
    assert not loaded & unused
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
