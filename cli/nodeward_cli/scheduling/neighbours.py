"""Required pod affinity and anti-affinity: the pod's own, and that of the pods already placed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import PodTerm, SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.obstacle import Obstacle, ObstacleKind
from nodeward_cli.scheduling.wording import selector_text

_Domains = dict[str, SchedulerPod]  # a topology key's values, each with one pod that is there


@dataclass(frozen=True, slots=True)
class Neighbours:
    """The domains that pod affinity draws a pod to, and that anti-affinity keeps it from."""

    wanted: Mapping[PodTerm, _Domains]
    first_of_its_kind: bool  # no pod matches yet but itself, so it may start the group anywhere
    avoided: Mapping[PodTerm, _Domains]
    avoided_by: Mapping[str, _Domains]  # by topology key

    def obstacles(self, node: SchedulerNode) -> Iterator[Obstacle]:
        labels = node.labels
        for term, domains in self.wanted.items():
            key = term.topology_key
            if key not in labels or not (labels[key] in domains or self.first_of_its_kind):
                found = f"none in {labels[key]}" if key in labels else f"has no {key}"
                rule = f"affinity to {selector_text(term.selector)} by {key}"
                says = "node(s) didn't match pod affinity rules"
                yield Obstacle(ObstacleKind.POD_AFFINITY, rule, found, says)
        for term, domains in self.avoided.items():
            if (domain := labels.get(term.topology_key)) in domains:
                rule = f"anti-affinity to {selector_text(term.selector)} by {term.topology_key}"
                says = "node(s) didn't match pod anti-affinity rules"
                yield Obstacle(
                    ObstacleKind.POD_ANTI_AFFINITY, rule, f"{domains[domain]} is there", says
                )
        for key, domains in self.avoided_by.items():
            if (domain := labels.get(key)) in domains:
                rule = f"another pod's anti-affinity by {key}"
                says = "node(s) didn't satisfy existing pods anti-affinity rules"
                yield Obstacle(
                    ObstacleKind.POD_ANTI_AFFINITY, rule, f"that of {domains[domain]}", says
                )


def find_neighbours(pod: SchedulerPod, fleet: Fleet) -> Neighbours:
    wanted: dict[PodTerm, _Domains] = {term: {} for term in pod.pod_affinity}
    avoided: dict[PodTerm, _Domains] = {term: {} for term in pod.pod_anti_affinity}
    avoided_by: dict[str, _Domains] = {}

    def is_wanted(other: SchedulerPod) -> bool:
        # One pod has to match every term. Two that each match one do not count.
        return all(fleet.term_selects(term, other) for term in wanted)

    for node, other in fleet.others(pod):
        if wanted and is_wanted(other):
            for term, domains in wanted.items():
                _add_domain(domains, node, term, other)
        for term, domains in avoided.items():
            if fleet.term_selects(term, other):
                _add_domain(domains, node, term, other)
        for term in other.pod_anti_affinity:
            if fleet.term_selects(term, pod):
                _add_domain(avoided_by.setdefault(term.topology_key, {}), node, term, other)
    return Neighbours(wanted, not any(wanted.values()) and is_wanted(pod), avoided, avoided_by)


def _add_domain(domains: _Domains, node: SchedulerNode, term: PodTerm, other: SchedulerPod) -> None:
    if term.topology_key in node.labels:
        domains.setdefault(node.labels[term.topology_key], other)
