"""One object from a file, and where each of its values stands."""

from dataclasses import dataclass
from typing import Any

Path = tuple[str | int, ...]
Remark = tuple[int, str]  # a line, and something that kubectl does there without a word


@dataclass(frozen=True, slots=True)
class Position:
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
        """Of a value that is missing, the place of the nearest one around it."""
        place = self.place
        for step in path:
            if not place.parts or step not in place.parts:
                return Position(place.line)
            place = place.parts[step]
        return place


def path_text(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
