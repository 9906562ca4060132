import pytest

from nodeward_agent.hosts.ssh import client_config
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
    (config := tmp_path / "home/.ssh/config").parent.mkdir(parents=True)
    config.write_text("UserKnownHostsFile none\n")
    monkeypatch.setattr(client_config, "_SSH", (*client_config._SSH, f"-F{config}"))  # not $HOME's
    return tmp_path / "home"


@pytest.fixture
def probe_command(rig, home):
    return lambda *arguments: call("probe", f"--host-root={rig.root}", *arguments)
