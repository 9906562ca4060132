"""Everything that the model can say about one pod, in one call."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from nodeward_cli.scheduling.causes import Cause, PoolStates, find_causes
from nodeward_cli.scheduling.filtering import Obstacles, find_obstacles, scheduler_counts
from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import SchedulerPod
from nodeward_cli.scheduling.near_misses import near_misses
from nodeward_cli.scheduling.obstacle import BY_LABEL, Obstacle, ObstacleKind
from nodeward_cli.scheduling.offers import KnownLabels, known_labels
from nodeward_cli.scheduling.ranking import Rank, rank
from nodeward_cli.scheduling.rollouts import blocked_rollout
from nodeward_cli.terminal.output import count_of, some_of


@dataclass(frozen=True, slots=True)
class ObstacleCount:
    """How many nodes one rule stops."""

    kind: ObstacleKind
    rule: str
    nodes: int
    alone: int  # the nodes on which nothing else is in the way
    must_fix: bool  # it stops every node that the pod selects, and only the pod's owner can end it


@dataclass(frozen=True, slots=True)
class Explanation:
    pod: SchedulerPod
    obstacles: Obstacles
    tallies: tuple[ObstacleCount, ...]
    fitting: tuple[Rank, ...]  # the best first
    causes: tuple[Cause, ...]
    hints: tuple[str, ...]
    unmodelled: tuple[str, ...]  # what the model leaves out, and this pod is subject to

    @property
    def share(self) -> str:
        return f"{len(self.fitting):,} of {count_of(len(self.obstacles), 'node')}"

    @property
    def headline(self) -> str:
        fits = self.share
        if self.pod.gates:
            gates = ", ".join(self.pod.gates)
            return f"The scheduler waits for the gates {gates} to be removed; then it fits {fits}"
        return f"It fits {fits}"

    @property
    def reasons(self) -> tuple[str, ...]:
        """A few lines for a list of Pending pods, the most useful first."""
        stops = [(t.must_fix, f"{count_of(t.nodes, 'node')}: {t.rule}") for t in self.tallies]
        first = [text for must_fix, text in stops if must_fix]
        causes = [cause.message for cause in self.causes]
        advice = (*self.hints, *causes) if first else (*causes, *self.hints)
        return (*first, *advice, *(text for must_fix, text in stops if not must_fix))

    @property
    def scheduler_counts(self) -> Counter[str]:
        return scheduler_counts(self.pod, self.obstacles)


@dataclass(frozen=True)
class Explainer:
    """Explains pods. It indexes the cluster's labels once, so reuse it."""

    fleet: Fleet
    pools: PoolStates = PoolStates()  # noqa: RUF009 - frozen

    @cached_property
    def _offers(self) -> KnownLabels:
        return known_labels(self.fleet.nodes.values(), self.pools.pools)

    def explain(self, pod: SchedulerPod) -> Explanation:
        obstacles = find_obstacles(pod, self.fleet)
        fitting = [name for name, found in obstacles.items() if not found]
        rollout = () if fitting else blocked_rollout(pod, self.fleet)
        return Explanation(
            pod=pod,
            obstacles=obstacles,
            tallies=_tallies(obstacles),
            fitting=rank(pod, fitting, self.fleet),
            causes=find_causes(pod, self.fleet, self.pools, self._offers),
            hints=(*rollout, *near_misses(pod, self.fleet, self._offers)),
            unmodelled=(*pod.unmodelled, *self._reserved(pod)),
        )

    def _reserved(self, pod: SchedulerPod) -> Iterator[str]:
        if others := [str(each) for each in self.fleet.nominees if str(each) != str(pod)]:
            yield f"the room that is held for pods that have preempted others ({some_of(others)})"


def _tallies(obstacles: Obstacles) -> tuple[ObstacleCount, ...]:
    stopped: dict[tuple[ObstacleKind, str], list[bool]] = defaultdict(list)
    for found in obstacles.values():
        rules = dict.fromkeys((each.kind, each.rule) for each in found)
        for rule in rules:
            stopped[rule].append(len(rules) == 1)
    selected = [
        {each.rule for each in found if not _passes_by_itself(each)}
        for found in obstacles.values()
        if not any(each.kind in BY_LABEL for each in found)
    ]
    everywhere = set.intersection(*selected) if selected else set()
    tallies = (
        ObstacleCount(kind, rule, len(alone), sum(alone), rule in everywhere)
        for (kind, rule), alone in stopped.items()
    )
    return tuple(sorted(tallies, key=lambda each: (not each.must_fix, -each.nodes, -each.alone)))


def _passes_by_itself(obstacle: Obstacle) -> bool:
    """True for a cordon, and for the taints that come and go with a node's health."""
    marks = ("nodeward", "node.kubernetes.io/")
    is_mark = obstacle.kind is ObstacleKind.TAINT and any(each in obstacle.rule for each in marks)
    return is_mark or obstacle.kind is ObstacleKind.CORDON
