"""Runs the released operator, for a comparison side by side. The clone must have its commit."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.stored import unpack_release

RELEASE = "0.2.0"
_PACKAGES = ("crds", "agent", "operator", "cli")


@contextmanager
def released_source():
    with tempfile.TemporaryDirectory() as folder:
        yield unpack_release(RELEASE, Path(folder))


def restart_from(source, process):
    """Starts a sandbox's nodeward process again, from that source."""
    process.stop()
    path = os.pathsep.join(str(source / package) for package in _PACKAGES)
    process.command[:0] = ["env", f"PYTHONPATH={path}"]
    process.start()
