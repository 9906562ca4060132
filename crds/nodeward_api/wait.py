"""The one thing that a node waits for. The operator stores it in the Node's record."""

from dataclasses import dataclass
from enum import StrEnum

from nodeward_api.stored import Number, stored

PODS_NAMED = 3


class WaitFor(StrEnum):
    TIMER = "Timer"
    REPORT = "Report"
    SLOT = "Slot"
    HALT = "Halt"
    HOLD = "Hold"
    PODS = "Pods"
    BUDGET = "Budget"
    NEIGHBOUR = "Neighbour"
    REMEDY = "Remedy"
    TEST = "Test"
    PERSON = "Person"


class WaitReason(StrEnum):
    """Each reason with its kind. The policy's `messages` has its sentence and its command."""

    kind: WaitFor

    def __new__(cls, value: str, kind: WaitFor = WaitFor.PERSON) -> "WaitReason":
        reason = str.__new__(cls, value)
        reason._value_, reason.kind = value, kind
        return reason

    DRIFT_TIMER = "DriftTimer", WaitFor.TIMER
    REPAIR_TIMER = "RepairTimer", WaitFor.TIMER
    RETRY_TIMER = "RetryTimer", WaitFor.TIMER
    RECOVERY = "Recovery", WaitFor.TIMER
    DECIDING = "Deciding", WaitFor.TIMER

    ADMISSION = "Admission", WaitFor.REPORT
    EVIDENCE = "Evidence", WaitFor.REPORT
    FRESH_REPORT = "FreshReport", WaitFor.REPORT
    NEXT_RUN = "NextRun", WaitFor.REPORT

    DRAIN_SLOT = "DrainSlot", WaitFor.SLOT
    REPAIR_SLOT = "RepairSlot", WaitFor.SLOT
    PAUSED = "Paused", WaitFor.HALT
    HALTED = "Halted", WaitFor.HALT
    RISK_LIMIT = "RiskLimit", WaitFor.HALT
    REPLACEMENT_LIMIT = "ReplacementLimit", WaitFor.HALT
    HELD = "Held", WaitFor.HOLD
    CORDONED = "Cordoned", WaitFor.NEIGHBOUR
    NEIGHBOUR = "NeighbourAtWork", WaitFor.NEIGHBOUR
    HAND_OFF = "HandOff", WaitFor.NEIGHBOUR
    REPLACING = "Replacing", WaitFor.NEIGHBOUR

    LEAVING = "PodsLeaving", WaitFor.PODS
    JOBS = "JobsFinishing", WaitFor.PODS
    HOLDERS_UNKNOWN = "HoldersUnknown", WaitFor.PODS
    SPARED = "PodsSpared", WaitFor.PODS
    DO_NOT_EVICT = "DoNotEvict", WaitFor.PODS
    OPERANDS = "OperandsStopping", WaitFor.PODS
    EVICTION_BLOCKED = "EvictionBlocked", WaitFor.BUDGET

    REQUESTED = "RemedyRequested", WaitFor.REMEDY
    RUNNING = "RemedyRunning", WaitFor.REMEDY
    WITHDRAWING = "Withdrawing", WaitFor.REMEDY
    TESTING = "Testing", WaitFor.TEST
    SCORES = "OtherScores", WaitFor.TEST

    FIX = "Fix"
    GPUS_CLOSED = "GPUsClosed"
    QUARANTINED = "Quarantined"
    NEVER_PASSED = "NeverPassed"
    NOT_IN_FORCE = "PoolNotInForce"
    CANNOT_CLOSE = "CannotClose"
    NO_REMEDY = "NoRemedy"
    NOT_ALLOWED = "RemedyNotAllowed"
    CANNOT_WORK = "RemedyCannotWork"
    HAND_OFF_BLOCKED = "HandOffBlocked"
    REPLACE_BLOCKED = "ReplaceBlocked"
    REPLACE_OVERDUE = "ReplaceOverdue"
    NEIGHBOUR_STUCK = "NeighbourStuck"
    NODE_DOWN = "NodeDown"
    ROLLOUT_STOPPED = "RolloutStopped"
    TEST_BLOCKED = "TestBlocked"
    TEST_FAILED = "TestFailed"
    TEST_UNPROVEN = "TestUnproven"
    RETIRED = "Retired"
    EMPTIED = "Emptied"


@stored
@dataclass(frozen=True, slots=True)
class Wait:
    reason: WaitReason
    until: Number = 0  # when it ends by itself, if it does
    pool: str = ""  # whose setting causes it
    then: str = ""  # the action or remedy that follows
    detail: str = ""  # a check, a template, or the words of whoever refused
    pods: tuple[str, ...] = ()  # the first PODS_NAMED
    more_pods: Number = 0
    since: Number = 0  # from when the node has waited for this kind of thing
