"""A file that a user names on the command line, however their editor saved it."""

import codecs
import os
import stat
from pathlib import Path

from nodeward_agent.hosts.host import MAX_FILE
from nodeward_api.errors import NodewardError


def read_text(path: Path, limit: int = MAX_FILE) -> str:
    """A pipe is read too, as in `<(nvidia-smi -q -x)`, but one with no writer is not awaited."""
    try:
        with open(
            path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)
        ) as file:
            os.set_blocking(file.fileno(), True)
            content = file.read(limit + 1)
            if not content and stat.S_ISFIFO(os.fstat(file.fileno()).st_mode):
                raise NodewardError(f"{path} is a pipe with nothing in it; pass a file")
    except OSError as error:
        raise NodewardError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise NodewardError(
            f"{path} is larger than {limit >> 20} MiB; check that it is the right file"
        )
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise NodewardError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
