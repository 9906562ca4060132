"""Where a sandbox keeps its files, and how a running one is found."""

import fcntl
import hashlib
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_cli.sandbox.binaries import cache_folder


@dataclass(frozen=True, slots=True)
class Folder:
    """The user's folder may hold other things. Only the three names here are the sandbox's."""

    root: Path

    @property
    def kubeconfig(self) -> Path:
        return self.root / "kubeconfig"

    @property
    def kubectl(self) -> Path:
        return self.root / "bin" / "kubectl"

    @property
    def state(self) -> Path:
        return self.root / "sandbox"

    @property
    def prometheus_config(self) -> Path:
        return self.state / "prometheus.yaml"

    @property
    def pid_file(self) -> Path:
        """Locked for as long as the sandbox runs."""
        return self.state / "nodeward.pid"

    @property
    def _bookmark(self) -> Path:
        return _bookmarks() / hashlib.sha256(bytes(self.root)).hexdigest()[:16]

    def log(self, name: str) -> Path:
        return self.state / "logs" / f"{name}.log"

    def host(self, node: str) -> Path:
        return self.state / "hosts" / node

    def existing_host(self, node: str) -> Path:
        if not self.host(node).is_dir():
            names = sorted(path.name for path in self.host(node).parent.glob("*"))
            raise NodewardError(
                f"the sandbox has no node {node}; it has {', '.join(names) or 'none'}"
            )
        return self.host(node)

    def running_pid(self) -> int | None:
        try:
            with self.pid_file.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(self.pid_file.read_text() or 0)
        except OSError:
            pass
        return None

    def create(self) -> None:
        if self.running_pid() is not None:
            raise NodewardError(
                f'a sandbox is running in {self.root}; stop it with "nodeward sandbox down"'
            )
        if self.pid_file.exists():
            self.remove()  # left by one that was killed
        for path in (self.kubeconfig, self.kubectl, self.state):
            if os.path.lexists(path):
                raise NodewardError(f"{path} exists, and would be overwritten; pass another --dir")
        self.kubectl.parent.mkdir(parents=True, exist_ok=True)
        self.state.mkdir(mode=0o700)
        self.pid_file.touch()

    def bookmark(self) -> None:
        _bookmarks().mkdir(parents=True, exist_ok=True)
        self._bookmark.write_bytes(bytes(self.root))

    def remove(self) -> None:
        for path in (self.kubeconfig, self.kubectl, self._bookmark):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.state, ignore_errors=True)
        with suppress(OSError):
            self.kubectl.parent.rmdir()


def _bookmarks() -> Path:
    return cache_folder() / "running"


def find_sandbox(root: Path | None) -> Folder:
    if root is not None:
        if not Folder(root).pid_file.exists():
            raise NodewardError(f"there is no sandbox in {root}; pass the --dir that it was given")
        return Folder(root)
    kubeconfig = Path(os.environ.get("KUBECONFIG", ""))
    if kubeconfig.name == "kubeconfig" and Folder(kubeconfig.parent).pid_file.exists():
        return Folder(kubeconfig.parent.resolve())
    known = (Folder(Path(os.fsdecode(path.read_bytes()))) for path in _bookmarks().glob("*"))
    running = [folder for folder in known if folder.running_pid() is not None]
    if not running:
        raise NodewardError('no sandbox is running; start one with "nodeward sandbox up --dir D"')
    if len(running) > 1:
        roots = ", ".join(sorted(str(folder.root) for folder in running))
        raise NodewardError(f"several sandboxes are running ({roots}); name one with --dir")
    return running[0]
