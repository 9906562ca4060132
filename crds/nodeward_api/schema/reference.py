"""The manual's tables of fields, made from the schemas."""

import json
from collections.abc import Iterator

from nodeward_api.schema.nodeincident import nodeincident_crd
from nodeward_api.schema.nodepool import nodepool_crd
from nodeward_api.schema.nodereport import nodereport_crd
from nodeward_api.schema.parts import Schema

MARKER = "<!-- The rest is made by `scripts/generate`. -->\n"

# These have the form of a field above them, so their own rows would only repeat it.
_LIKE = {
    "spec.matchAny[].match": "match",
    "spec.require": "match",
    "spec.inject.namespaceSelector": "nodeSelector",
    "status.checks[].findings": "status.checks[]",
}


def field_paths(schema: Schema, prefix: str) -> Iterator[tuple[str, Schema]]:
    if schema.get("type") == "array":
        yield from field_paths(schema["items"], f"{prefix}[]")
    for name, inner in schema.get("properties", {}).items():
        yield f"{prefix}.{name}", inner
        yield from field_paths(inner, f"{prefix}.{name}")


def _listed_fields(schema: Schema, section: str) -> Iterator[tuple[str, Schema]]:
    repeats = tuple(f"{name}{step}" for name in _LIKE for step in ".[")
    return (each for each in field_paths(schema, section) if not each[0].startswith(repeats))


def reference() -> str:
    lines = []
    for section, schema in _root(nodepool_crd())["properties"].items():
        lines += ["", f"## `{section}`", "", *_head("Field", "Type", "Default", "Meaning")]
        lines += (
            _line(f"`{path.partition('.')[2]}`", _type(each), _default(each), _meaning(path, each))
            for path, each in _listed_fields(schema, section)
        )
    for crd in (nodereport_crd(), nodeincident_crd()):
        lines += _written_by_nodeward(crd)
    return MARKER + "\n".join(lines) + "\n"


def _written_by_nodeward(crd: Schema) -> Iterator[str]:
    """One table for a kind that has no defaults, since no user writes it."""
    names, root = crd["spec"]["names"], _root(crd)
    command = f"`kubectl get {names['shortNames'][0]}` lists them."
    yield from ("", f"## {names['kind']}", "", f"{root['description']} {command}", "")
    yield from _head("Field", "Type", "Meaning")
    for section, schema in root["properties"].items():
        for path, field in _listed_fields(schema, section):
            yield _line(f"`{path}`", _type(field), _meaning(path, field))


def _root(crd: Schema) -> Schema:
    root: Schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return root


def _head(*titles: str) -> list[str]:
    return [_line(*titles), "|---" * len(titles) + "|"]


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _meaning(path: str, field: Schema) -> str:
    meaning, _, listing = field["description"].partition("\n")
    meaning = meaning.replace("<", "&lt;").replace("[", "\\[")
    if listing:
        meaning += (
            " [facts and checks](checks.md)"
            if meaning.endswith(":")
            else " See [checks](checks.md)."
        )
    if path in _LIKE:
        meaning += f" In the form of `{_LIKE[path]}`."
    return str(meaning)


def _default(field: Schema) -> str:
    default = field.get("default", {})
    return "" if default == {} else f"`{json.dumps(default).strip(chr(34))}`"


def _type(field: Schema) -> str:
    if "enum" in field:
        return ", ".join(f"`{word}`" for word in field["enum"])
    if "maxItems" in field:
        return f"list of up to {field['maxItems']}"
    if "maxProperties" in field:
        return f"map of up to {field['maxProperties']}"
    return str(field.get("type", "integer or string"))
