"""The SSH config, against the real `ssh -G`, which prints its settings and connects nowhere."""

import os
import pwd
import subprocess

import pytest

from nodeward_agent.hosts.ssh.client_config import ClientConfig
from nodeward_agent.hosts.ssh.destination import parse_destination

NAMES = ["gpu-1", "gpu-2", "gpu-9", "quoted", "me@gpu-1", "other", "GPU-1"]
PARTS = {
    "parts/one": "Host gpu-2 other\n  User two\n  Port 2202\nHost *\n User all\n",
    "fedora/50-redhat.conf": (
        "Match final all\n\tInclude {folder}/crypto.config\n\tGSSAPIAuthentication yes\n"
    ),
    "crypto.config": "Ciphers aes256-ctr\nConnectTimeout 7\n",
}
CONFIGS = {
    "blocks": """# A comment
        Host gpu-* !gpu-9
            HostName=%h.example.com
            Include {folder}/parts/*
            Port 2201   # after the include, the block goes on
        Host "quoted" gpu-9
        \tuser "someone"
        Match originalhost gpu-2
            HostKeyAlias Shared
        Host *
            User fallback""",
    "fedora": "Include {folder}/fedora/*.conf\nHost gpu-1\nHostName node.example\nPort 23",
    "second-pass": """Host gpu-1
            HostName Node.Example
        Host node.example
            User second
            HostName ignored
        Match final host node.*
            Port 24
        Match !final
            IdentityFile /first
        Match canonical all
            IdentityFile /second
            IdentityFile /first""",
    "final-for-other-hosts": """Host nobody
            Include {folder}/fedora/*.conf
        Host gpu-1
            HostName real
        Host real
            Port 25""",
    "no-second-pass": "Host gpu-1\nHostName real\nHost real\nPort 25\nMatch host real\nUser r",
    "criteria": """Match user me host gpu-?,!gpu-2
            Port 26
        Match !host gpu-* localuser *
            Port 27
        Match Host=GPU-2 exec "test %n = gpu-2"
            Port 28
        Match !exec "exit 1" originalhost gpu-9 # a comment
            Port 29
        Match all
            Port ssh""",
    "patterns": "Host gpu-[12]\nPort 23\nHost gpu-1,gpu-2\nPort 24\nHost !other\nPort 25",
    "times": """Host gpu-1
            ConnectTimeout 1m
        Host gpu-2
            ConnectTimeout 1H30m5
        Host gpu-9
            ConnectTimeout none
        Host quoted
            ConnectTimeout 0""",
    "known-hosts": r"""Host gpu-1
            HostName real
            UserKnownHostsFile ~/%h-%p "%d/%r@%n" /%k/%u/%i/%% /%l/%L ${{FOLDER}}/k
        Host gpu-2
            UserKnownHostsFile none
            GlobalKnownHostsFile /a '/b#c' # a comment
        Host gpu-9
            UserKnownHostsFile /a\ b "/c d" /e\"f /g\h""",
    "proxies": """Host gpu-1
            ProxyCommand first --to "a b" # stays
            ProxyJump second
        Host gpu-2
            ProxyJump you@first:23,second
            ProxyCommand second
        Host gpu-9
            ProxyCommand none
        Host quoted
            ProxyJump none
            ProxyCommand=after none
        Host other
            ProxyJump none
        Host * !first !second !last
            ProxyJump ssh://you@last:24""",
    "flags": """Host gpu-1
            StrictHostKeyChecking false
            IdentitiesOnly true
        Host gpu-2
            StrictHostKeyChecking = Accept-New
            IdentitiesOnly No
        Host *
            IdentityFile /key
            IdentityFile /key
            StrictHostKeyChecking yes""",
}


def ssh_settings(config, name):
    dump = subprocess.check_output(["ssh", "-G", "-T", "-F", config, name], text=True)
    lines = [line.split(" ", 1) for line in dump.splitlines()]
    found = dict(lines)
    host, port, timeout = found["hostname"], found["port"], found["connecttimeout"]
    identities = [value for key, value in lines if key == "identityfile"]
    return {
        "target": (host, int(port), found["user"]),
        "key_name": found.get("hostkeyalias", host if port == "22" else f"[{host}]:{port}"),
        "known_hosts": (found["userknownhostsfile"], found["globalknownhostsfile"]),
        "accept_new": found["stricthostkeychecking"] in ("false", "accept-new"),
        "identities": [each for each in identities if not each.startswith("~/.ssh/id_")],
        "identities_only": found["identitiesonly"] == "yes",
        "timeout": 10 if timeout in ("none", "0") else int(timeout),
        "proxy": (found.get("proxycommand", ""), found.get("proxyjump", "")),
    }


def our_settings(config, name):
    route = ClientConfig(config, accept_new=False).route(parse_destination(name))
    files = (route.user_known_hosts, route.system_known_hosts)
    return {
        "target": (route.host, route.port, route.user),
        "key_name": route.key_name,
        "known_hosts": tuple(" ".join(map(str, each)) or "none" for each in files),
        "accept_new": route.accept_new,
        "identities": list(map(str, route.identities)),
        "identities_only": route.identities_only,
        "timeout": route.timeout,
        "proxy": (route.proxy_command, ",".join(hops(route.jump))),
    }


def hops(jump):
    if jump is None:
        return []
    return [
        *hops(jump.jump),
        jump.host if jump.port == 22 else f"{jump.user}@{jump.host}:{jump.port}",
    ]


@pytest.mark.parametrize("config", CONFIGS)
def test_config_gives_what_ssh_itself_makes_of_it(tmp_path, monkeypatch, config):
    # ssh takes `~` from the password file. With -F, nothing in that folder is read.
    monkeypatch.setenv("HOME", pwd.getpwuid(os.getuid()).pw_dir)
    monkeypatch.setenv("FOLDER", str(tmp_path))
    for name, text in {**PARTS, "config": CONFIGS[config].replace("\n", "\r\n")}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text.format(folder=tmp_path))
        (tmp_path / name).chmod(0o600)

    for name in NAMES:
        assert our_settings(tmp_path / "config", name) == ssh_settings(tmp_path / "config", name), (
            name
        )
