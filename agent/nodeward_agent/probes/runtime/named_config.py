"""Locates the file of `--runtime-config`, which may lie outside the host root."""

import os
from pathlib import Path

from nodeward_agent.hosts.local import LocalHost
from nodeward_api.errors import NodewardError


class _HostWithLocalFolder(LocalHost):
    """Reads one folder from this machine, and everything else from the host root."""

    def __init__(self, root: Path, folder: Path) -> None:
        super().__init__(root)
        self._folder = folder
        self._host, self._machine = LocalHost(root), LocalHost()

    def _source(self, path: str) -> LocalHost:
        return self._machine if Path(path).is_relative_to(self._folder) else self._host

    def read(self, path: str, limit: int) -> bytes | None:
        return self._source(path).read(path, limit)

    def names(self, path: str) -> tuple[str, ...]:
        return self._source(path).names(path)

    def resolve(self, path: str) -> str | None:
        return self._source(path).resolve(path)


def locate_config(root: Path, name: str) -> tuple[str, LocalHost]:
    """Returns the file's path and the Host to read it from. The host's file beats a local one."""
    host = LocalHost(root)
    if name.startswith("/") and host.resolve(name):
        return name, host
    local = Path(name).absolute()
    if not os.path.lexists(local):
        raise NodewardError(f"there is no file {name}; check --runtime-config")
    local = local.parent.resolve() / local.name
    if local.is_relative_to(host.root or "/"):
        return str(local).removeprefix(host.root), host
    return str(local), _HostWithLocalFolder(root, local.parent)
