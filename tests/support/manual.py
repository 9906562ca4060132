"""Runs the manual's commands word for word."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


class Page:
    """A page's `sh` blocks, which a test takes one after the other."""

    def __init__(self, name, folder, **env):
        self.blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / name).read_text(), re.M | re.S)
        path = [str(Path(sys.executable).parent), env.pop("PATH", ""), os.environ["PATH"]]
        self._env = {**os.environ, "PATH": os.pathsep.join(filter(None, path)), **env}
        self._folder = folder

    @classmethod
    def on(cls, lab, name, folder):
        kubectl, cache = lab.sandbox.folder.kubectl, str(folder / "cache")
        return cls(
            name,
            folder,
            KUBECONFIG=str(lab.kubeconfig),
            PATH=str(kubectl.parent),
            KUBECACHEDIR=cache,
        )

    def start(self):
        """Starts the next block. Returns what waits for its end, and gives its output."""
        block = self.blocks.pop(0)
        # Exit status 1 is a finding, which the manual expects.
        script = f"trap '[ $? = 1 ] || exit 2' ERR\n{block}\nexit 0"
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        shell = subprocess.Popen(
            ["timeout", "240", "bash", "-c", script],
            cwd=self._folder,
            env=self._env,
            text=True,
            **streams,
        )

        def output():
            text = shell.communicate()[0]
            print(block, text)
            assert shell.returncode == 0
            assert not re.search("^(error|Error|Traceback)|gave up after", text, re.M)
            return text

        return output

    def run(self):
        return self.start()()
