"""The manual's tables of NodePool fields, made from the schema."""

import json
from collections.abc import Iterator

from nodeward_api.schema.nodepool import nodepool_crd
from nodeward_api.schema.parts import Schema

MARKER = "<!-- The rest is made by `scripts/generate`. -->\n"

# These have the form of a field above them, so their own rows would only repeat it.
_LIKE = {
    "spec.matchAny[].match": "match",
    "spec.require": "match",
    "spec.inject.namespaceSelector": "nodeSelector",
}


def field_paths(schema: Schema, prefix: str) -> Iterator[tuple[str, Schema]]:
    if schema.get("type") == "array":
        yield from field_paths(schema["items"], f"{prefix}[]")
    for name, inner in schema.get("properties", {}).items():
        yield f"{prefix}.{name}", inner
        yield from field_paths(inner, f"{prefix}.{name}")


def reference() -> str:
    root = nodepool_crd()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    lines = []
    for section, schema in root.items():
        lines += [
            "",
            f"## `{section}`",
            "",
            "| Field | Type | Default | Meaning |",
            "|---" * 4 + "|",
        ]
        lines += (
            _row(path, field)
            for path, field in field_paths(schema, section)
            if not path.startswith(tuple(f"{name}{step}" for name in _LIKE for step in ".["))
        )
    return MARKER + "\n".join(lines) + "\n"


def _row(path: str, field: Schema) -> str:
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
    default = field.get("default", {})
    shown = "" if default == {} else f"`{json.dumps(default).strip(chr(34))}`"
    return f"| `{path.partition('.')[2]}` | {_type(field)} | {shown} | {meaning} |"


def _type(field: Schema) -> str:
    if "enum" in field:
        return ", ".join(f"`{word}`" for word in field["enum"])
    if "maxItems" in field:
        return f"list of up to {field['maxItems']}"
    if "maxProperties" in field:
        return f"map of up to {field['maxProperties']}"
    return str(field.get("type", "integer or string"))
