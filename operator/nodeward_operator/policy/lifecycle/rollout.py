"""When a healthy node's turn comes in a rollout: idle nodes first, and each with a slot."""

from nodeward_api.repair import Slot
from nodeward_api.wait import PODS_NAMED, Wait, WaitReason
from nodeward_operator.policy.lifecycle.gate import has_spoken
from nodeward_operator.policy.lifecycle.state import UNDECIDED, Lifecycle
from nodeward_operator.policy.line import Place, Purpose
from nodeward_operator.policy.repair import Work

AGENT_ANSWERS_WITHIN = 60  # or its node steps out of the line, so that the others can go on


def wait_for_its_turn(life: Lifecycle, work: Work) -> Wait | None:
    """None if the node may be closed for this work. Only a node that could begin is in line."""
    node, pool, old = life.evidence.node, work.settings.pool, life.evidence.record.wait
    life.needs_demand = True
    if (load := node.load) is None:
        return UNDECIDED
    if load.protected:
        named, more = load.protected[:PODS_NAMED], load.protected[PODS_NAMED:]
        return Wait(WaitReason.DO_NOT_EVICT, pods=named, more_pods=len(more))
    if old and old.reason is WaitReason.FRESH_REPORT and not has_spoken(life, work):
        life.wake(gives_up := old.since + AGENT_ANSWERS_WITHIN)
        if life.now >= gives_up:
            return old
    life.place = Place(pool.name, Purpose.ROLLOUT, (load.jobs, load.gpus), node.name)
    no_slot = life.budget.repair_slot(pool, Slot.PLANNED, life.world.limits)
    if no_slot or life.budget.line.is_first(life.place):
        return no_slot
    return Wait(WaitReason.REPAIR_SLOT, pool=pool.name)
