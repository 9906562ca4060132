"""The schema of what every object has at its top, and helpers for writing schemas."""

from nodeward_api.schema import rules
from nodeward_api.schema.parts import Schema, rule, ruled
from nodeward_cli.files.schema.validation import OPEN

TEXT: Schema = {"type": "string"}
ANYTHING: Schema = {OPEN: True}
KEY = ruled(TEXT, rules.KEY)
VALUE = ruled(TEXT, rules.VALUE)
NAME = ruled(
    TEXT,
    rule(
        "!format.dns1123Subdomain().validate(self).hasValue()",
        "a name has at most 253 lower-case letters, digits, - and ., "
        "and starts and ends with a letter or digit",
    ),
)
# A label that is left empty is not dropped: it gets the empty value.
LABELS = ruled({"type": "object", "additionalProperties": {**VALUE, "default": ""}}, rules.KEYS)


def closed(properties: Schema, *required: str) -> Schema:
    """An object in which an unlisted field is an error."""
    return {"type": "object", "properties": properties, "required": required}


def opened(properties: Schema, *required: str) -> Schema:
    """An object in which unlisted fields are ignored."""
    return {**closed(properties, *required), OPEN: True}


def listed(items: Schema, **more: object) -> Schema:
    return {"type": "array", "items": items, **more}


_UNCHECKED = (
    *("uid", "resourceVersion", "generation", "selfLink", "creationTimestamp", "finalizers"),
    *("deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences", "managedFields"),
)
METADATA = closed(
    {
        "name": NAME,
        "generateName": TEXT,
        "namespace": TEXT,
        "labels": LABELS,
        "annotations": {"type": "object", "additionalProperties": TEXT},
        **dict.fromkeys(_UNCHECKED, ANYTHING),
    }
)


def top_level(version: str, kind: str, metadata: Schema, spec: Schema, *required: str) -> Schema:
    fields = {
        "apiVersion": {**TEXT, "enum": [version]},
        "kind": {**TEXT, "enum": [kind]},
        "metadata": metadata,
        "spec": spec,
        "status": ANYTHING,
    }
    return closed(fields, "apiVersion", "metadata", *required)
