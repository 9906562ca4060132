"""Every obstacle on every node, and the counts that the scheduler would report from them."""

from collections import Counter
from collections.abc import Mapping

from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import SchedulerPod
from nodeward_cli.scheduling.neighbours import find_neighbours
from nodeward_cli.scheduling.node_rules import (
    label_obstacles,
    named_nodes,
    room_obstacles,
    taint_obstacles,
)
from nodeward_cli.scheduling.obstacle import Obstacle, ObstacleKind
from nodeward_cli.scheduling.spread import count_domains

Obstacles = Mapping[str, tuple[Obstacle, ...]]  # by node; none where the pod fits


def find_obstacles(pod: SchedulerPod, fleet: Fleet) -> Obstacles:
    censuses = [count_domains(pod, spread, fleet) for spread in pod.spread]
    neighbours = find_neighbours(pod, fleet)
    return {
        name: (
            *taint_obstacles(pod, node),
            *label_obstacles(pod, node),
            *room_obstacles(pod, node, fleet),
            *(obstacle for census in censuses for obstacle in census.obstacles(node)),
            *neighbours.obstacles(node),
        )
        for name, node in fleet.nodes.items()
    }


def scheduler_counts(pod: SchedulerPod, obstacles: Obstacles) -> Counter[str]:
    """The counts in "0/N nodes are available": each node counts at the first filter it fails."""
    named = named_nodes(pod)
    counts: Counter[str] = Counter()
    for node, found in obstacles.items():
        if named is not None and node not in named:
            conflict = "pod affinity terms conflict"
            counts["node(s) didn't satisfy plugin(s) [NodeAffinity]" if named else conflict] += 1
        elif found and found[0].kind is ObstacleKind.RESOURCE:
            counts.update(
                each.scheduler_says for each in found if each.kind is ObstacleKind.RESOURCE
            )
        elif found:
            counts[found[0].scheduler_says] += 1
    return counts
