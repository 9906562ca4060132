"""Reads the pods of a failing node, with what decides their fate: budgets, volumes and claims."""

from collections.abc import Iterable
from dataclasses import replace

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import DRIFT_TAINTS, PODS_PATH
from nodeward_api.pool import Selector
from nodeward_operator.cache.claims import ClaimReader
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.policy import DisruptionBudget, Pod, Taint, selects, tolerates

Budget = tuple[Selector, Json]

_VOLUMES_PATH = "/api/v1/persistentvolumes"
_NO_EXECUTE = [Taint(key, "", "NoExecute") for key in DRIFT_TAINTS]
_UNKNOWN_BUDGET = DisruptionBudget("", None)  # the Eviction API knows, so NoExecute waits


class PodReader:
    """For one look: it keeps the budgets that it has read. What it may not read is in `unread`.

    Doubt protects a pod: it then counts as under a budget, or as tied to its node.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.unread: dict[str, str] = {}
        self._cluster = cluster
        self._budgets: dict[str, list[Budget] | None] = {}  # by namespace
        self._read_all = False
        self._volumes: dict[tuple[str, str], Json] = {}  # by their claim

    async def pods_on(self, node: str, *, latest: bool = False) -> tuple[Pod, ...]:
        return await self.complete(node, await self.listed(node, latest=latest))

    async def listed(self, node: str, *, latest: bool = False) -> tuple[Pod, ...]:
        """The node's pods that have not finished, each with the GPUs of its claims.

        They come from the API server's cache, which has an index by node. For the `latest`, etcd
        may have to read every pod of the cluster.
        """
        query = {"fieldSelector": f"spec.nodeName={node}"}
        if not latest:
            query["resourceVersion"] = "0"
        pods = [pod_from_json(body) async for body in self._cluster.items(PODS_PATH, **query)]
        return await self.with_claims(node, filter(None, pods))

    async def with_claims(self, node: str, pods: Iterable[Pod]) -> tuple[Pod, ...]:
        claims = ClaimReader(self._cluster, node)
        return tuple([await claims.with_gpus(pod) if pod.claims else pod for pod in pods])

    async def complete(self, node: str, pods: Iterable[Pod]) -> tuple[Pod, ...]:
        return tuple([await self._complete(node, pod) for pod in pods])

    async def read_all(self) -> None:
        """For a look at many nodes: two lists, in place of reads for each namespace and claim."""
        budgets = await self._items("disruption budgets", "/apis/policy/v1/poddisruptionbudgets")
        for body in budgets or ():
            namespace = body["metadata"]["namespace"]
            self._budgets[namespace] = [*(self._budgets.get(namespace) or ()), *_parsed([body])]
        self._read_all = True
        for volume in await self._items("PersistentVolumes", _VOLUMES_PATH) or ():
            claim = volume["spec"].get("claimRef", {})
            self._volumes[claim.get("namespace", ""), claim.get("name", "")] = volume

    async def _complete(self, node: str, pod: Pod) -> Pod:
        if not pod.drainable and all(tolerates(pod.tolerations, taint) for taint in _NO_EXECUTE):
            return pod
        if not self._read_all and pod.namespace not in self._budgets:
            path = f"/apis/policy/v1/namespaces/{pod.namespace}/poddisruptionbudgets"
            bodies = await self._items("disruption budgets", path)
            self._budgets[pod.namespace] = None if bodies is None else _parsed(bodies)
        found = self._budgets.get(
            pod.namespace, None if "disruption budgets" in self.unread else []
        )
        budgets = (_UNKNOWN_BUDGET,) if found is None else _covering(pod, found)
        claims = pod.volumes if pod.drainable and not pod.runs_to_completion else ()
        local = any([await self._is_local(node, pod.namespace, claim) for claim in claims])
        return replace(pod, budgets=budgets, local_volume=local) if budgets or local else pod

    async def _is_local(self, node: str, namespace: str, claim: str) -> bool:
        if "PersistentVolumes" in self.unread:
            return True
        if self._read_all:
            return ties_to(self._volumes.get((namespace, claim)), node)
        try:
            path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{claim}"
            name = (await self._cluster.find(path) or {}).get("spec", {}).get("volumeName")
            return bool(name) and ties_to(await self._cluster.find(f"{_VOLUMES_PATH}/{name}"), node)
        except ApiError as error:
            self._note_forbidden("PersistentVolumes", error)
            return True

    async def _items(self, what: str, path: str) -> list[Json] | None:
        try:
            return [body async for body in self._cluster.items(path)]
        except ApiError as error:
            self._note_forbidden(what, error)
            return None

    def _note_forbidden(self, what: str, error: ApiError) -> None:
        if error.status != 403:
            raise error
        self.unread[what] = str(error)


def ties_to(volume: Json | None, node: str) -> bool:
    """True for a volume that only this node can mount. A zone's disk follows its pod."""
    spec = volume["spec"] if volume else {}
    terms = spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", ())
    tests = (t for term in terms for kind in term.values() for t in kind if t["operator"] == "In")
    pinned = any(t["key"] == "kubernetes.io/hostname" or t["values"] == [node] for t in tests)
    return pinned or "local" in spec or "hostPath" in spec


def _parsed(bodies: Iterable[Json]) -> list[Budget]:
    """An empty selector covers every pod, and an absent one none."""
    selectors = ((body["spec"].get("selector"), body) for body in bodies)
    return [(Selector.model_validate(each), body) for each, body in selectors if each is not None]


def _covering(pod: Pod, budgets: Iterable[Budget]) -> tuple[DisruptionBudget, ...]:
    return tuple(
        DisruptionBudget(f"{pod.namespace}/{body['metadata']['name']}", _allowed(pod, body))
        for selector, body in budgets
        if selects(selector.expressions, pod.labels)
    )


def _allowed(pod: Pod, budget: Json) -> int | None:
    status = budget.get("status", {})
    healthy = status.get("currentHealthy", 0) >= status.get("desiredHealthy", 0) > 0
    lets_unready_go = healthy or budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
    if pod.pending or (lets_unready_go and not pod.ready):
        return None
    return int(status.get("disruptionsAllowed", 0))
