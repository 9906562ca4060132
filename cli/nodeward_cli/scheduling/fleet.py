"""The nodes, and what already runs on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from nodeward_cli.scheduling.model import Labels, PodTerm, SchedulerNode, SchedulerPod, Selector
from nodeward_operator.policy import selects

NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name"


@dataclass(frozen=True, slots=True)
class Fleet:
    nodes: Mapping[str, SchedulerNode]
    residents: Mapping[str, tuple[SchedulerPod, ...]]  # by node; every node has an entry
    used: Mapping[str, Counter[str]]
    namespaces: Mapping[str, Labels]
    nominees: tuple[SchedulerPod, ...]  # waiting for pods that they have preempted
    largest: Mapping[str, int]  # the most of each resource that one node has

    def others(self, pod: SchedulerPod) -> Iterator[tuple[SchedulerNode, SchedulerPod]]:
        """Yields every placed pod except this one, with its node."""
        for name, residents in self.residents.items():
            for resident in residents:
                if resident.name != pod.name or resident.namespace != pod.namespace:
                    yield self.nodes[name], resident

    def term_selects(self, term: PodTerm, pod: SchedulerPod) -> bool:
        if not selector_matches(term.selector, pod.labels):
            return False
        return pod.namespace in term.namespaces or selector_matches(
            term.namespace_selector,
            self.namespaces.get(pod.namespace) or {NAMESPACE_NAME_LABEL: pod.namespace},
        )


def selector_matches(selector: Selector, labels: Labels) -> bool:
    return selector is not None and selects(selector, labels)


def fleet_of(
    nodes: Iterable[SchedulerNode],
    pods: Iterable[SchedulerPod],
    namespaces: Mapping[str, Labels] | None = None,
) -> Fleet:
    """Groups the unfinished pods by node. Only a namespaceSelector needs `namespaces`."""
    by_name = {node.name: node for node in sorted(nodes, key=lambda node: node.name)}
    placed: dict[str, list[SchedulerPod]] = defaultdict(list)
    for pod in pods:
        if not pod.finished:
            placed[pod.node].append(pod)
    used: dict[str, Counter[str]] = {name: Counter() for name in by_name}
    for name, total in used.items():
        for pod in placed[name]:
            total.update(pod.requests)
    largest = Counter[str]()
    for node in by_name.values():
        largest |= Counter(node.allocatable)
    return Fleet(
        nodes=by_name,
        residents={name: tuple(placed[name]) for name in by_name},
        used=used,
        namespaces=namespaces or {},
        nominees=tuple(pod for pod in placed[""] if pod.nominated_node),
        largest=largest,
    )
