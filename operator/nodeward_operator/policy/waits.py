"""What a closed node waits for while nothing is being done to it."""

from math import ceil

from nodeward_api.checks import BURN_IN, Harm
from nodeward_api.record import BurnIn, Record
from nodeward_api.repair import BurnInState
from nodeward_api.stored import NEVER
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.faults import Tracked
from nodeward_operator.policy.membership import NodePools
from nodeward_operator.policy.messages import attempt_message
from nodeward_operator.policy.proof import is_proven
from nodeward_operator.policy.remedy import went_wrong
from nodeward_operator.policy.settings import Drift
from nodeward_operator.policy.world import Node


def for_hold(node: Node) -> Wait:
    return Wait(WaitReason.HELD, ceil(min(node.held_until, NEVER)), detail=node.hold_reason)


def while_idle(
    record: Record,
    evidence: Evidence,
    pools: NodePools,
    tracked: Tracked,
    drift: Drift | None,
    *,
    test_is_sound: bool,
) -> Wait:
    members, test, repair = pools.members.values(), record.burn_in, record.repair
    failing = [(key, member) for member in members for key in member.failures if key != BURN_IN]
    worse = tracked.failures or (test and test.state.failed)
    if repair and repair.manual and repair.tried and (worse or went_wrong(repair)):
        outcome = attempt_message(repair.tried[-1], hoped="has left it failing")
        return Wait(WaitReason.ROLLOUT_STOPPED, detail=outcome)
    if any(member.down for member in members) and not tracked.failures:
        return Wait(WaitReason.NODE_DOWN)
    if drift and not drift.evicts:
        return Wait(WaitReason.QUARANTINED, pool=drift.rules.limited_by or drift.rules.pool)
    for key, member in () if drift else failing:
        check = member.failures[key]
        if member.admitted and check.harm is not Harm.RISK and not is_proven(key, member, evidence):
            return Wait(WaitReason.NEVER_PASSED, pool=member.pool.name, detail=check.name)
    if any(key in record.faults or member.spec.burn_in for key, member in failing):
        return Wait(WaitReason.FIX)
    if any(m.unknown and m.unknown.name != BURN_IN for m in members if m.admitted or test):
        return Wait(WaitReason.EVIDENCE)
    if test and any(BURN_IN in member.results for member in members):
        return _for_test(test, sound=test_is_sound)
    if tracked.recovers_at:
        return Wait(WaitReason.RECOVERY, int(tracked.recovers_at))
    if others := (*pools.frozen, *pools.candidates.keys() - pools.members.keys()):
        return Wait(WaitReason.NOT_IN_FORCE, pool=min(others))
    return Wait(WaitReason.EVIDENCE)


def _for_test(test: BurnIn, *, sound: bool) -> Wait:
    if test.state.failed:
        reason = WaitReason.TEST_FAILED if sound else WaitReason.TEST_UNPROVEN
    elif test.message:
        return Wait(WaitReason.TEST_BLOCKED, detail=test.message)
    else:
        reason = WaitReason.SCORES if test.state is BurnInState.SCORED else WaitReason.TESTING
    return Wait(reason, detail=test.template)
