"""Asks the API server whether nodeward has the rights that the shipped roles grant."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import product

from nodeward_api import names
from nodeward_api.cluster import Cluster, Json
from nodeward_cli.commands.doctor.observations import Right

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_GROUPS = (
    "system:authenticated",
    "system:serviceaccounts",
    f"system:serviceaccounts:{names.NAMESPACE}",
)
_WEBHOOK = (names.WEBHOOK_CONFIGURATION, names.WEBHOOK_SECRET)
_NODE_CONDITION = Right("nodeward-operator", "patch", "", "nodes/status")
# A privileged pod on every node must not be able to label itself into a pool.
_FORBIDDEN = tuple(
    Right("nodeward-agent", verb, "", resource)
    for verb, resource in product(("patch", "update"), ("nodes", "nodes/status"))
)


def expected_rights(shipped: Sequence[Json], operator_flags: Sequence[str]) -> dict[Right, bool]:
    """Each right, with whether it should be held. The flags say which optional parts are on."""
    flags = {flag.partition("=")[0] for flag in operator_flags}
    needed = [r for r in _granted(shipped) if r.name not in _WEBHOOK or "--webhook-listen" in flags]
    if "--node-condition" in flags:
        needed.append(_NODE_CONDITION)
    return dict.fromkeys(needed, True) | dict.fromkeys(_FORBIDDEN, False)


def _granted(shipped: Sequence[Json]) -> Iterator[Right]:
    by_key = {
        (b["kind"], b["metadata"].get("namespace"), b["metadata"]["name"]): b for b in shipped
    }
    for (kind, namespace, _), binding in by_key.items():
        if not kind.endswith("RoleBinding"):
            continue
        role = by_key[binding["roleRef"]["kind"], namespace, binding["roleRef"]["name"]]
        for subject, rule in product(binding["subjects"], role["rules"]):
            for verb, group, resource, name in product(
                rule["verbs"], rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""])
            ):
                yield Right(subject["name"], verb, group, resource, namespace or "", name)


async def wrong_rights(cluster: Cluster, expected: dict[Right, bool]) -> dict[Right, bool]:
    """The rights that are not as expected, with whether each is held. It stores nothing."""
    held = await asyncio.gather(*(_is_held(cluster, r) for r in expected), return_exceptions=True)
    wrong = {}
    for (right, wanted), answer in zip(expected.items(), held, strict=True):
        if isinstance(answer, BaseException):
            raise answer
        if answer != wanted:
            wrong[right] = answer
    return wrong


async def _is_held(cluster: Cluster, right: Right) -> bool:
    resource, _, subresource = right.resource.partition("/")
    spec = {
        "user": f"system:serviceaccount:{names.NAMESPACE}:{right.account}",
        "groups": list(_GROUPS),
        "resourceAttributes": {
            "verb": right.verb,
            "group": right.group,
            "resource": resource,
            "subresource": subresource,
            "namespace": right.namespace,
            "name": right.name,
        },
    }
    return bool((await cluster.create(_REVIEWS, {"spec": spec}))["status"]["allowed"])
