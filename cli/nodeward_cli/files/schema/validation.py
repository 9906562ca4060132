"""Checks a value against a structural schema, with the API server's defaults and rules."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from nodeward_api.schema.parts import Schema
from nodeward_cli.files import Document, Path
from nodeward_cli.files.schema.cel_rules import broken_rule
from nodeward_cli.files.schema.fact_names import nearest_name
from nodeward_cli.scheduling.offers import nearest

OPEN = "x-kubernetes-preserve-unknown-fields"
GUARDED = "x-nodeward-guarded"  # of an open map: fields whose misspellings are reported even so
MISPLACED = "x-nodeward-misplaced"  # of an open map: fields that belong elsewhere, and where
WORDS = "x-nodeward-words"  # what a text that breaks a rule may have been meant to be

_INT_OR_STRING = "x-kubernetes-int-or-string"
_TYPES: dict[str, tuple[type, str]] = {
    "object": (dict, "a map"),
    "array": (list, "a list, with - before each item"),
    "string": (str, "text"),
    "integer": (int, "a whole number, without quotes"),
    "boolean": (bool, "true or false, without quotes"),
}
_BOUNDS = {"maxLength": "characters", "maxItems": "items", "maxProperties": "entries"}


@dataclass(frozen=True, slots=True)
class Violation:
    path: Path
    message: str
    meant: str | None = None  # of a value that only lacks its quotes


def validate(schema: Schema, document: Document) -> tuple[Any, list[Violation]]:
    """The body and its violations. Missing quotes are added, so that checks can go on."""
    body = _with_defaults(schema, document.body)
    found = [violation for violation, _ in _check(schema, body, document, ())]
    if not (unquoted := [each for each in found if each.meant is not None]):
        return body, found
    for each in unquoted:
        reduce(getitem, each.path[:-1], body)[each.path[-1]] = each.meant
    return body, [*unquoted, *(violation for violation, _ in _check(schema, body, document, ()))]


def _with_defaults(schema: Schema, value: Any) -> Any:
    """Drops empty fields and fills in defaults, as the API server does first."""
    if isinstance(value, list) and "items" in schema:
        return [_with_defaults(schema["items"], item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key in {**value, **schema.get("properties", {})}:
        if (inner := _schema_of(schema, key)) is None:
            result[key] = value[key]
        elif (item := inner.get("default") if value.get(key) is None else value[key]) is not None:
            result[key] = _with_defaults(inner, item)
    return result


def _schema_of(schema: Schema, key: str) -> Schema | None:
    inner: Schema | None = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
    return inner


def _check(
    schema: Schema, value: Any, document: Document, path: Path
) -> Iterator[tuple[Violation, bool]]:
    """Yields each violation, with whether it breaks the shape that the parents' rules rely on."""
    if wrong := _wrong_type(schema, value, document, path):
        yield wrong, True
        return
    found = [(violation, True) for violation in _out_of_bounds(schema, value, path)]
    if not found or isinstance(value, dict):
        for step, inner in _parts(schema, value):
            found += _check(inner, value[step], document, (*path, step))
    yield from found
    if any(shape for _, shape in found):
        return
    for violation in _repeats(schema, value, path):
        yield violation, False
    for rule in schema.get("x-kubernetes-validations", ()):
        if broken := broken_rule(rule, value):
            inside, message = broken
            if isinstance(value, str):
                near = nearest_name(value, schema.get(WORDS, ()))
                message = (
                    f"{_shown(value)}: {f'unknown; did you mean {near}?' if near else message}"
                )
            yield Violation((*path, *inside), message), False


def _parts(schema: Schema, value: Any) -> Iterator[tuple[Any, Schema]]:
    if isinstance(value, list) and "items" in schema:
        yield from ((index, schema["items"]) for index in range(len(value)))
    elif isinstance(value, dict):
        yield from ((key, inner) for key in value if (inner := _schema_of(schema, key)))


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _wrong_type(schema: Schema, value: Any, document: Document, path: Path) -> Violation | None:
    if schema.get(_INT_OR_STRING):
        fits = type(value) in (int, str)
        return None if fits else Violation(path, "must be a whole number, or text")
    if "type" not in schema:
        return None
    wanted, words = _TYPES[schema["type"]]
    if type(value) is wanted:
        return None
    if wanted is str and isinstance(value, bool | int | float):
        text = document.at(path).text or json.dumps(value)
        kind = f"the boolean {json.dumps(value)}" if isinstance(value, bool) else "a number"
        return Violation(path, f'{text} is read as {kind}; write "{text}"', text)
    if wanted is str and isinstance(value, dict) and list(value.values()) == [None]:
        text = f"{{{next(iter(value))}}}"
        return Violation(path, f'{text} is read as a map; write "{text}"', text)
    return Violation(
        path, "is empty; fill it in, or remove it" if value is None else f"must be {words}"
    )


def _out_of_bounds(schema: Schema, value: Any, path: Path) -> Iterator[Violation]:
    if "enum" in schema and value not in schema["enum"]:
        near = schema["enum"][0] if len(schema["enum"]) == 1 else nearest(value, schema["enum"])
        choices = ", ".join(filter(None, schema["enum"]))
        fix = f"did you mean {near}?" if near else f"use one of {choices}"
        yield Violation(path, f"{_shown(value)} is not allowed; {fix}")
    elif type(value) is int:
        low, high = schema.get("minimum", -(2**63)), schema.get("maximum", 2**63 - 1)
        if not low <= value <= high:
            yield Violation(path, f"must be from {low} to {high}")
    elif isinstance(value, str | list | dict):
        for bound, unit in _BOUNDS.items():
            if len(value) > schema.get(bound, len(value)):
                yield Violation(path, f"has {len(value)} {unit}; the most is {schema[bound]}")
        if len(value) < schema.get("minItems", 0):
            yield Violation(path, "is empty; add an item")
    if isinstance(value, dict):
        yield from _stray_fields(schema, value, path)


def _stray_fields(schema: Schema, value: dict[str, Any], path: Path) -> Iterator[Violation]:
    known = schema.get(GUARDED, ()) if schema.get(OPEN) else schema.get("properties", {})
    meant = set()
    for key in (key for key in value if _schema_of(schema, key) is None):
        if key in schema.get(MISPLACED, ()):
            yield Violation(
                (*path, key), f"does not belong here; move it to {schema[MISPLACED][key]}"
            )
        elif near := nearest(key[:100], known):
            meant.add(near)
            yield Violation((*path, key), f"unknown field; did you mean {near}?")
        elif not schema.get(OPEN):
            yield Violation((*path, key), f"unknown field; the fields here are {', '.join(known)}")
    for key in schema.get("required", ()):
        if key not in value and key not in meant:
            yield Violation((*path, key), "is required; add it")


def _repeats(schema: Schema, value: Any, path: Path) -> Iterator[Violation]:
    if schema.get("x-kubernetes-list-type") not in ("map", "set"):
        return
    keys = schema.get("x-kubernetes-list-map-keys", ())
    identities = [[item.get(key) for key in keys] if keys else item for item in value]
    for index, identity in enumerate(identities):
        if identity in identities[:index]:
            what = " and ".join(keys) or "value"
            yield Violation((*path, index), f"repeats the {what} of an earlier item; keep one")
