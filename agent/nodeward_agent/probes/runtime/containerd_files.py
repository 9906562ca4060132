"""containerd's config file and its imports, in the order in which the daemon reads them."""

import fnmatch
import posixpath
import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, is_forbidden
from nodeward_agent.probes.runtime.settings import ConfigError, Table, read_toml, texts
from nodeward_agent.quantities import Version
from nodeward_api import reasons

_MAX_FILES = 64
_KINDS = {"version": int, "imports": list, "disabled_plugins": list, "plugins": dict}
_KIND_NAMES = {int: "a number, without quotes", list: "a list", dict: "a table"}


@dataclass(frozen=True, slots=True)
class ConfigFile:
    path: str
    body: Table

    @property
    def version(self) -> int:
        """0 where the file has no `version` line."""
        version = self.body.get("version")
        return version if isinstance(version, int) else 0


def read_files(host: Host, root: str, daemon: Version) -> tuple[ConfigFile, ...]:
    """Breadth first, and each path once. No file at `root` gives none, which is legal.

    `daemon` is empty where its version is unknown.
    """
    files: list[ConfigFile] = []
    seen, level = {root}, [(root, "")]
    while level:
        bodies = [read_toml(host, path, allow_bom=daemon < (2,)) for path, _ in level]
        following = []
        for (path, importer), body in zip(level, bodies, strict=True):
            if body is None and importer:
                raise ConfigError(f"{importer} imports {path}, which does not exist")
            if body is None:
                return ()
            files.append(_checked(path, body))
            for entry in texts(body, "imports"):
                fresh = [found for found in _expand(host, path, entry, daemon) if found not in seen]
                seen.update(fresh)
                following += [(found, path) for found in fresh]
        if len(seen) > _MAX_FILES:
            raise ConfigError(
                f"{root} imports more than {_MAX_FILES} files", reasons.CONFIG_UNREADABLE
            )
        level = following
    return tuple(files)


def _checked(path: str, body: Table) -> ConfigFile:
    for key, kind in _KINDS.items():
        if key in body and type(body[key]) is not kind:
            raise ConfigError(f'in {path}, "{key}" must be {_KIND_NAMES[kind]}')
    return ConfigFile(path, body)


def _expand(host: Host, importer: str, entry: str, daemon: Version) -> list[str]:
    folder = posixpath.dirname(importer)
    if "*" not in entry:
        return [posixpath.normpath(posixpath.join(folder, entry))]
    # Older daemons take a relative glob from their working folder, which is / under systemd.
    if () < daemon < (1, 6, 29) or (1, 7) <= daemon < (1, 7, 16):
        folder = "/"
    matches = [""]
    for part in posixpath.normpath(posixpath.join(folder, entry)).strip("/").split("/"):
        matches = [
            f"{at}/{name}" for at in matches[: _MAX_FILES * 2] for name in _matching(host, at, part)
        ]
    return (
        matches if _is_glob(entry.rpartition("/")[2]) else [m for m in matches if host.resolve(m)]
    )


def _is_glob(part: str) -> bool:
    return bool(re.search(r"[*?\[]", part))


def _matching(host: Host, folder: str, part: str) -> list[str]:
    if not _is_glob(part):
        return [part]
    if is_forbidden(host, f"{folder}/{part}"):
        raise ConfigError(f"{folder} cannot be listed", reasons.CONFIG_UNREADABLE)
    pattern = part.replace("[^", "[!")
    return [name for name in host.names(folder or "/") if fnmatch.fnmatchcase(name, pattern)]
