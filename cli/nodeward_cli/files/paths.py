"""Reads the files that a command line names: plain files, folders, and - for standard input."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_api.textfile import cannot_read, read_stream, read_text
from nodeward_cli.files.document import Document
from nodeward_cli.files.stream import MAX_BYTES, documents_from_text
from nodeward_cli.terminal.progress import Advance, counted, unseen

STANDARD_INPUT = "<stdin>"
_SUFFIXES = (".yaml", ".yml", ".json")


def read_documents(names: Iterable[str | Path], advance: Advance = unseen) -> list[Document]:
    """The objects in these files and folders. The first file that cannot be read is an error."""
    files = counted(_expand_folders(names), "Reading files", advance)
    return [document for file, in_folder in files for document in _read_file(file, in_folder)]


def read_what_is_readable(
    names: Iterable[str | Path], advance: Advance = unseen
) -> tuple[list[Document], list[str]]:
    """The objects in the files that can be read, and what is wrong with each of the others."""
    documents, problems = [], []
    for file, in_folder in counted(_expand_folders(names), "Reading files", advance):
        try:
            documents += _read_file(file, in_folder)
        except NodewardError as error:
            problems.append(str(error))
    return documents, problems


def _expand_folders(names: Iterable[str | Path]) -> list[tuple[str, bool]]:
    """Each file once, with whether it was found in a folder."""
    files: dict[str, tuple[str, bool]] = {}
    for name in map(str, names):
        in_folder = name != "-" and os.path.isdir(name)  # noqa: PTH112 - this one never raises
        for file in _files_in(name) if in_folder else [name]:
            files.setdefault(file if file == "-" else os.path.realpath(file), (file, in_folder))
    return list(files.values())


def _files_in(folder: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise cannot_read(error.filename, error)

    found = False
    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            path = Path(parent, name)
            if path.suffix.lower() in _SUFFIXES and not name.startswith(".") and path.is_file():
                found = True
                yield str(path)
    if not found:
        raise NodewardError(f"{folder} holds no .yaml, .yml or .json file; check the path")


def _read_file(file: str, in_folder: bool) -> list[Document]:
    """The file's objects. Only in a folder is other YAML, such as Helm values, skipped.

    Bytes that are not UTF-8 are replaced, as kubectl replaces them.
    """
    if file != "-":
        text = read_text(file, MAX_BYTES, errors="replace")
        return documents_from_text(text, file, skip_others=in_folder)
    if sys.stdin is None:  # it was closed
        return []
    text = read_stream(sys.stdin.buffer, STANDARD_INPUT, MAX_BYTES, errors="replace")
    return documents_from_text(text, STANDARD_INPUT)
