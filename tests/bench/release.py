"""Runs the released operator, for a comparison side by side. The clone must have its commit."""

import io
import os
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

RELEASE = "0c9c679"  # 0.1.0
_PACKAGES = ("crds", "agent", "operator", "cli")


@contextmanager
def released_source():
    root = Path(__file__).parents[2]
    archive = subprocess.check_output(["git", "archive", RELEASE, *_PACKAGES], cwd=root)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield Path(folder)


def restart_from(source, process):
    """Starts a sandbox's nodeward process again, from that source."""
    process.stop()
    path = os.pathsep.join(str(source / package) for package in _PACKAGES)
    process.command[:0] = ["env", f"PYTHONPATH={path}"]
    process.start()
