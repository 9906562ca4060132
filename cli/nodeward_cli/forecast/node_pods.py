"""The pods on a node, each with the disruption budget that would refuse its eviction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import PODS_PATH
from nodeward_cli.cluster.forbidden import noting_forbidden
from nodeward_cli.scheduling.fleet import selector_matches
from nodeward_cli.scheduling.parse import selector_from_json
from nodeward_operator.cache.claims import ClaimReader, claim_names
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.policy import Pod


@dataclass(frozen=True, slots=True)
class DisruptionBudget:
    name: str  # namespace/name
    allowed: int  # the evictions that it allows now


@dataclass(frozen=True, slots=True)
class NodePod:
    pod: Pod
    budgets: tuple[DisruptionBudget, ...] = ()  # those that its eviction has to pass


class PodReader:
    """Reads the pods of failing nodes. `unread` has what was forbidden, with the error."""

    def __init__(self, cluster: Cluster) -> None:
        self.unread: dict[str, str] = {}
        self._cluster = cluster
        self._budgets: dict[str, list[Json]] = {}  # by namespace

    async def pods_on(self, node: str) -> tuple[NodePod, ...] | None:
        """None if pods may not be listed."""
        # From the API server's cache, which has an index by node. etcd would read every pod.
        query = {"fieldSelector": f"spec.nodeName={node}", "resourceVersion": "0"}
        bodies = await self._list("pods", PODS_PATH, **query)
        if bodies is None:
            return None
        claims, pods = ClaimReader(self._cluster, node), []
        for body in bodies:
            budgets = await self._budgets_in(body["metadata"]["namespace"])
            if found := node_pod(body, budgets):
                pod = await claims.with_gpus(found.pod, claim_names(body))
                pods.append(replace(found, pod=pod))
        return tuple(pods)

    async def _budgets_in(self, namespace: str) -> list[Json]:
        if namespace not in self._budgets:
            path = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
            self._budgets[namespace] = await self._list("disruption budgets", path) or []
        return self._budgets[namespace]

    async def _list(self, what: str, path: str, **query: str) -> list[Json] | None:
        with noting_forbidden(what, self.unread):
            return [body async for body in self._cluster.items(path, **query)]
        return None


def node_pod(body: Json, budgets: Sequence[Json]) -> NodePod | None:
    """None for a pod that has finished."""
    pod = pod_from_json(body)
    return NodePod(pod, _budgets_of(body, budgets)) if pod else None


def _budgets_of(pod: Json, budgets: Sequence[Json]) -> tuple[DisruptionBudget, ...]:
    """The budgets that the Eviction API would ask about this pod."""
    metadata, status = pod["metadata"], pod.get("status", {})
    if status.get("phase") == "Pending":
        return ()
    covering = [
        each
        for each in budgets
        if each["metadata"]["namespace"] == metadata["namespace"]
        and selector_matches(
            selector_from_json(each["spec"].get("selector")), metadata.get("labels", {})
        )
    ]
    conditions = {each["type"]: each["status"] for each in status.get("conditions", ())}
    if len(covering) == 1 and conditions.get("Ready") != "True" and _lets_unready_go(covering[0]):
        return ()
    return tuple(
        DisruptionBudget(
            f"{metadata['namespace']}/{each['metadata']['name']}",
            each.get("status", {}).get("disruptionsAllowed", 0),
        )
        for each in covering
    )


def _lets_unready_go(budget: Json) -> bool:
    status = budget.get("status", {})
    healthy = status.get("currentHealthy", 0) >= status.get("desiredHealthy", 0) > 0
    return bool(healthy or budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow")


def drain_obstacles(drained: Sequence[NodePod]) -> dict[Pod, str]:
    """What would refuse the eviction of each pod, if they were all evicted now."""
    demand = Counter(budget for each in drained for budget in each.budgets)
    obstacles = {}
    for each in drained:
        if len(each.budgets) > 1:
            names = " and ".join(budget.name for budget in each.budgets)
            obstacles[each.pod] = f"Kubernetes evicts no pod that is under two budgets ({names})"
        elif each.budgets and demand[budget := each.budgets[0]] > budget.allowed:
            allows = f"only {budget.allowed} to go at a time" if budget.allowed else "no eviction"
            obstacles[each.pod] = f"the PodDisruptionBudget {budget.name} allows {allows}"
    return obstacles
