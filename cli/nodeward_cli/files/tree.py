"""One YAML document's values and places, built from libyaml's events within fixed bounds.

`yaml.load` keeps no lines, bounds no aliases, and differs from kubectl in `<<` and in `1:30`.
"""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from nodeward_cli.files.document import Position, Remark
from nodeward_cli.files.scalars import Scalar, as_key, unquoted

MAX_DEPTH = 100
MAX_ALIASED = 100_000  # the values that one file's aliases may stand for
TOO_DEEP = f"values nest over {MAX_DEPTH} deep; flatten them"
_CHARACTERS_A_VALUE = 100  # so that a long text counts as many

_TAG = "tag:yaml.org,2002:"
_TYPED = {f"{_TAG}bool": (bool,), f"{_TAG}int": (int,), f"{_TAG}float": (int, float)}


class BadYamlError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@dataclass(frozen=True, slots=True)
class Tree:
    value: Any
    place: Position
    height: int = 0


class TreeBuilder:
    """Builds the documents of one file, which share one limit on aliases."""

    def __init__(self) -> None:
        self.remarks: list[Remark] = []
        self._written = self._aliased = 0  # values so far
        # Each with its size when written out, or None while it is still being read.
        self._anchors: dict[str, tuple[Tree, int] | None] = {}
        self._events: Iterator[Any] = iter(())
        self._first_line = 1

    def build(self, text: str, first_line: int) -> Tree:
        self.remarks, self._anchors, self._first_line = [], {}, first_line
        self._events = yaml.parse(text, yaml.CSafeLoader)
        next(self._events)
        if not isinstance(next(self._events), yaml.DocumentStartEvent):
            return Tree(None, Position(first_line))
        tree = self._tree(next(self._events), 0)
        self._remark_on_the_rest(next(self._events))
        return tree

    def _remark_on_the_rest(self, end: yaml.Event) -> None:
        try:
            if isinstance(next(self._events), yaml.StreamEndEvent):
                return
        except yaml.YAMLError:
            pass
        message = (
            "kubectl ignores all from here to the next line of ---; add one, or check the indent"
        )
        self.remarks.append((self._line(end), message))

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _tree(self, event: Any, depth: int) -> Tree:
        if isinstance(event, yaml.AliasEvent):
            tree = self._alias(event)
        elif depth <= MAX_DEPTH:
            if event.anchor:
                self._anchors[event.anchor] = None
            before = self._written + self._aliased
            self._written += 1 + len(getattr(event, "value", "")) // _CHARACTERS_A_VALUE
            tree = self._new(event, depth + 1)
            if event.anchor:
                self._anchors[event.anchor] = tree, self._written + self._aliased - before
        if depth > MAX_DEPTH or depth + tree.height > MAX_DEPTH:
            raise BadYamlError(self._line(event), TOO_DEEP)
        return tree

    def _new(self, event: Any, depth: int) -> Tree:
        line = self._line(event)
        if isinstance(event, yaml.SequenceStartEvent):
            items = [self._tree(each, depth) for each in self._until(yaml.SequenceEndEvent)]
            return _branch([item.value for item in items], dict(enumerate(items)), line)
        if isinstance(event, yaml.MappingStartEvent):
            entries = self._entries(depth)
            return _branch({key: each.value for key, each in entries.items()}, entries, line)
        try:
            return Tree(_scalar(event), Position(line, event.value))
        except ValueError as error:
            raise BadYamlError(line, str(error)) from None

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _alias(self, event: Any) -> Tree:
        line, name = self._line(event), event.anchor
        if name not in self._anchors:
            raise BadYamlError(
                line, f"*{name} has no anchor in this document; add one, or quote it"
            )
        if (anchored := self._anchors[name]) is None:
            raise BadYamlError(line, f"&{name} contains itself; remove the alias")
        tree, size = anchored
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            problem = f"aliases expand to over {MAX_ALIASED:,} values; write the file with fewer"
            raise BadYamlError(line, problem)
        return tree

    def _entries(self, depth: int) -> dict[Any, Tree]:
        entries: dict[str, Tree] = {}
        written: dict[str, int] = {}
        for event in self._until(yaml.MappingEndEvent):
            key, line = self._tree(event, depth), self._line(event)
            value = self._tree(next(self._events), depth)
            if key.value == "<<" and not getattr(event, "style", None):
                # kubectl merges in place, so a merge also overwrites the keys above it.
                merged = _merged(value, line)
                for name in (name for name in written if name in merged):
                    self.remarks.append((line, f"this merge overwrites {name}; move << to the top"))
                entries |= merged
                continue
            name = self._key(key, line)
            if name in written:
                message = f"{name} is also set on line {written[name]}, and only the last counts"
                self.remarks.append((line, f"{message}; keep one"))
            written[name] = line
            entries[name] = replace(value, place=replace(value.place, line=line))
        return entries

    def _key(self, key: Tree, line: int) -> str:
        if key.value is None or isinstance(key.value, dict | list):
            problem = "a key must be text; quote it, or render the template first if this is one"
            raise BadYamlError(line, problem)
        if (name := as_key(key.value)) != key.place.text:
            self.remarks.append((line, f"the key {key.place.text} is read as {name}; quote it"))
        return name


def _branch(value: object, parts: dict[Any, Tree], line: int) -> Tree:
    place = Position(line, "", {key: each.place for key, each in parts.items()})
    return Tree(value, place, 1 + max((each.height for each in parts.values()), default=0))


def _merged(tree: Tree, line: int) -> dict[str, Tree]:
    """The entries that `<<` brings in. Of several maps, the first wins."""
    sources = [(tree.value, tree.place)]
    if isinstance(tree.value, list):
        sources = list(zip(tree.value, (tree.place.parts or {}).values(), strict=True))
    entries: dict[str, Tree] = {}
    for value, place in reversed(sources):
        if not isinstance(value, dict):
            raise BadYamlError(line, "<< takes a map or a list of maps; fix the merge")
        entries |= {k: Tree(v, (place.parts or {})[k], tree.height - 1) for k, v in value.items()}
    return entries


def _scalar(event: Any) -> Scalar:
    text: str = event.value
    if event.tag is None:
        return text if event.style else unquoted(text)
    if event.tag == f"{_TAG}binary":
        return base64.b64decode(text).decode(errors="replace")
    if event.tag == f"{_TAG}null":
        return None
    if event.tag not in _TYPED:
        return text
    if type(value := unquoted(text)) not in _TYPED[event.tag]:
        raise ValueError(f"{text} is no {event.tag.removeprefix(_TAG)}; remove the tag")
    return value
