"""Whose turn is next for a pool's planned work: a rollout's repair, or a retest."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple


class Purpose(IntEnum):
    """In the order in which they are served."""

    URGENT_RETEST = 0  # it was asked for by hand, or has a failure to repeat
    ROLLOUT = 1
    RETEST = 2


class Place(NamedTuple):
    """A node's place in its pool's line. The least is first."""

    pool: str
    purpose: Purpose
    rank: tuple[int, ...]
    node: str


@dataclass(slots=True)
class Line:
    """Only the first in each pool's line is decided again when a slot is freed."""

    _places: dict[str, Place] = field(default_factory=dict)  # by node
    _first: dict[str, Place] | None = None  # by pool, until it has to be worked out again

    def put(self, node: str, place: Place | None) -> bool:
        """Returns True if another node may now be first."""
        if (old := self._places.get(node)) == place:
            return False
        self._places.pop(node, None)
        if place:
            self._places[node] = place
        first = self._first
        stays = first is not None and not (old and first.get(old.pool) == old)
        if first and stays and (place is None or first.get(place.pool, place) < place):
            return False
        self._first = None
        return True

    def first(self) -> dict[str, Place]:
        if self._first is None:
            self._first = {each.pool: each for each in sorted(self._places.values(), reverse=True)}
        return self._first

    def is_first(self, place: Place) -> bool:
        return place <= self.first().get(place.pool, place)

    def copy(self) -> "Line":
        return Line(dict(self._places), self._first)
