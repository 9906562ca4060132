"""A real sshd on loopback, and a home folder whose SSH files lead to it and nowhere else."""

import getpass
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from nodeward_cli.sandbox.processes import Process, free_ports
from tests.support.lab import wait


def make_key(path, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return public_key(path)


def public_key(path):
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


class Sshd:
    def __init__(self, folder):
        self.folder = folder
        [self.port] = free_ports(1)
        self.host_key = make_key(folder / "host")
        self.other_host_key = make_key(folder / "host-ecdsa", "ecdsa")
        self.user_key = folder / "user"
        make_key(self.user_key)
        self.name = f"[127.0.0.1]:{self.port}"
        self.log = folder / "sshd.log"

    def write_home(self, home, config="", known_hosts=None):
        """Returns the SSH config, in which every name is this server."""
        ssh = home / ".ssh"
        ssh.mkdir(parents=True, exist_ok=True)
        known = f"{self.name} {self.host_key}\n" if known_hosts is None else known_hosts
        (ssh / "known_hosts").write_text(known)
        shutil.copy(self.user_key, ssh / "id_ed25519")
        rest = f"HostName 127.0.0.1\nPort {self.port}\nConnectTimeout 120\n"
        rest += f"UserKnownHostsFile {ssh}/known_hosts\n"
        (ssh / "config").write_text(f"{config}\nHost *\n{rest}GlobalKnownHostsFile none\n")
        return ssh / "config"


@contextmanager
def running_sshd(folder):
    """Its sessions find `folder/bin` first on their PATH."""
    server = Sshd(folder)
    settings = f"""ListenAddress 127.0.0.1:{server.port}
HostKey {folder}/host
HostKey {folder}/host-ecdsa
AuthorizedKeysFile {server.user_key}.pub
AllowUsers {getpass.getuser()}
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PidFile none
MaxStartups 200
LogLevel VERBOSE
SetEnv HOME={folder} PATH={folder}/bin:/usr/bin:/bin
"""
    (folder / "sshd_config").write_text(settings)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root, sshd will not start without it
    program = shutil.which("sshd") or "/usr/sbin/sshd"
    process = Process([program, "-D", "-e", "-f", folder / "sshd_config"], server.log)
    try:
        wait(lambda: process.check() or "Server listening" in server.log.read_text())
        yield server
    finally:
        process.stop()
