"""What changed labels and taints mean for the pods and DaemonSets that are there."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from nodeward_cli.cluster.workloads import Workloads
from nodeward_cli.forecast.fleet import PodEviction, When
from nodeward_cli.scheduling.fleet import Fleet, fleet_of
from nodeward_cli.scheduling.model import PodTerm, SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.neighbours import find_neighbours
from nodeward_cli.scheduling.node_rules import (
    label_obstacles,
    selects_node,
    taint_obstacles,
    untolerated_taints,
)

Changed = Mapping[str, tuple[SchedulerNode, SchedulerNode]]  # before and after


@dataclass(frozen=True, slots=True)
class Stranded:
    """A pod that keeps running, but whose replacement could not be scheduled on its node."""

    pod: str
    node: str
    obstacles: tuple[str, ...]
    fits_elsewhere: bool  # by labels, taints and pod affinity; free resources are not counted


@dataclass(frozen=True, slots=True)
class LabelLoss:
    """A running pod whose node would stop matching it. A restarted kubelet kills such a pod."""

    pod: str
    node: str
    selectors: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class DaemonSetEffect:
    daemon_set: str
    loses_pods: tuple[str, ...]  # each is a list of nodes
    locked_out: tuple[str, ...]
    taints: tuple[str, ...]  # those that lock it out
    gains_pods: tuple[str, ...]


def label_losses(
    changed: Changed, workloads: Workloads, gone: Collection[str]
) -> Iterator[LabelLoss]:
    for name, (old, new) in changed.items():
        for each in workloads.by_node.get(name, ()):
            pod = each.placement
            if each.daemon_set or str(pod) in gone:
                continue
            if not selects_node(pod, new) and selects_node(pod, old):
                yield LabelLoss(str(pod), name, tuple(o.rule for o in label_obstacles(pod, new)))


def stranded_pods(
    changed: Changed,
    after: Mapping[str, SchedulerNode],
    workloads: Workloads,
    gone: Collection[str],
) -> Iterator[Stranded]:
    elsewhere = _OtherNodes(after, workloads)
    for name, (old, new) in changed.items():
        for each in workloads.by_node.get(name, ()):
            pod = each.placement
            if each.daemon_set or each.pod.static or str(pod) in gone:
                continue
            if not (obstacles := _rules(pod, new)):
                continue
            if fresh := tuple(rule for rule in obstacles if rule not in _rules(pod, old)):
                yield Stranded(str(pod), name, fresh, elsewhere.would_take(pod))


class _OtherNodes:
    """Finds whether any node would take a pod. Replicas ask the same, so answers are kept."""

    def __init__(self, nodes: Mapping[str, SchedulerNode], workloads: Workloads) -> None:
        self._nodes = nodes
        self._pods = [each.placement for pods in workloads.by_node.values() for each in pods]
        self._repelling: dict[PodTerm, list[SchedulerPod]] = defaultdict(list)
        for pod in self._pods:
            for term in pod.pod_anti_affinity:
                self._repelling[term].append(pod)
        self._selected: dict[PodTerm, list[SchedulerPod]] = {}
        self._empty = fleet_of(nodes.values(), ())
        self._open: dict[object, list[SchedulerNode]] = {}
        self._neighbourhoods: dict[object, Fleet] = {}

    def would_take(self, pod: SchedulerPod) -> bool:
        demands = (pod.tolerations, pod.node_selector, pod.node_affinity, *pod.topology_keys)
        if demands not in self._open:
            self._open[demands] = [node for node in self._nodes.values() if not _rules(pod, node)]
        if not self._open[demands]:
            return False
        neighbours = find_neighbours(pod, self._neighbourhood(pod))
        return any(not any(neighbours.obstacles(node)) for node in self._open[demands])

    def _neighbourhood(self, pod: SchedulerPod) -> Fleet:
        """The fleet with only the pods that attract or repel this one, which is quick to search."""
        terms, selects = (*pod.pod_affinity, *pod.pod_anti_affinity), self._empty.term_selects
        key = (terms, pod.namespace, frozenset(pod.labels.items()))
        if key not in self._neighbourhoods:
            residents = defaultdict(list)
            concerned = [other for term in terms for other in self._selected_by(term)]
            for term, others in self._repelling.items():
                if selects(term, pod):
                    concerned += others
            for other in concerned:
                if other.node in self._nodes:
                    residents[other.node].append(other)
            placed = {node: tuple(pods) for node, pods in residents.items()}
            self._neighbourhoods[key] = replace(self._empty, residents=placed)
        return self._neighbourhoods[key]

    def _selected_by(self, term: PodTerm) -> list[SchedulerPod]:
        if term not in self._selected:
            self._selected[term] = [p for p in self._pods if self._empty.term_selects(term, p)]
        return self._selected[term]


def _rules(pod: SchedulerPod, node: SchedulerNode) -> list[str]:
    obstacles = (*taint_obstacles(pod, node), *label_obstacles(pod, node))
    missing = (f"topology key {key}" for key in pod.topology_keys if key not in node.labels)
    return [*(each.rule for each in obstacles), *missing]


def daemon_set_effects(
    changed: Changed, workloads: Workloads, evictions: Iterable[PodEviction]
) -> Iterator[DaemonSetEffect]:
    evicted = {each.pod for each in evictions if each.when is When.NOW}
    running = {
        (each.daemon_set, node): str(each.pod)
        for node, pods in workloads.by_node.items()
        for each in pods
        if each.daemon_set
    }
    for name, daemon in workloads.daemon_sets.items():
        loses = sorted(n for (of, n), pod in running.items() if of == name and pod in evicted)
        locked, taints, gains = [], set[str](), []
        for node, (old, new) in changed.items():
            if daemon.node not in ("", node) or not selects_node(daemon, new):
                continue
            barring, barred = (untolerated_taints(daemon, each.taints) for each in (new, old))
            was_wanted = selects_node(daemon, old)
            if barring and not (was_wanted and barred):
                locked.append(node)
                taints.update(map(str, barring))
            elif not barring and (barred or not was_wanted) and (name, node) not in running:
                gains.append(node)
        if loses or locked or gains:
            yield DaemonSetEffect(
                name, tuple(loses), tuple(locked), tuple(sorted(taints)), tuple(gains)
            )
