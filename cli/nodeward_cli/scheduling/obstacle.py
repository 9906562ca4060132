"""One thing that keeps a pod off a node."""

from dataclasses import dataclass
from enum import StrEnum


class ObstacleKind(StrEnum):
    """The scheduler's filters, in the order in which it tries them."""

    CORDON = "Cordon"
    TAINT = "Taint"
    NODE_SELECTOR = "NodeSelector"
    NODE_AFFINITY = "NodeAffinity"
    HOST_PORT = "HostPort"
    RESOURCE = "Resource"
    SPREAD = "TopologySpread"
    POD_AFFINITY = "PodAffinity"
    POD_ANTI_AFFINITY = "PodAntiAffinity"


BY_LABEL = (ObstacleKind.NODE_SELECTOR, ObstacleKind.NODE_AFFINITY)


@dataclass(frozen=True, slots=True)
class Obstacle:
    kind: ObstacleKind
    rule: str  # the same words on every node that it stops
    found: str  # what is so on this node
    scheduler_says: str

    def __str__(self) -> str:
        return f"{self.rule} ({self.found})" if self.found else self.rule
