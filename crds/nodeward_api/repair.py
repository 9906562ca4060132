"""The words that the operator and the agent share about a repair."""

from dataclasses import dataclass
from enum import StrEnum

HAND_OFF = "HandOff"  # the step after the last remedy: another controller is asked
REPLACE = "Replace"  # the last step: the node's provider is asked for a new one
RETIRE = "Retire"  # in place of a remedy: the node is emptied for a technician
CANCEL = "Cancel"  # in place of a `RepairOrder`
MAX_REASON = 256  # of a person's reason for a hold, a waiver, a repair or a retirement
WITHDRAWN_SUFFIX = "-withdrawn"  # after a request's id, in the notice to its agent


class Provider(StrEnum):
    """Who can be asked for a new node."""

    KARPENTER = "Karpenter"
    CLUSTER_API = "ClusterAPI"
    GKE = "GKE"
    HYPERPOD = "HyperPod"


class Slot(StrEnum):
    """Each kind counts against repair.maxConcurrent, and a fault never waits for planned work."""

    REPAIR = "Repair"
    PLANNED = "Planned"  # `nodeward repair`, on a node with no fault that harms pods


@dataclass(frozen=True, slots=True)
class RepairOrder:
    """What `nodeward repair` writes on a Node."""

    remedy: str
    boot: str  # it lapses with this boot
    rollout: int = 0  # when the command was given
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.remedy} {self.boot} {self.rollout} {self.reason}".rstrip()

    @classmethod
    def parse(cls, text: str) -> "RepairOrder":
        remedy, boot, rollout, reason = [*text.split(" ", 3), "", "", ""][:4]
        given = int(rollout) if rollout.isdecimal() and len(rollout) <= 10 else 0
        return cls(remedy, boot, given, reason[:MAX_REASON])


class RepairResult(StrEnum):
    """How one attempt went. NoAnswer is the operator's finding."""

    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    REFUSED = "Refused"
    NO_ANSWER = "NoAnswer"
    WITHDRAWN = "Withdrawn"


@dataclass(frozen=True, slots=True)
class RepairAnswer:
    """What an agent says of the last request that it took up in this boot."""

    id: str
    result: RepairResult
    message: str = ""


class BurnInState(StrEnum):
    DUE = "Due"
    RUNNING = "Running"
    SCORED = "Scored"  # its verdict depends on tests that still run on other nodes
    PASSED = "Passed"
    FAILED = "Failed"
    SLOW = "Slow"

    @property
    def failed(self) -> bool:
        return self in (BurnInState.FAILED, BurnInState.SLOW)
