"""The fields of a pod that place it, with the API server's rules for them.

Kubernetes publishes no schema with these rules in it. A test holds this one to the API server.
"""

from nodeward_api.pool import Operator
from nodeward_api.schema import rules
from nodeward_api.schema.parts import Schema, rule, ruled
from nodeward_cli.files.schema.metadata import (
    KEY,
    LABELS,
    NAME,
    TEXT,
    VALUE,
    closed,
    listed,
    opened,
)
from nodeward_cli.files.schema.validation import GUARDED, MISPLACED
from nodeward_cli.scheduling.parse import PREFERRED, REQUIRED

_SET_OPERATORS = (Operator.IN, Operator.NOT_IN, Operator.EXISTS, Operator.DOES_NOT_EXIST)
_COUNT: Schema = {"type": "integer", "minimum": 1, "maximum": 2**31 - 1}
_WEIGHT: Schema = {**_COUNT, "maximum": 100}
_NAMESPACE = ruled(
    TEXT,
    rule(
        "self.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')",
        "a namespace has at most 63 lower-case letters, digits and -",
    ),
)


def _one_of(*words: str) -> Schema:
    return {**TEXT, "enum": list(map(str, words))}


def _at(field: str, expression: str, message: str) -> Schema:
    return rule(expression, message) | {"fieldPath": f".{field}"}


def _expressions(key: Schema, operators: Schema, values: Schema) -> Schema:
    fields = {"key": key, "operator": operators, "values": values}
    return listed(ruled(closed(fields, "key", "operator"), rules.VALUE_COUNT))


def _node_term(value: Schema) -> Schema:
    operators = _one_of(*_SET_OPERATORS, Operator.GT, Operator.LT)
    by_name = _one_of("metadata.name"), _one_of(*_SET_OPERATORS[:2]), listed(NAME, maxItems=1)
    return closed(
        {
            "matchExpressions": _expressions(KEY, operators, listed(value)),
            "matchFields": _expressions(*by_name),
        }
    )


LABEL_SELECTOR = closed(
    {
        "matchLabels": LABELS,
        "matchExpressions": _expressions(KEY, _one_of(*_SET_OPERATORS), listed(VALUE)),
    }
)

_NODE_AFFINITY = closed(
    {
        REQUIRED: closed(
            {"nodeSelectorTerms": listed(_node_term(VALUE), minItems=1)}, "nodeSelectorTerms"
        ),
        PREFERRED: listed(closed({"weight": _WEIGHT, "preference": _node_term(TEXT)}, "weight")),
    }
)

_POD_TERM = closed(
    {
        "labelSelector": LABEL_SELECTOR,
        "namespaces": listed(_NAMESPACE),
        "namespaceSelector": LABEL_SELECTOR,
        "topologyKey": KEY,
        "matchLabelKeys": listed(KEY),
        "mismatchLabelKeys": listed(KEY),
    },
    "topologyKey",
)
_WEIGHTED_TERM = closed(
    {"weight": _WEIGHT, "podAffinityTerm": _POD_TERM}, "weight", "podAffinityTerm"
)
_POD_AFFINITY = closed({REQUIRED: listed(_POD_TERM), PREFERRED: listed(_WEIGHTED_TERM)})

_EXISTS = "self.?operator.orValue('') == 'Exists'"
TOLERATIONS = listed(
    ruled(
        closed(
            {
                "key": ruled(TEXT, {**rules.KEY, "rule": f"self == '' || {rules.KEY['rule']}"}),
                "operator": _one_of("", "Equal", "Exists"),
                "value": VALUE,
                "effect": _one_of("", "NoSchedule", "PreferNoSchedule", "NoExecute"),
                "tolerationSeconds": {"type": "integer"},
            }
        ),
        _at(
            "key",
            f"self.?key.orValue('') != '' || {_EXISTS}",
            "is required, unless the operator is Exists",
        ),
        _at(
            "value",
            f"self.?value.orValue('') == '' || !({_EXISTS})",
            "Exists takes no value; remove the value, or use Equal",
        ),
        _at(
            "tolerationSeconds",
            "!has(self.tolerationSeconds) || self.?effect.orValue('') == 'NoExecute'",
            "only NoExecute can be tolerated for a time; set effect: NoExecute",
        ),
    )
)

_SPREAD = ruled(
    closed(
        {
            "maxSkew": _COUNT,
            "topologyKey": ruled(TEXT, rule("self != ''", "name a node label")),
            "whenUnsatisfiable": _one_of("DoNotSchedule", "ScheduleAnyway"),
            "labelSelector": LABEL_SELECTOR,
            "minDomains": _COUNT,
            "nodeAffinityPolicy": _one_of("Honor", "Ignore"),
            "nodeTaintsPolicy": _one_of("Honor", "Ignore"),
            "matchLabelKeys": listed(KEY),
        },
        *("maxSkew", "topologyKey", "whenUnsatisfiable"),
    ),
    _at(
        "minDomains",
        "!has(self.minDomains) || self.whenUnsatisfiable == 'DoNotSchedule'",
        "needs whenUnsatisfiable: DoNotSchedule",
    ),
)

PLACEMENT: Schema = {
    "nodeSelector": LABELS,
    "nodeName": TEXT,
    "affinity": closed(
        {
            "nodeAffinity": _NODE_AFFINITY,
            "podAffinity": _POD_AFFINITY,
            "podAntiAffinity": _POD_AFFINITY,
        }
    ),
    "tolerations": TOLERATIONS,
    "topologySpreadConstraints": listed(_SPREAD)
    | {
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["topologyKey", "whenUnsatisfiable"],
    },
}

_QUANTITY = rule(
    "type(self) == string ? "
    "self.matches('^[+]?([0-9]{1,30}([.][0-9]{0,30})?|[.][0-9]{1,30})"
    "([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$') : "
    "(type(self) == int || type(self) == double) && double(self) >= 0.0",
    "write a quantity, like 2, 500m or 4Gi",
)
_QUANTITIES: Schema = {"type": "object", "additionalProperties": ruled({}, _QUANTITY)}
_CONTAINERS = listed(
    opened(
        {
            "name": TEXT,
            "command": listed(TEXT),
            "args": listed(TEXT),
            "env": listed(opened({"value": TEXT})),
            "resources": closed({"requests": _QUANTITIES, "limits": _QUANTITIES, "claims": {}}),
        }
    )
    | {MISPLACED: dict.fromkeys(PLACEMENT, "the pod's spec, beside containers")}
)

_CLAIM = ruled(
    closed({"name": TEXT, "resourceClaimName": NAME, "resourceClaimTemplateName": NAME}, "name"),
    rule(
        "has(self.resourceClaimName) != has(self.resourceClaimTemplateName)",
        "set either resourceClaimName or resourceClaimTemplateName, beside name",
    ),
)

POD_SPEC = opened(
    {
        **PLACEMENT,
        "runtimeClassName": TEXT,
        "resourceClaims": listed(_CLAIM),
        "containers": _CONTAINERS,
        "initContainers": _CONTAINERS,
    }
) | {
    GUARDED: list(PLACEMENT),
    MISPLACED: dict.fromkeys(PLACEMENT["affinity"]["properties"], "affinity"),
}
