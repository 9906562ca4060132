"""Works out which pods nodeward has taken off a node, and when."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from nodeward_api.incident import EvictionRoute
from nodeward_api.units import parse_time
from nodeward_operator.policy.marks import DRIFT_IDS
from nodeward_operator.policy.selectors import tolerates
from nodeward_operator.policy.world import Node, Owner, Pod, Taint


class PodRemoval(NamedTuple):
    namespace: str
    name: str
    uid: str
    owner: Owner | None
    by: EvictionRoute
    time: float


def removal(pod: Pod, by: EvictionRoute, time: float) -> PodRemoval:
    return PodRemoval(pod.namespace, pod.name, pod.uid, pod.owner, by, time)


def by_no_execute(node: Node, doomed: Iterable[Pod], now: float) -> Iterator[PodRemoval]:
    """When the node's NoExecute taint deletes each of these pods. That may be in the future."""
    taint = next((each for each in node.taints if each.id in DRIFT_IDS), None)
    if taint is None:
        return
    since = min(parse_time(taint.time_added), now) if taint.time_added else now
    for pod in doomed:
        yield removal(pod, EvictionRoute.NO_EXECUTE, max(since, pod.created) + _grace(pod, taint))


def _grace(pod: Pod, taint: Taint) -> int:
    """The tolerationSeconds of the first toleration that matches the taint."""
    for toleration in pod.tolerations:
        if tolerates([replace(toleration, seconds=None)], taint):
            return max(toleration.seconds or 0, 0)
    return 0
