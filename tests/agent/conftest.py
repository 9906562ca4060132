import pytest

from nodeward_cli.sandbox.binaries import cache_folder
from tests.agent.rig import Rig
from tests.support.in_process import call


@pytest.fixture
def rig(tmp_path):
    """An empty host folder."""
    made = Rig(tmp_path / "host")
    with made.cleanups:
        yield made


@pytest.fixture
def home(tmp_path, monkeypatch):
    """So that no test meets the keys, SSH agent or config of whoever runs it."""
    monkeypatch.setenv("NODEWARD_CACHE", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("SSH_AUTH_SOCK", "NODEWARD_AGENT_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("nodeward_agent.hosts.ssh.client_config._SYSTEM_CONFIG", tmp_path / "none")
    return tmp_path / "home"


@pytest.fixture
def probe_command(rig, home):
    return lambda *arguments: call("probe", f"--host-root={rig.root}", *arguments)
