"""Topology spread constraints with `whenUnsatisfiable: DoNotSchedule`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nodeward_cli.scheduling.fleet import Fleet, selector_matches
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod, Spread
from nodeward_cli.scheduling.node_rules import selects_node, untolerated_taints
from nodeward_cli.scheduling.obstacle import Obstacle, ObstacleKind
from nodeward_cli.scheduling.wording import selector_text

_SAYS = "node(s) didn't match pod topology spread constraints"


@dataclass(frozen=True, slots=True)
class DomainCounts:
    """How many selected pods each domain holds."""

    spread: Spread
    rule: str
    counts: Mapping[str, int]
    fewest: int
    floor: str  # where `fewest` comes from
    counts_itself: bool

    def obstacles(self, node: SchedulerNode) -> Iterator[Obstacle]:
        key = self.spread.topology_key
        if key not in node.labels:
            says = f"{_SAYS} (missing required label)"
            yield Obstacle(ObstacleKind.SPREAD, self.rule, f"has no {key}", says)
            return
        count = self.counts.get(node.labels[key], 0) + self.counts_itself
        if count - self.fewest > self.spread.max_skew:
            found = f"{node.labels[key]} would have {count}, and {self.floor}"
            yield Obstacle(ObstacleKind.SPREAD, self.rule, found, _SAYS)


def count_domains(pod: SchedulerPod, spread: Spread, fleet: Fleet) -> DomainCounts:
    eligible = {
        node.name: node.labels[spread.topology_key]
        for node in fleet.nodes.values()
        if all(each.topology_key in node.labels for each in pod.spread)
        and (not spread.honours_affinity or selects_node(pod, node))
        and not (spread.honours_taints and untolerated_taints(pod, node.taints))
    }
    counts = dict.fromkeys(eligible.values(), 0)
    for node, other in fleet.others(pod):
        if (
            other.namespace == pod.namespace
            and node.name in eligible
            and not other.terminating
            and spread.selector  # here, unlike anywhere else, an empty selector counts no pod
            and selector_matches(spread.selector, other.labels)
        ):
            counts[eligible[node.name]] += 1
    if len(counts) < spread.min_domains:
        fewest, floor = 0, f"there are {len(counts)} domains of the {spread.min_domains} asked for"
    else:
        emptiest = min(counts, key=counts.__getitem__)
        fewest, floor = counts[emptiest], f"{emptiest} has {counts[emptiest]}"
    rule = (
        f"spread of {selector_text(spread.selector)} over {spread.topology_key}, "
        f"maxSkew {spread.max_skew}"
    )
    return DomainCounts(
        spread, rule, counts, fewest, floor, selector_matches(spread.selector, pod.labels)
    )
