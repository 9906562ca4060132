"""Pods that have no node, with the reasons that `why` would give."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from nodeward_api.cluster import Json
from nodeward_cli.scheduling.causes import PoolStates
from nodeward_cli.scheduling.explanation import Explainer
from nodeward_cli.scheduling.fleet import fleet_of
from nodeward_cli.scheduling.model import Labels, SchedulerNode, SchedulerPod

MOST_EXPLAINED = 12  # each explanation walks every node and pod
_MOST_REASONS = 4
_MOST_NAMES = 3
# The labels that a StatefulSet or an indexed Job gives each replica a different value of.
_PER_REPLICA = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
)


def is_waiting(pod: SchedulerPod) -> bool:
    return not pod.node and not pod.terminating


def pending_pods(
    pods: Sequence[SchedulerPod],
    nodes: Iterable[SchedulerNode],
    namespaces: Mapping[str, Labels],
    pools: PoolStates,
) -> Json:
    """Explains the Pending pods. Replicas share a row, and the largest rows come first."""
    alike: dict[str, list[SchedulerPod]] = defaultdict(list)
    for pod in sorted(filter(is_waiting, pods), key=str):
        labels = {key: value for key, value in pod.labels.items() if key not in _PER_REPLICA}
        alike[repr(replace(pod, name="", labels=labels))].append(pod)
    groups = sorted(alike.values(), key=len, reverse=True)
    rows = []
    if groups:
        explainer = Explainer(fleet_of(nodes, pods, namespaces), pools)
        rows = [_row(explainer, group) for group in groups[:MOST_EXPLAINED]]
    others = [str(pod) for group in groups[MOST_EXPLAINED:] for pod in group]
    return {"count": sum(map(len, groups)), "groups": rows, "others": others[:200]}


def _row(explainer: Explainer, group: Sequence[SchedulerPod]) -> Json:
    explanation = explainer.explain(group[0])
    return {
        "pods": [str(pod) for pod in group[:_MOST_NAMES]],
        "count": len(group),
        "headline": explanation.headline,
        "reasons": explanation.reasons[:_MOST_REASONS],
        "moreReasons": max(len(explanation.reasons) - _MOST_REASONS, 0),
        "unmodelled": explanation.unmodelled,
    }
