"""A real containerd that keeps everything, its socket too, inside a test's host folder."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from nodeward_cli.sandbox.processes import Process
from tests.agent.rig import CONFIG, SOCKET, TABLES
from tests.support.lab import wait

_SNAPSHOTTERS = ("aufs", "btrfs", "devmapper", "overlayfs", "zfs")


def contained(rig, tables, *, disabled=()):
    """A config of version 2, with which the daemon touches nothing of this machine's."""
    off = [*disabled, *(f"io.containerd.snapshotter.v1.{name}" for name in _SNAPSHOTTERS)]
    owner = f"uid = {os.getuid()}\ngid = {os.getgid()}"
    return f"""version = 2
disabled_plugins = {[*off, "io.containerd.internal.v1.opt"]}
[grpc]
{owner}
[ttrpc]
{owner}
[{TABLES[2]}.cni]
bin_dir = "{rig.root}/cni"
conf_dir = "{rig.root}/cni"
[{TABLES[2]}.containerd]
snapshotter = "native"
{tables}"""


@contextmanager
def real_containerd(rig):
    (rig.root / SOCKET).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as short:  # a socket's path holds only 108 bytes
        root = Path(short, "h")
        root.symlink_to(rig.root)
        places = (f"--root={root}/var/lib/containerd", f"--state={root}/run/containerd")
        command = ["containerd", f"--config={root / CONFIG}", f"--address={root / SOCKET}", *places]
        daemon = Process(command, Path(short, "containerd.log"))
        try:
            wait(lambda: daemon.check() or "successfully booted" in daemon.log.read_text())
            yield
        finally:
            daemon.stop(signal.SIGTERM)


def containerd_version():
    return subprocess.check_output(["containerd", "--version"], text=True).split()[2].lstrip("v")
