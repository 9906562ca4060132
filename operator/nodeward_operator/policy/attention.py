"""Whether a node that is out of service needs a person. The alerts rest on this."""

from enum import StrEnum

from nodeward_api.record import Record
from nodeward_api.wait import WaitFor, WaitReason


class AttendedBy(StrEnum):
    HOLD = "Hold"
    PLANNED_WORK = "PlannedWork"
    NODEWARD = "Nodeward"  # its repair, test or wait goes on by itself


_GOES_ON = (WaitFor.TIMER, WaitFor.SLOT, WaitFor.REMEDY, WaitFor.TEST)
_ENDS_BY_ITSELF = (
    WaitReason.JOBS,
    WaitReason.LEAVING,
    WaitReason.OPERANDS,
    WaitReason.NEIGHBOUR,
    WaitReason.HAND_OFF,
    WaitReason.REPLACING,
)


def attended_by(record: Record, *, held: bool) -> AttendedBy | None:
    """None for a node that needs a person, or has no wait."""
    if held:
        return AttendedBy.HOLD
    if record.retired_by_hand:
        return AttendedBy.PLANNED_WORK
    if (wait := record.wait) is None:
        return None
    coming_back = record.repair and record.repair.tried and wait.reason.kind is WaitFor.REPORT
    if not (coming_back or wait.reason.kind in _GOES_ON or wait.reason in _ENDS_BY_ITSELF):
        return None
    return AttendedBy.PLANNED_WORK if record.planned else AttendedBy.NODEWARD
