"""Builders for OpenAPI schemas. Each list, map and string must be given its bound."""

from collections.abc import Iterable
from typing import Any

from nodeward_api.names import GROUP, VERSION

Schema = dict[str, Any]


def text(description: str, limit: int, **more: Any) -> Schema:
    return {"type": "string", "description": description, "maxLength": limit, **more}


def choice(description: str, values: Iterable[str], **more: Any) -> Schema:
    words = [str(value) for value in values]
    return text(description, max(map(len, words)), enum=words, **more)


def integer(description: str, **more: Any) -> Schema:
    return {"type": "integer", "description": description, **more}


def boolean(description: str, **more: Any) -> Schema:
    return {"type": "boolean", "description": description, **more}


def switch(description: str) -> Schema:
    return boolean(description, default=False)


def array(description: str, limit: int, items: Schema, **more: Any) -> Schema:
    return {"type": "array", "description": description, "maxItems": limit, "items": items, **more}


def keyed(schema: Schema, *keys: str) -> Schema:
    return {**schema, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)}


def mapping(description: str, limit: int, values: Schema) -> Schema:
    return {
        "type": "object",
        "description": description,
        "maxProperties": limit,
        "additionalProperties": values,
    }


def fields(description: str, properties: Schema, **more: Any) -> Schema:
    return {"type": "object", "description": description, "properties": properties, **more}


def rule(expression: str, message: str, *, naming: str = "") -> Schema:
    """`naming` is a CEL expression for the offending text, which then leads the message."""
    if not naming:
        return {"rule": expression, "message": message}
    return {
        "rule": expression,
        "message": message,
        "messageExpression": f"'%s: {message}'.format([{naming}])",
    }


def ruled(schema: Schema, *rules: Schema) -> Schema:
    return {**schema, "x-kubernetes-validations": list(rules)}


def column(name: str, kind: str, path: str, **more: Any) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path, **more}


def crd(kind: str, short_name: str, root: Schema, columns: list[Schema]) -> Schema:
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {
                "kind": kind,
                "plural": plural,
                "singular": kind.lower(),
                "shortNames": [short_name],
                "categories": ["nodeward"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": [
                        *columns,
                        column("Age", "date", ".metadata.creationTimestamp"),
                    ],
                    "schema": {"openAPIV3Schema": root},
                }
            ],
        },
    }
