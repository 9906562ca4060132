"""Files and links as data, and writing them so that a reader never sees half a file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Link:
    target: str


@dataclass(frozen=True, slots=True)
class Script:
    """An executable file."""

    text: str


Content = str | bytes | Link | Script
# By path from the host's root, with no leading slash.
Tree = Mapping[str, Content]


def write_tree(root: Path, tree: Tree) -> None:
    for name, content in tree.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = root / f".draft-{os.getpid()}"
        draft.unlink(missing_ok=True)
        if isinstance(content, Link):
            draft.symlink_to(content.target)
        elif isinstance(content, Script):
            draft.write_text(content.text)
            draft.chmod(0o755)
        else:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)


def link(name: str, target: str) -> Tree:
    """A relative link, as sysfs makes them."""
    return {name: Link(os.path.relpath(f"/{target}", f"/{name}/.."))}
