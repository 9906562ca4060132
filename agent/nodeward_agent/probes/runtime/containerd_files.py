"""Reads containerd's config file and its imports, in the order in which the daemon does."""

import fnmatch
import posixpath
import re
from dataclasses import dataclass

from nodeward_agent.hosts.host import Host, is_forbidden
from nodeward_agent.probes.runtime.settings import RuntimeConfigError
from nodeward_agent.probes.runtime.tables import Table, read_toml, texts
from nodeward_agent.quantities import Version
from nodeward_api import reasons

TYPE_NAMES = {
    int: "a number, without quotes",
    bool: "true or false, without quotes",
    str: "text in quotes",
    list: "a list",
    dict: "a table",
}

_MAX_FILES = 64
_TYPES = {"version": int, "imports": list, "disabled_plugins": list, "plugins": dict}


@dataclass(frozen=True, slots=True)
class ConfigFile:
    path: str
    body: Table

    @property
    def version(self) -> int:
        """The number in the file's `version` line, or 0 if it has none."""
        version = self.body.get("version")
        return version if isinstance(version, int) else 0


def read_files(host: Host, root: str, release: Version) -> tuple[ConfigFile, ...]:
    """Returns the file at `root` and its imports, breadth first and each once.

    No file at `root` is legal, and gives none. `release` is empty if containerd's is unknown.
    """
    files: list[ConfigFile] = []
    seen, level = {root}, [(root, "")]
    while level:
        bodies = [read_toml(host, path, allow_bom=release < (2,)) for path, _ in level]
        next_level = []
        for (path, importer), body in zip(level, bodies, strict=True):
            if body is None and importer:
                raise RuntimeConfigError(f"{importer} imports {path}, which does not exist")
            if body is None:
                return ()
            body = with_plain_keys(body, release)
            _check_types(path, body)
            files.append(ConfigFile(path, body))
            for entry in texts(body, "imports"):
                new = [found for found in _expand(host, path, entry, release) if found not in seen]
                seen.update(new)
                next_level += [(found, path) for found in new]
        if len(seen) > _MAX_FILES:
            raise RuntimeConfigError(
                f"{root} imports more than {_MAX_FILES} files", reasons.CONFIG_UNREADABLE
            )
        level = next_level
    return tuple(files)


def with_plain_keys(values: Table, release: Version) -> Table:
    """Returns a table's settings by their names in lower case.

    containerd 2 ignores a name's case. 1.x reads a name only in all lower or all upper case.
    """
    any_case = not release or release >= (2,)
    return {
        key.lower(): value
        for key, value in values.items()
        if any_case or key.islower() or key.isupper()
    }


def _check_types(path: str, body: Table) -> None:
    for key, wanted in _TYPES.items():
        if key in body and type(body[key]) is not wanted:
            raise RuntimeConfigError(f'in {path}, "{key}" must be {TYPE_NAMES[wanted]}')


def _expand(host: Host, importer: str, entry: str, release: Version) -> list[str]:
    """Returns the paths that one entry of `imports` stands for."""
    folder = posixpath.dirname(importer)
    if "*" not in entry:
        return [posixpath.normpath(posixpath.join(folder, entry))]
    # Older releases start a relative glob in their working folder, which is / under systemd.
    if release and (release < (1, 6, 29) or (1, 7) <= release < (1, 7, 16)):
        folder = "/"
    matches = [""]
    for part in posixpath.normpath(posixpath.join(folder, entry)).strip("/").split("/"):
        parents = matches[: _MAX_FILES * 2]
        matches = [f"{at}/{name}" for at in parents for name in _matching_names(host, at, part)]
    if _is_glob(entry.rpartition("/")[2]):
        return matches
    return [path for path in matches if host.resolve(path)]


def _is_glob(part: str) -> bool:
    return bool(re.search(r"[*?\[]", part))


def _matching_names(host: Host, folder: str, part: str) -> list[str]:
    if not _is_glob(part):
        return [part]
    if is_forbidden(host, f"{folder}/{part}"):
        raise RuntimeConfigError(f"{folder} cannot be listed", reasons.CONFIG_UNREADABLE)
    pattern = part.replace("[^", "[!")
    return [name for name in host.names(folder or "/") if fnmatch.fnmatchcase(name, pattern)]
