"""The SSH config and the hosts file."""

import pytest

from nodeward_agent.hosts.ssh.client_config import ClientConfig
from nodeward_agent.hosts.ssh.destination import parse_destination, read_hosts_file
from nodeward_api.errors import NodewardError


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def route(path, text="a"):
    return ClientConfig(path, accept_new=False).route(parse_destination(text))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Host a\n  Port\n", "/config line 2: no argument"),
        ("Port twenty\n", "/config line 1: Bad port"),
        ("IdentityFile %z\n", "%z is not a token"),
        ("ProxyJump b\n", "circle|jumphost loop"),
        ("Include {path}\n", "Too many recursive"),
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


def test_tokens_are_replaced_in_the_settings_that_ssh_expands_only_when_it_connects(home):
    lines = (
        "HostName %h.example",
        "User me",
        "IdentityFile %d/%r@%h",
        "ProxyCommand p %n %h %p %%",
    )
    (home / "config").write_text("\n".join(lines))

    found = route(home / "config", "a:23")

    assert found.identities == (home / "me@a.example",)
    assert found.proxy_command == "p a a.example 23 %"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_config_is_read_as_people_save_it(home, encoding, newline):
    lines = (
        "Host a",
        "UseKeychain yes",  # only Apple's ssh knows it
        "Port 23",
        "ConnectTimeout 1m",
        'UserKnownHostsFile "/my keys/%h" /more',
        "ProxyJump you@first:24,second",
        "StrictHostKeyChecking no",
    )
    (home / "config").write_bytes(newline.join(lines).encode(encoding))

    found = route(home / "config", "me@a")

    assert (found.user, found.key_name, found.timeout, found.accept_new) == (
        "me",
        "[a]:23",
        60,
        True,
    )
    assert list(map(str, found.user_known_hosts)) == ["/my keys/a", "/more"]
    assert (found.jump.host, found.jump.jump.user, found.jump.jump.port) == ("second", "you", 24)


def test_missing_ssh_is_named(home, monkeypatch):
    (home / "config").write_text("")
    monkeypatch.setenv("PATH", str(home))

    with pytest.raises(NodewardError, match="install OpenSSH's client"):
        route(home / "config")


def test_new_key_never_goes_into_the_systems_known_hosts(home):
    (home / "config").write_text("UserKnownHostsFile none\n")

    assert route(home / "config").user_known_hosts == ()
