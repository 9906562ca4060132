"""What users run on each node, and whose GPUs they need.

All pods are watched for this, so only while a rollout or a retest asks.
"""

import asyncio
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import BURN_IN_NAMESPACE, PODS_PATH
from nodeward_api.record import Record
from nodeward_api.sharing import shared
from nodeward_operator.cache.informer import Informer
from nodeward_operator.cache.parse import pod_from_json
from nodeward_operator.cache.shapes import GpuPodShape
from nodeward_operator.cache.store import Store
from nodeward_operator.policy.drain import load_of
from nodeward_operator.policy.selectors import fits, tolerates
from nodeward_operator.policy.world import Demand, Load, Node, NodeTerms, Toleration
from nodeward_operator.work.queue import Urgency, WorkQueue

_IDLE = Load()
_TIME_TO_SCHEDULE = 2.0  # a pod that finds another node by then has not waited


class _Waiting(NamedTuple):
    """What a pod with no node asks of one."""

    needs: NodeTerms
    tolerations: tuple[Toleration, ...]
    gpus: int

    def fits(self, node: Node) -> bool:
        room = max((count for _, count, _ in node.gpu_resources), default=0)
        barring = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
        return (
            self.gpus <= max(room, node.sliced_gpus)
            and fits(self.needs, node.name, node.labels)
            and all(tolerates(self.tolerations, taint) for taint in barring)
        )


class _UsersPod(NamedTuple):
    node: str
    load: Load = _IDLE
    uses_gpus: bool = False
    waiting: _Waiting | None = None
    created: float = 0.0


class GpuDemand:
    def __init__(
        self, cluster: Cluster, clock: Clock, queue: WorkQueue, nodes: Mapping[str, Node]
    ) -> None:
        self._clock, self._queue, self._nodes = clock, queue, nodes
        self._askers: set[str] = set()
        self._busy = Counter[str]()  # pods by node
        self._loads: dict[str, Load] = {}
        self._waiting = Counter[_Waiting]()
        self._counted: dict[str, _Waiting] = {}  # by pod
        self._known = False
        self._pods = Store(PODS_PATH, _users_pod, self._pod_changed)
        self.informer = Informer(
            cluster,
            clock,
            self._pods,
            shape=GpuPodShape,
            optional=True,
            installed=False,
            on_state=self._state_changed,
        )

    def of(self, node: Node) -> Demand:
        if not self._known:
            return Demand.UNKNOWN
        needed = node.name in self._busy or any(each.fits(node) for each in self._waiting)
        return Demand.NEEDED if needed else Demand.IDLE

    def load_of(self, node: str) -> Load | None:
        return self._loads.get(node, _IDLE) if self._known else None

    def set_asking(self, node: str, asks: bool) -> None:
        before = bool(self._askers)
        (self._askers.add if asks else self._askers.discard)(node)
        if bool(self._askers) != before:
            self.informer.set_installed(not before)
            self._state_changed()

    def _state_changed(self) -> None:
        known = bool(self._askers) and self.informer.current and not self.informer.forbidden
        if known != self._known:
            self._known = known
            self._queue.add_all(self._nodes, Urgency.SWEEP)

    def _pod_changed(self, key: str, old: _UsersPod | None, new: _UsersPod | None) -> None:
        for pod, change in ((new, 1), (old, -1)):
            if pod and pod.uses_gpus and _crosses_zero(self._busy, pod.node, change):
                self._look_at(pod.node)
            if pod and pod.node:
                self._add_load(pod.node, pod.load, change)
        if (counted := self._counted.pop(key, None)) and _crosses_zero(self._waiting, counted, -1):
            self._look_at_idle_nodes()
        if new and new.waiting:
            wait = min(new.created + _TIME_TO_SCHEDULE - self._clock.now(), _TIME_TO_SCHEDULE)
            if wait > 0:
                asyncio.get_running_loop().call_later(wait, self._count_if_waiting, key)
            else:
                self._count_if_waiting(key)

    def _add_load(self, name: str, load: Load, times: int) -> None:
        jobs, gpus, protected = self._loads.pop(name, _IDLE)
        pods = Counter(protected)
        pods.update(dict.fromkeys(load.protected, times))
        total = Load(
            jobs + times * load.jobs, gpus + times * load.gpus, tuple(sorted(pods.elements()))
        )
        if total != _IDLE:
            self._loads[name] = total
        node = self._nodes.get(name)
        if node and node.known_record.in_rollout:
            self._look_at(name)

    def _count_if_waiting(self, key: str) -> None:
        pod = self._pods.items.get(key)
        if pod and pod.waiting and key not in self._counted:
            self._counted[key] = pod.waiting
            if _crosses_zero(self._waiting, pod.waiting, 1):
                self._look_at_idle_nodes()

    def _look_at_idle_nodes(self) -> None:
        for name in self._nodes.keys() - self._busy.keys() if self._known else ():
            self._look_at(name)

    def _look_at(self, name: str) -> None:
        node = self._nodes.get(name)
        if self._known and node and isinstance(node.record, Record):
            self._queue.add(name, Urgency.FAULT if node.record.task else Urgency.SWEEP)


def _crosses_zero(counts: Counter[Any], key: object, change: int) -> bool:
    before = counts.pop(key, 0)
    if before + change:
        counts[key] = before + change
    return not (before and before + change)


def _users_pod(body: Json) -> _UsersPod | None:
    """A DaemonSet's claim, as for monitoring, takes no GPU from anyone."""
    pod = pod_from_json(body)
    if pod is None or pod.namespace == BURN_IN_NAMESPACE:
        return None
    wants_gpus = pod.may_want_gpu and not pod.daemon
    if node := body["spec"].get("nodeName"):
        load = shared(load_of([pod]))
        return _UsersPod(node, load, wants_gpus) if wants_gpus or load != _IDLE else None
    waiting = _Waiting(pod.needs, pod.tolerations, pod.gpus)
    return _UsersPod("", waiting=waiting, created=pod.created) if wants_gpus else None
