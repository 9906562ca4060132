"""The time on the API server, which stamps reports and the deadlines of pods."""

import time
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch, by the API server's clock."""

    def monotonic(self) -> float:
        """Seconds on a clock that is never set, for measuring waits."""

    def skew(self) -> float:
        """Seconds by which this machine's clock is ahead of the API server's."""


class ServerClock:
    """Starts at this machine's time, and moves only as far as an answer's Date header demands."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        return time.monotonic() + self._offset

    def monotonic(self) -> float:
        return time.monotonic()

    def skew(self) -> float:
        return time.time() - self.now()

    def observe(self, date: str, *, sent: float, received: float) -> None:
        """The header was written between these monotonic times, and is cut to a whole second."""
        if (second := _parse_date(date)) is not None:
            self._offset = min(max(self._offset, second - received), second + 1 - sent)


@lru_cache(maxsize=2)
def _parse_date(date: str) -> float | None:
    try:
        return parsedate_to_datetime(date).timestamp()
    except ValueError:
        return None
