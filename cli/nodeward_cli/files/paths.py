"""The files that a command line names: plain files, folders, and - for standard input."""

import codecs
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_cli.files.document import Document
from nodeward_cli.files.stream import MAX_BYTES, check_size, documents_from_text
from nodeward_cli.terminal.progress import Advance, counted, unseen

STANDARD_INPUT = "<stdin>"
_SUFFIXES = (".yaml", ".yml", ".json")


def read_documents(names: Iterable[str | Path], advance: Advance = unseen) -> list[Document]:
    """A folder may hold other YAML too, such as Helm values. A file that is named may not."""
    files: dict[str, tuple[str, bool]] = {}
    try:
        for name in map(str, names):
            in_folder = name != "-" and Path(name).is_dir()
            for file in _files_in(name) if in_folder else [name]:
                files.setdefault(file if file == "-" else os.path.realpath(file), (file, in_folder))
        documents = []
        for file, in_folder in counted(list(files.values()), "Reading files", advance):
            source = STANDARD_INPUT if file == "-" else file
            documents += documents_from_text(_text(file, source), source, skip_others=in_folder)
    except OSError as error:
        raise NodewardError(
            f"cannot read {error.filename or 'the input'}: {error.strerror}; check the path"
        ) from error
    return documents


def _files_in(folder: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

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


def _text(file: str, source: str) -> str:
    if file == "-":
        raw = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    else:
        with Path(file).open("rb") as opened:
            raw = opened.read(MAX_BYTES + 1)
    check_size(len(raw), source)
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return raw.decode("utf-16" if wide else "utf-8", errors="replace")
