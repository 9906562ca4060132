"""Orders the nodes that fit, by the preferences of pods."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import PodTerm, SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.node_rules import matches_term, scheduler_tolerates
from nodeward_operator.policy import Taint

# The default scheduler scales each preference to 0..100, and then weighs them like this.
_NODE_AFFINITY, _POD_AFFINITY, _TAINTS = 2, 2, 3
_REQUIRED_AFFINITY_WEIGHT = 1  # of a placed pod's required affinity to the newcomer


@dataclass(frozen=True, slots=True)
class Rank:
    node: str
    score: int
    node_weight: int  # of the preferred node affinity terms that hold
    pod_weight: int  # of preferred pod affinity less anti-affinity, in both directions
    soft_taints: tuple[Taint, ...]  # PreferNoSchedule, and not tolerated


def rank(pod: SchedulerPod, names: Iterable[str], fleet: Fleet) -> tuple[Rank, ...]:
    nodes = [fleet.nodes[name] for name in names]
    if not nodes:
        return ()
    pull = _pull_of_domains(pod, fleet)
    weights = [sum(w for w, term in pod.preferred_nodes if matches_term(term, n)) for n in nodes]
    pulls = [sum(pull[key][n.labels[key]] for key in pull if key in n.labels) for n in nodes]
    taints = [_soft_taints(pod, node) for node in nodes]
    heaviest, weakest, strongest = max(weights), min(pulls), max(pulls)
    most_taints = max(map(len, taints))
    ranks = (
        Rank(
            node.name,
            _NODE_AFFINITY * _percent(weight, heaviest)
            + _POD_AFFINITY * _percent(pulled - weakest, strongest - weakest)
            + _TAINTS * (100 - _percent(len(soft), most_taints)),
            weight,
            pulled,
            soft,
        )
        for node, weight, pulled, soft in zip(nodes, weights, pulls, taints, strict=True)
    )
    return tuple(sorted(ranks, key=lambda each: (-each.score, -each.node_weight, each.node)))


def _percent(part: int, whole: int) -> int:
    return 100 * part // whole if whole else 0


def _soft_taints(pod: SchedulerPod, node: SchedulerNode) -> tuple[Taint, ...]:
    return tuple(
        t
        for t in node.taints
        if t.effect == "PreferNoSchedule" and not scheduler_tolerates(pod.tolerations, t)
    )


def _pull_of_domains(pod: SchedulerPod, fleet: Fleet) -> Mapping[str, Counter[str]]:
    """The sum of pod affinity weights for each topology key and value."""
    pull: dict[str, Counter[str]] = defaultdict(Counter)

    def add(term: PodTerm, target: SchedulerPod, node: SchedulerNode) -> None:
        if term.topology_key in node.labels and fleet.term_selects(term, target):
            domain = node.labels[term.topology_key]
            pull[term.topology_key][domain] += term.weight or _REQUIRED_AFFINITY_WEIGHT

    for node, other in fleet.others(pod):
        for term in pod.preferred_pods:
            add(term, other, node)
        for term in (*other.preferred_pods, *other.pod_affinity):
            add(term, pod, node)
    return pull
