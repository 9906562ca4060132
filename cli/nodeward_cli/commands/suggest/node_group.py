"""What an autoscaler has to be told about a pool before it can scale its nodes from zero."""

from collections import defaultdict

from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import AUTOSCALER_STARTUP_PREFIX, NODES_PATH
from nodeward_api.pool import Pool, UnreadablePool, pool_from_json
from nodeward_api.record import Record
from nodeward_cli.cluster.lookup import get_pool
from nodeward_cli.commands.suggest.reserved_labels import karpenter_accepts, kubelet_accepts
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.policy import Taint

_TAG = "k8s.io/cluster-autoscaler/node-template"


async def read_node_group(cluster: Cluster, name: str) -> Json:
    pool = pool_from_json(await get_pool(cluster, name))
    if isinstance(pool, UnreadablePool):
        raise NodewardError(f"pool {name} cannot be read: {pool.problem}; fix it first")
    seen: dict[str, set[str]] = defaultdict(set)
    async for body in cluster.items(NODES_PATH):
        record = node_from_json(body).record
        for key, mark in record.labels.items() if isinstance(record, Record) else ():
            if name in mark.pools:
                seen[key].add(mark.value)
    return node_group(pool, seen)


def node_group(pool: Pool, seen: dict[str, set[str]]) -> Json:
    """The settings for each autoscaler. `seen` holds the values that each label has on nodes."""
    spec = pool.spec
    selected = dict(spec.node_selector.match_labels)
    labels, notes = _pool_labels(pool, seen)
    taints = [Taint(taint.key, taint.value, taint.effect) for taint in spec.taints]
    startup = [Taint(key, "", "NoSchedule") for key in spec.startup_taints]
    if not startup:
        notes.append(
            "the pool has no startupTaints, so pods can land on a new node before it is verified; "
            f"add {AUTOSCALER_STARTUP_PREFIX}nodeward"
        )
    notes += [
        f"give cluster-autoscaler --startup-taint={taint.key}, or it takes new nodes for unusable"
        for taint in startup
        if not taint.key.startswith(AUTOSCALER_STARTUP_PREFIX)
    ]
    if spec.node_selector.match_expressions:
        notes.append("new nodes must also carry labels that satisfy the pool's matchExpressions")
    if taints:
        notes.append("a dedicated taint that a node registers with stays when the pool is deleted")
    notes.append(
        "do not register nodes with the pool's own labels, as Karpenter does with a template's: "
        "they count as set by hand, and only the startup taint then guards an unverified node"
    )
    template = selected | labels
    registered = {key: value for key, value in selected.items() if kubelet_accepts(key)}
    for_karpenter = {key: value for key, value in template.items() if karpenter_accepts(key)}
    notes += [
        f"a kubelet may not register with {key}; have Karpenter or another controller set it"
        for key in selected
        if key not in registered
    ]
    notes += [_karpenter_note(key, template[key]) for key in template if key not in for_karpenter]
    tags = {("label", key): value for key, value in template.items()}
    tags |= {("taint", taint.key): f"{taint.value}:{taint.effect}" for taint in taints}
    flags = {
        "--register-with-taints": [str(taint) for taint in (*startup, *taints)],
        "--node-labels": [f"{key}={value}" for key, value in registered.items()],
    }
    return {
        "pool": pool.name,
        "nodeTemplate": {"labels": template, "taints": [_taint_json(taint) for taint in taints]},
        "clusterAutoscalerTags": {f"{_TAG}/{kind}/{key}": v for (kind, key), v in tags.items()},
        "azureTags": {_azure_tag(f"{_TAG}/{kind}/{key}"): v for (kind, key), v in tags.items()},
        "kubeletFlags": [f"{flag}={','.join(items)}" for flag, items in flags.items() if items],
        "karpenterTemplate": {
            "metadata": {"labels": for_karpenter},
            "spec": {
                "taints": [_taint_json(taint) for taint in taints],
                "startupTaints": [_taint_json(taint) for taint in startup],
            },
        },
        "notes": notes,
    }


def _karpenter_note(key: str, value: str) -> str:
    if key == "karpenter.sh/nodepool":
        return f"name Karpenter's NodePool {value}, and it sets {key} by itself"
    return f"Karpenter's template may not have {key}, so it is left out there"


def _azure_tag(name: str) -> str:
    """Escapes a tag's name as the autoscaler expects, since Azure allows no slash in one."""
    return name.replace("_", "~2").replace("/", "_")


def _pool_labels(pool: Pool, seen: dict[str, set[str]]) -> tuple[dict[str, str], list[str]]:
    """The labels that the pool gives, and a note for each one whose value is not known."""
    labels, notes = {}, []
    for key, template in (*pool.spec.labels.items(), *pool.spec.member_labels.items()):
        values = seen.get(key, set()) if "{" in template else {template}
        if len(values) == 1:
            labels[key] = min(values)
        else:
            found = (
                f"its nodes have {', '.join(sorted(values))}" if values else "no node has it yet"
            )
            notes.append(f"add {key} with this group's value for {template}; {found}")
    return labels, notes


def _taint_json(taint: Taint) -> Json:
    value = {"value": taint.value} if taint.value else {}
    return {"key": taint.key, **value, "effect": taint.effect}
