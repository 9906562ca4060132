"""The SSH config and the hosts file."""

import subprocess

import pytest

from nodeward_agent.hosts.ssh.client_config import ClientConfig
from nodeward_agent.hosts.ssh.destination import parse_destination, read_hosts_file
from nodeward_api.errors import NodewardError

CONFIG = """\
# A comment
Host gpu-* !gpu-9
    HostName=%h.example.com
    Include {home}/parts/*
    Port 2201   # after the include, the block goes on
Host "quoted" gpu-9
\tuser "someone"
Match originalhost gpu-2
    HostKeyAlias shared
Host *
    User fallback
"""


def route(path, text="a"):
    return ClientConfig(path, accept_new=False).route(parse_destination(text))


@pytest.mark.parametrize("name", ["gpu-1", "gpu-2", "gpu-9", "quoted", "me@gpu-1", "other"])
def test_config_gives_what_ssh_itself_makes_of_it(home, name):
    (home / "parts").mkdir(parents=True)
    (home / "parts/one").write_text(
        "Host gpu-2 other\n  User two\n  Port 2202\nHost *\n User all\n"
    )
    (home / "config").write_text(CONFIG.format(home=home).replace("\n", "\r\n"))
    for file in (home / "config", home / "parts/one"):
        file.chmod(0o600)
    dump = subprocess.check_output(["ssh", "-G", "-T", "-F", home / "config", name], text=True)
    theirs = dict(line.split(" ", 1) for line in dump.splitlines())

    ours = route(home / "config", name)

    assert (ours.host, str(ours.port), ours.user) == tuple(
        map(theirs.get, ("hostname", "port", "user"))
    )
    assert ours.key_name == theirs.get("hostkeyalias", ours.key_name)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Host a\n  Port\n", "line 2 is not a keyword and a value"),
        ("Port twenty\n", "cannot be used"),
        ("ProxyJump b\n", "ProxyJump leads in a circle"),
        ("Include {path}\n", "includes itself"),
    ],
)
def test_mistake_in_the_config_is_named(home, tmp_path, content, words):
    (path := tmp_path / "config").write_text(content.format(path=path))

    with pytest.raises(NodewardError, match=words):
        route(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hosts_file_is_read_as_people_save_it(tmp_path, encoding):
    lines = ["# rack 1", "a", "", '"me@b:2222",', "  10.0.0.7\t# spare", "[fd00::1]:23", "fd00::2"]
    (tmp_path / "hosts").write_bytes("\r\n".join(lines).encode(encoding))

    assert [(d.user, d.host, d.port) for d in read_hosts_file(tmp_path / "hosts")] == [
        ("", "a", 0),
        ("me", "b", 2222),
        ("", "10.0.0.7", 0),
        ("", "fd00::1", 23),
        ("", "fd00::2", 0),
    ]


@pytest.mark.parametrize("line", ["a b", "-oProxyCommand=x", "$(x)", "a:99999", "[workers]", "a,b"])
def test_line_that_is_no_host_is_refused_by_its_number(tmp_path, line):
    (tmp_path / "hosts").write_text(f"a\n{line}\n")

    with pytest.raises(NodewardError, match=r"hosts: line 2: .* is not a host"):
        read_hosts_file(tmp_path / "hosts")
