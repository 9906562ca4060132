"""The annotations of `nodeward waive`: `waive.nodeward.io/REASON: "END [why]"`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from nodeward_api.names import WAIVER_PREFIX
from nodeward_api.report import MAX_TEXT
from nodeward_api.units import format_time, parse_time


@dataclass(frozen=True, slots=True)
class Waiver:
    subject: str  # a reason or a check
    until: float
    why: str = ""

    @property
    def key(self) -> str:
        return WAIVER_PREFIX + self.subject

    @property
    def value(self) -> str:
        return f"{format_time(self.until)} {self.why}".rstrip()


def waivers_in(annotations: Mapping[str, str]) -> Iterator[Waiver]:
    """A waiver always has an end, so an annotation that does not begin with a time is none."""
    for key, value in annotations.items():
        if key.startswith(WAIVER_PREFIX):
            end, _, why = value.strip().partition(" ")
            with suppress(ValueError, OverflowError):
                waiver = Waiver(key.removeprefix(WAIVER_PREFIX), parse_time(end), why[:MAX_TEXT])
                if waiver.value:  # raises for a time that cannot be shown
                    yield waiver
