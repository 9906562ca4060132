"""What a pool's status says: states, conditions and the operator's own reasons."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

MAX_PROBLEMS = 50


class Phase(StrEnum):
    """A node has one, however many pools it is in."""

    TESTING = "Testing"
    IN_SERVICE = "InService"
    CLOSED = "Closed"
    DRAINING = "Draining"
    REPAIRING = "Repairing"
    REPLACING = "Replacing"
    RETIRED = "Retired"


class State(StrEnum):
    """A node's place in one pool."""

    PENDING = "Pending"
    REFUSED = "Refused"
    READY = "Ready"
    SUSPECT = "Suspect"
    DRIFTED = "Drifted"

    @property
    def admitted(self) -> bool:
        return self not in (State.PENDING, State.REFUSED)

    @property
    def troubled(self) -> bool:
        return self in (State.SUSPECT, State.DRIFTED)


class ConditionType(StrEnum):
    READY = "Ready"
    CONFLICT = "Conflict"
    EVICTION_HALTED = "EvictionHalted"
    EVICTION_BLOCKED = "EvictionBlocked"
    REPAIR_BLOCKED = "RepairBlocked"
    RISK_LIMIT_REACHED = "RiskLimitReached"
    DEGRADED = "Degraded"
    # For kstatus, which Flux uses. These two are present only while they hold.
    RECONCILING = "Reconciling"
    STALLED = "Stalled"


class Reason(StrEnum):
    """Reasons that the operator gives for a node. The agent's are in `reasons`."""

    CONTROL_PLANE = "ControlPlane"
    NOT_SELECTED = "NotSelected"
    NO_MATCH = "NoMatch"
    NO_REPORT = "NoReport"
    STALE_REPORT = "StaleReport"
    REBOOTED = "Rebooted"
    FACT_UNKNOWN = "FactUnknown"
    NOT_REPORTED = "CheckNotReported"
    REQUIREMENT_MISSED = "RequirementMissed"
    FEWER_GPUS = "FewerGPUs"
    FEWER_LINKS = "FewerLinks"
    FEWER_SENSORS = "FewerSensors"
    NOT_ADVERTISED = "GPUsNotAdvertised"
    CONDITION_TRUE = "ConditionTrue"
    CONDITION_FALSE = "ConditionFalse"
    CONDITION_UNKNOWN = "ConditionUnknown"
    NODE_NOT_READY = "NodeNotReady"
    NEIGHBOUR = "NeighbourAtWork"
    RECOVERING = "Recovering"
    HELD = "Held"
    WAIVED = "Waived"
    RECORD_UNREADABLE = "RecordUnreadable"
    PATCH_FAILED = "PatchFailed"
    LEFTOVER_TAINT = "LeftoverTaint"
    STARTUP_TAINT = "StartupTaint"
    REPAIRING = "Repairing"
    RETIRED = "Retired"
    BURN_IN_PENDING = "BurnInPending"
    BURN_IN_BLOCKED = "BurnInBlocked"
    BURN_IN_FAILED = "BurnInFailed"
    BURN_IN_SLOW = "BurnInSlow"
    RETEST_BLOCKED = "RetestBlocked"
    RETEST_FAILED = "RetestFailed"


# Those of them that are the operator's own verdict on a check, and so can be waived.
VERDICTS = (
    Reason.NOT_REPORTED,
    Reason.REQUIREMENT_MISSED,
    Reason.FEWER_GPUS,
    Reason.FEWER_LINKS,
    Reason.FEWER_SENSORS,
    Reason.NOT_ADVERTISED,
    Reason.CONDITION_TRUE,
    Reason.CONDITION_FALSE,
    Reason.CONDITION_UNKNOWN,
    Reason.NODE_NOT_READY,
    Reason.BURN_IN_BLOCKED,
    Reason.BURN_IN_FAILED,
    Reason.BURN_IN_SLOW,
)


@dataclass(frozen=True, slots=True)
class Condition:
    type: ConditionType
    holds: bool
    reason: str
    message: str = ""


@dataclass(frozen=True, slots=True)
class Problem:
    node: str
    state: State
    reason: str
    message: str
    wait: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Rollout:
    """The repairs by hand of a pool's members, while any is unfinished."""

    remedy: str
    done: int
    active: int  # closed for it
    waiting: int
    stopped: int  # came back worse
    message: str  # what holds it up


@dataclass(frozen=True, slots=True)
class PoolStatus:
    observed_generation: int
    summary: str
    conditions: tuple[Condition, ...]
    nodes: int = 0
    ready: int = 0
    pending: int = 0
    refused: int = 0
    suspect: int = 0
    drifted: int = 0
    gpus: int = 0
    problems: tuple[Problem, ...] = ()
    preview: tuple[tuple[str, str], ...] | None = None  # each node that would change, and how
    available: int = 0
    held: int = 0
    headline: str = ""  # what `kubectl get` shows: the summary, or Degraded or Paused
    repairing: int = 0
    retired: int = 0
    tests_overdue: int = 0
    rollout: Rollout | None = None
