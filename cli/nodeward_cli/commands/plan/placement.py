"""What changed labels and taints mean for the pods and DaemonSets that are there."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from nodeward_cli.cluster.forecast import PodEviction, When
from nodeward_cli.cluster.workloads import Workloads
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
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
    fits_elsewhere: bool  # by labels and taints alone


@dataclass(frozen=True, slots=True)
class DaemonSetEffect:
    daemon_set: str
    loses_pods: tuple[str, ...]  # each is a list of nodes
    locked_out: tuple[str, ...]
    taints: tuple[str, ...]  # those that lock it out
    gains_pods: tuple[str, ...]


def stranded_pods(
    changed: Changed, every: Collection[SchedulerNode], workloads: Workloads, gone: Collection[str]
) -> Iterator[Stranded]:
    elsewhere: dict[object, bool] = {}  # replicas ask the same question
    for name, (old, new) in changed.items():
        for each in workloads.by_node.get(name, ()):
            pod = each.placement
            if each.daemon_set or each.pod.static or str(pod) in gone:
                continue
            if not (after := _rules(pod, new)):
                continue
            if fresh := tuple(rule for rule in after if rule not in _rules(pod, old)):
                demands = (
                    pod.tolerations,
                    pod.node_selector,
                    pod.node_affinity,
                    *pod.topology_keys,
                )
                if demands not in elsewhere:
                    elsewhere[demands] = any(_is_open(pod, node) for node in every)
                yield Stranded(str(pod), name, fresh, elsewhere[demands])


def _rules(pod: SchedulerPod, node: SchedulerNode) -> list[str]:
    obstacles = (*taint_obstacles(pod, node), *label_obstacles(pod, node))
    missing = (f"topology key {key}" for key in pod.topology_keys if key not in node.labels)
    return [*(each.rule for each in obstacles), *missing]


def _is_open(pod: SchedulerPod, node: SchedulerNode) -> bool:
    return selects_node(pod, node) and not _rules(pod, node)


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
