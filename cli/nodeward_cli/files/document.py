"""One object from a file, with the line of each of its values."""

from dataclasses import dataclass
from typing import Any

Path = tuple[str | int, ...]
Remark = tuple[int, str]  # a line, and something that kubectl does there without a word


@dataclass(frozen=True, slots=True)
class Position:
    """Where a value is written, with the positions of its fields or items."""

    line: int
    text: str = ""  # of a scalar, as it was written
    parts: "dict[str | int, Position] | None" = None


@dataclass(frozen=True, slots=True)
class Document:
    source: str
    body: dict[str, Any]
    place: Position
    remarks: tuple[Remark, ...] = ()

    @property
    def kind(self) -> tuple[object, object]:
        return self.body.get("apiVersion"), self.body.get("kind")

    @property
    def metadata(self) -> dict[str, Any]:
        metadata = self.body.get("metadata")
        return metadata if isinstance(metadata, dict) else {}

    def at(self, path: Path) -> Position:
        """The position of the value at `path`, or of its nearest parent if it is missing."""
        place = self.place
        for step in path:
            if not place.parts or step not in place.parts:
                return Position(place.line)
            place = place.parts[step]
        return place


def path_text(path: Path) -> str:
    """A path as kubectl writes it: `spec.taints[0].key`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
