"""A CRD as the JSON Schema that editors read.

Of the CEL rules, only those that are a list of words or a pattern carry over.
"""

import re

from nodeward_api.cluster import Json

_WORDS_OR_PATTERN = re.compile(r"(?:self in \[([^]]*)\] \|\| )?self\.matches\('([^']*)'\)")


def editor_schema(crd: Json) -> Json:
    spec = crd["spec"]
    version = spec["versions"][0]
    root = _converted(version["schema"]["openAPIV3Schema"])
    name = root["properties"].get("metadata", {}).get("properties", {}).get("name", {})
    root["properties"] |= {
        "apiVersion": {"const": f"{spec['group']}/{version['name']}"},
        "kind": {"const": spec["names"]["kind"]},
        "metadata": {
            "type": "object",
            "properties": {"name": {"type": "string", **name}},
            "required": ["name"],
        },
    }
    root["required"] = ["apiVersion", "kind", "metadata", *root.get("required", ())]
    dialect = "http://json-schema.org/draft-07/schema#"
    return {"$schema": dialect, "title": spec["names"]["kind"], **root}


def _converted(schema: Json) -> Json:
    result = {key: value for key, value in schema.items() if not key.startswith("x-kubernetes-")}
    for key in ("items", "additionalProperties"):
        if key in result:
            result[key] = _converted(result[key])
    if "properties" in result:
        result["properties"] = {name: _converted(s) for name, s in result["properties"].items()}
        result["additionalProperties"] = False  # kubectl refuses an unknown field too
    if schema.get("x-kubernetes-int-or-string"):
        result["type"] = ["integer", "string"]
    rules = (each["rule"] for each in schema.get("x-kubernetes-validations", ()))
    if found := next(filter(None, map(_WORDS_OR_PATTERN.fullmatch, rules)), None):
        words, pattern = re.findall(r"'([^']*)'", found[1] or ""), {"pattern": found[2]}
        result |= {"anyOf": [{"enum": words}, pattern]} if words else pattern
    return result
