"""Sums up a pool's rollout: how far it is, and what holds it up."""

from collections.abc import Mapping

from nodeward_api.status import Rollout
from nodeward_api.wait import WaitFor, WaitReason
from nodeward_operator.policy.member_status import MemberStatus


def rollout_of(statuses: Mapping[str, MemberStatus]) -> Rollout | None:
    """Commands whose work overlaps count as one rollout."""
    left = {node: each for node, each in statuses.items() if each.remedy}
    if not left:
        return None
    commands = {each.rollout for each in left.values()} - {0}
    stopped = sum(map(_has_stopped, left.values()))
    active = sum(each.repairing and not _has_stopped(each) for each in left.values())
    node = min(left, key=lambda name: (_rank(left[name]), name))
    return Rollout(
        left[node].remedy,
        done=sum(each.rollout in commands and not each.remedy for each in statuses.values()),
        active=active,
        waiting=len(left) - active - stopped,
        stopped=stopped,
        message=f"{node}: {left[node].next_step}",
    )


def _has_stopped(status: MemberStatus) -> bool:
    needs_a_person = status.wait is not None and status.wait.reason.kind is WaitFor.PERSON
    return status.retired or (status.repairing and needs_a_person)


def _rank(status: MemberStatus) -> tuple[bool, ...]:
    """The node whose wait says most is the least."""
    reason = status.wait.reason if status.wait else WaitReason.DECIDING
    return (
        not _has_stopped(status),
        reason.kind is not WaitFor.HALT,
        not status.repairing,
        status.attended,
        reason.kind is WaitFor.SLOT,
    )
