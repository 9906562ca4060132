"""Nodes and pods, cut down to what the scheduler reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nodeward_api.pool import Expression
from nodeward_operator.policy import NodeTerms, Taint, Toleration

Labels = Mapping[str, str]
Amounts = Mapping[str, int]  # CPU in thousandths, everything else in whole units
Selector = tuple[Expression, ...] | None  # None selects nothing, and () everything


@dataclass(frozen=True, slots=True)
class SchedulerNode:
    name: str
    labels: Labels
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    allocatable: Amounts = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PodTerm:
    """A pod affinity term: which pods, on the nodes that share a value of `topology_key`."""

    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector = None
    weight: int = 0  # of a preference; negative for anti-affinity


@dataclass(frozen=True, slots=True)
class Spread:
    topology_key: str
    selector: Selector
    max_skew: int
    min_domains: int = 1
    honours_affinity: bool = True
    honours_taints: bool = False


@dataclass(frozen=True, slots=True)
class HostPort:
    number: int
    protocol: str
    address: str  # empty for every address

    def __str__(self) -> str:
        port = f"{self.number}/{self.protocol}"
        return f"{self.address}:{port}" if self.address else port


@dataclass(frozen=True, slots=True)
class SchedulerPod:
    namespace: str
    name: str
    labels: Labels = field(default_factory=dict)
    node: str = ""
    finished: bool = False
    terminating: bool = False
    nominated_node: str = ""
    deployment: str = ""

    requests: Amounts = field(default_factory=dict)
    ports: tuple[HostPort, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    node_selector: tuple[Expression, ...] = ()
    node_affinity: NodeTerms | None = None
    pod_affinity: tuple[PodTerm, ...] = ()
    pod_anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()

    preferred_nodes: tuple[tuple[int, tuple[Expression, ...]], ...] = ()  # weight, term
    preferred_pods: tuple[PodTerm, ...] = ()

    gates: tuple[str, ...] = ()
    unmodelled: tuple[str, ...] = ()  # what this pod uses that the model leaves out

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def required_expressions(self) -> tuple[Expression, ...]:
        return (*self.node_selector, *(each for term in self.node_affinity or () for each in term))

    @property
    def topology_keys(self) -> list[str]:
        """The label keys without which a node can never take the pod."""
        return [s.topology_key for s in self.spread] + [t.topology_key for t in self.pod_affinity]
