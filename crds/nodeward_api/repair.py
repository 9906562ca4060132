"""The words that the operator and the agent share about a repair."""

from dataclasses import dataclass
from enum import StrEnum

HAND_OFF = "HandOff"  # the step after the last remedy: another controller is asked


class RepairPhase(StrEnum):
    WAITING = "Waiting"  # for the failure to last, for pods to finish, or for the budget
    EMPTYING = "Emptying"  # the pods that the remedy would harm are drained
    PAUSING = "Pausing"  # GPU Operator's pods let go of the GPU
    REQUESTED = "Requested"  # the only phase in which an agent may act
    CHECKING = "Checking"  # the remedy is over; the node's checks say whether it helped


class RepairResult(StrEnum):
    """How one attempt went. The last two are the operator's findings."""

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
    PASSED = "Passed"
    FAILED = "Failed"
