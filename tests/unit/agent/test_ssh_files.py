"""The SSH config and the hosts file."""

import socket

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
        ("Host a\n  Port\n", "line 2 is not a keyword and a value"),
        ("Port twenty\n", "cannot be used"),
        ('User "me\n', "line 1 is not a keyword and a value"),
        ("ConnectTimeout soon\n", "is not a time"),
        ("IdentityFile %z\n", "%z is not a token"),
        ("IdentityFile ${{NO_SUCH_VARIABLE}}\n", "NO_SUCH_VARIABLE is not set"),
        ("Match host\n", 'line 1: "Match host" needs a value'),
        ("Match localnetwork 192.0.2.0/24\n", "is not supported"),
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


def test_tag_selects_a_block(home):
    (home / "config").write_text("Host a\nTag gpu\nMatch tagged gpu\nPort 23\n")

    assert (route(home / "config", "a").port, route(home / "config", "b").port) == (23, 22)


def test_canonical_name_is_matched_in_a_second_pass(home, monkeypatch):
    def resolve(name, _):
        if name != "a.two.example.":
            raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    settings = "CanonicalizeHostname yes\nCanonicalDomains one.example two.example\n"
    (home / "config").write_text(f"{settings}Host *.two.example\nPort 23\n")

    found = route(home / "config")

    assert (found.host, found.port) == ("a.two.example", 23)


def test_new_key_never_goes_into_the_systems_known_hosts(home):
    (home / "config").write_text("UserKnownHostsFile none\n")

    assert route(home / "config").user_known_hosts == ()
