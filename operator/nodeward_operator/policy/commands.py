"""Takes `nodeward release`, `repair` and `retire` from their annotations into the record."""

from dataclasses import replace

from nodeward_api.record import Record, Repair
from nodeward_api.repair import CANCEL, MAX_REASON, RepairOrder
from nodeward_operator.policy.burn_in import due_again
from nodeward_operator.policy.repair import REMEDIES
from nodeward_operator.policy.world import Node


def take_commands(record: Record, node: Node, now: float) -> Record:
    if node.release:
        record = _released(record, now)
    if node.repair_request == CANCEL:
        record = _cancelled(record)
    elif node.repair_request:
        record = _with_order(record, RepairOrder.parse(node.repair_request), node, now)
    if node.retirement is not None and record.pools and not record.is_being_replaced:
        reason = node.retirement.strip()[:MAX_REASON] or "no reason was given"
        record = _without_its_repair(record, withdraw=True)
        record = replace(record, retired=reason, retired_by_hand=True)
    return record


def _released(record: Record, now: float) -> Record:
    """Nobody knows what was done to a retired node, so it is tested."""
    test = record.burn_in
    if record.retired or (test and test.state.failed):
        test = due_again(test, test.template if test else "", now)
    record = _without_its_repair(record, withdraw=record.in_rollout)
    return replace(record, retired="", retired_by_hand=False, attempts=(), burn_in=test)


def _cancelled(record: Record) -> Record:
    """A node that has had its remedy still has to pass."""
    if record.repair and record.repair.manual and not record.repair.tried:
        return _without_its_repair(record, withdraw=True)
    return record


def _without_its_repair(record: Record, *, withdraw: bool) -> Record:
    """A request stays on record until the agent has answered it."""
    if (repair := record.repair) is None:
        return record
    if repair.manual and not repair.tried:
        record = replace(record, rollout=0)
    if repair.request is None or repair.request.sent:
        return replace(record, repair=None)
    request = replace(repair.request, withdrawn=repair.request.withdrawn or withdraw)
    return replace(record, repair=replace(repair, manual=False, tried=(), request=request))


def _with_order(record: Record, order: RepairOrder, node: Node, now: float) -> Record:
    old = record.repair
    busy = record.retired or (old and (old.request or old.tried or (old.manual and old.slot)))
    if busy or order.remedy not in REMEDIES or not record.pools:
        return record
    record = replace(record, rollout=order.rollout or int(now))
    if order.boot != node.boot_id:
        return record
    repair = Repair(
        "",
        int(now) + 1,
        order.boot,
        order.remedy,
        manual=True,
        reason=order.reason,
        heeds_cordon=not node.cordoned_by_others,
        known=tuple(record.faults),
    )
    return replace(record, repair=repair)
