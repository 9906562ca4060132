"""The real entry point, called in this process to spare a second of imports for each command."""

import io
import json
import os
import pty
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass

import pytest

from nodeward_cli.main import main
from nodeward_cli.sandbox.processes import nodeward


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a command that could not run."""
        assert (self.status, self.out, len(self.err.splitlines())) == (2, "", 1), self
        return self.err


def call(*arguments, kubeconfig="/nonexistent", stdin=b""):
    out, err = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setenv("KUBECONFIG", str(kubeconfig))
        patch.setattr(sys, "argv", ["nodeward", *map(str, arguments)])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ended:
            main()
    return Ran(ended.value.code, out.getvalue(), err.getvalue())


def on_a_terminal(*arguments, kubeconfig="/nonexistent"):
    """All that a real process writes to a terminal, escapes included."""
    ours, theirs = pty.openpty()
    env = {**os.environ, "KUBECONFIG": str(kubeconfig), "TERM": "xterm", "NO_COLOR": ""}
    command = list(map(str, nodeward(*arguments)))
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        with suppress(OSError):  # how a terminal says that the other side has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()
