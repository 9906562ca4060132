"""Whole objects, as users write them, for the tests of `lint`."""

from nodeward_cli.files import documents_from_text
from nodeward_cli.files.pools import pools_in
from nodeward_cli.scheduling.parse import PREFERRED, REQUIRED
from tests.support import builders


def pod(namespace=None, **more):
    body = {"apiVersion": "v1", "kind": "Pod", **builders.pod("a", **more)}
    if namespace:
        body["metadata"]["namespace"] = namespace
    return body


def pools_from_text(text, source):
    return [pool for pool, _ in pools_in(documents_from_text(text, source), source)]


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield (*path, step)
            yield from paths_in(value[step], (*path, step))


def _selector():
    expression = {"key": "rack", "operator": "In", "values": ["r1"]}
    return {"matchLabels": {"team": "a"}, "matchExpressions": [expression]}


def _fact(name, operator, value):
    return {"fact": name, "operator": operator, "values": [value]}


EVERY_POOL_FIELD = builders.pool(
    "every",
    nodeSelector=_selector(),
    match=[_fact("gpu.count", "Gt", "0"), _fact("memory.total", "Gte", "1Gi")],
    matchAny=[{"match": [_fact("net.rdma", "In", "true")]}],
    require=[_fact("gpu.driverVersion", "Gte", "535.104")],
    checks=["gpu"],
    labels={"model": "{gpu.product}"},
    memberLabels={"present": "true"},
    taints=[dict(builders.DEDICATED), {"key": "spot", "effect": "NoSchedule"}],
    startupTaints=["example.com/unverified"],
    onDrift={
        "action": "Drain",
        "drainPods": "Dependent",
        "evictFor": ["require"],
        "after": "1m",
        "afterRestart": "1h",
        "recoverAfter": "30s",
        "maxConcurrent": 1,
        "haltAbove": "20%",
    },
    onDelete="Retain",
    mode="Preview",
    priority=1,
    overwrite=True,
    includeControlPlane=True,
    inject={"namespaceSelector": {"matchLabels": {"team": "a"}}, "resources": ["nvidia.com/gpu"]},
)


def _node_term():
    return {
        "matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["4"]}],
        "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}],
    }


EVERY_POD_FIELD = pod(
    nodeSelector={"hardware": "gpu"},
    tolerations=[
        {**builders.DEDICATED, "operator": "Equal"},
        {"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5},
    ],
    affinity={
        "nodeAffinity": {
            REQUIRED: {"nodeSelectorTerms": [_node_term()]},
            PREFERRED: [{"weight": 5, "preference": _node_term()}],
        },
        "podAffinity": {
            REQUIRED: [{"topologyKey": "zone", "labelSelector": _selector(), "namespaces": ["a"]}]
        },
        "podAntiAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": {"topologyKey": "zone"}}]},
    },
    topologySpreadConstraints=[
        {
            "topologyKey": "zone",
            "maxSkew": 1,
            "minDomains": 2,
            "whenUnsatisfiable": "DoNotSchedule",
            "nodeTaintsPolicy": "Honor",
            "labelSelector": {"matchLabels": {"app": "a"}},
        }
    ],
    gpus=1,
)
