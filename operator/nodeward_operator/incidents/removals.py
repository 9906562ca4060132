"""When nodeward took a pod off a node, and how."""

from dataclasses import replace
from typing import NamedTuple

from nodeward_api.incident import EvictionRoute
from nodeward_api.units import parse_time
from nodeward_operator.policy import Fate, PodFate
from nodeward_operator.policy.drain import would_lose_work
from nodeward_operator.policy.marks import DRIFT_IDS
from nodeward_operator.policy.selectors import tolerated_for
from nodeward_operator.policy.world import Node, Owner

_ROUTES = {
    Fate.EVICTED: EvictionRoute.NO_EXECUTE,
    Fate.DRAINED: EvictionRoute.DRAIN,
    Fate.DELETED: EvictionRoute.DEADLINE,
}


class PodRemoval(NamedTuple):
    namespace: str
    name: str
    uid: str
    owner: Owner | None
    by: EvictionRoute
    time: float
    gang: str = ""
    gpus: int = 0
    lost_seconds: int = 0


def removal(fate: PodFate, time: float) -> PodRemoval:
    """A job that someone has marked as free to move has lost its work all the same."""
    pod = fate.pod
    is_job = would_lose_work(replace(pod, drain="") if pod.drain == "move" else pod)
    lost = max(int(time - pod.started), 1) if is_job and pod.drainable else 0
    who = (pod.namespace, pod.name, pod.uid, pod.owner)
    return PodRemoval(*who, _ROUTES[fate.fate], time, pod.gang, pod.gpu_count, lost)


def by_no_execute(node: Node, fates: tuple[PodFate, ...], now: float) -> list[PodRemoval]:
    """When the node's NoExecute taint deletes each of its pods. That may be in the future."""
    taint = next((each for each in node.taints if each.id in DRIFT_IDS), None)
    if taint is None:
        return []
    since = min(parse_time(taint.time_added), now) if taint.time_added else now
    return [
        removal(each, max(since, each.pod.created) + tolerated_for(each.pod.tolerations, taint))
        for each in fates
        if each.fate is Fate.EVICTED
    ]
