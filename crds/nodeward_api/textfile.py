"""Reads a file that a user names, however their editor saved it."""

import json
import os
import stat
from pathlib import Path
from typing import BinaryIO, Literal

from nodeward_api.errors import NodewardError

MAX_FILE = 1 << 20

BadBytes = Literal["strict", "replace"]  # whether bytes that are not text are an error


def read_text(path: Path | str, limit: int = MAX_FILE, *, errors: BadBytes = "strict") -> str:
    """The file's text. A pipe is read too, but one with no writer is not waited for."""
    try:
        with open(
            path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)
        ) as file:
            os.set_blocking(file.fileno(), True)
            text = read_stream(file, str(path), limit, errors=errors)
            if not text and stat.S_ISFIFO(os.fstat(file.fileno()).st_mode):
                raise NodewardError(f"{path} is a pipe with nothing in it; pass a file")
    except OSError as error:
        raise cannot_read(path, error) from None
    return text


def read_stream(file: BinaryIO, name: str, limit: int, *, errors: BadBytes = "strict") -> str:
    """The text of an open file, in UTF-8 or in the UTF-16 that PowerShell writes.

    It is decoded here, not by PyYAML, as JSON, hosts files and SSH configs come this way too.
    """
    content = file.read(limit + 1)
    check_size(len(content), name, limit)
    try:
        return content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise NodewardError(f"{name}: line {line} is not UTF-8; save the file as UTF-8") from None


def check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise NodewardError(
            f"{name} is larger than {limit >> 20} MiB; check that it is the right file, or split it"
        )


def cannot_read(path: Path | str, error: OSError) -> NodewardError:
    return NodewardError(f"cannot read {path}: {error.strerror}; check the path")
