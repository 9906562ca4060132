"""The kernel's messages: followed on this machine, read once over SSH."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from nodeward_agent.hosts.host import MAX_FILE, Host, UnreadableError

KMSG = "/dev/kmsg"

_RECORD = re.compile(rb"^[0-9]+,([0-9]{1,19}),[^;\n]*;((?:NVRM|nodeward):.*)", re.M)
_MOST_READS = 20_000  # at one time, so that a flood cannot hold up the agent
_TAIL = 16 * MAX_FILE


def records(data: bytes) -> Iterator[tuple[int, str]]:
    """The sequence number and text of each message in /dev/kmsg's form that concerns GPUs."""
    for number, text in _RECORD.findall(data):
        yield int(number), text.decode(errors="replace").replace("\\x0a", "\n")


class KernelLog:
    """Starts at the oldest message that the kernel still holds, which is never of another boot."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._descriptor: int | None = None
        self._partial = b""

    def read(self) -> list[tuple[int, str]] | None:
        """What is new; None where the host has no kernel log. Raises UnreadableError."""
        try:
            if self._descriptor is None:
                self._descriptor = self._open()
            return None if self._descriptor is None else self._drain(self._descriptor)
        except OSError as error:
            self.close()
            raise UnreadableError(f"{KMSG} cannot be read: {error.strerror}") from None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._partial = None, b""

    def _open(self) -> int | None:
        if (path := self._host.resolve(KMSG)) is None:
            return None
        file = Path(self._host.root + path)
        found = file.stat()
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
        if stat.S_ISREG(found.st_mode):
            os.lseek(descriptor, max(found.st_size - _TAIL, 0), os.SEEK_SET)
        return descriptor

    def _drain(self, descriptor: int) -> list[tuple[int, str]]:
        found: list[tuple[int, str]] = []
        for _ in range(_MOST_READS):
            try:
                chunk = os.read(descriptor, 1 << 13)
            except BrokenPipeError:  # the kernel overwrote what was next; it goes on from there
                continue
            except BlockingIOError:
                break
            if not chunk:
                break
            whole, _, rest = (self._partial + chunk).rpartition(b"\n")
            self._partial = rest[: 1 << 13]
            found += records(whole)
        return found


def messages_so_far(host: Host) -> list[str] | None:
    """For a host that can only run commands. None where it has no kernel log."""
    if (path := host.resolve(KMSG)) is None:
        return None
    # dd ends with an error when it has caught up, so only its words tell that from a refusal.
    script = 'LC_ALL=C dd if="$1" iflag=nonblock bs=8192 | grep -a -e ";NVRM:" -e ";nodeward:"'
    result = host.run(("sh", "-c", script, "sh", host.root + path), timeout=10, limit=4 * MAX_FILE)
    if result.status is None or b"records in" not in result.stderr:
        raise UnreadableError(f"{KMSG} cannot be read: {result.last_line or 'no answer'}")
    return [text for _, text in records(result.stdout)]
