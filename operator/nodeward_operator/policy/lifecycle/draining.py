"""Closed to Draining: which pods leave now, within the slots."""

from dataclasses import replace
from math import inf

from nodeward_api.record import Drain
from nodeward_api.repair import Slot
from nodeward_api.wait import Wait, WaitReason
from nodeward_operator.policy import (
    events,
)
from nodeward_operator.policy.drain import Drainer, Fate, naming, wait_for_pods
from nodeward_operator.policy.holders import find_holders
from nodeward_operator.policy.lifecycle.gate import fresh_report, gate
from nodeward_operator.policy.lifecycle.rollout import wait_for_its_turn
from nodeward_operator.policy.lifecycle.state import UNDECIDED, Lifecycle
from nodeward_operator.policy.marks import closing_taints, drift_taint
from nodeward_operator.policy.repair import Work
from nodeward_operator.policy.world import Pod


def drain(life: Lifecycle, work: Work | None) -> Wait | None:
    """Moves what drift and the repair want gone. None once no pod is in the way."""
    drift, old = life.settings.drift, life.record.drain or Drain(0)
    rules = drift.rules if drift else work.settings.rules if work else None
    if rules is None:
        return stop_draining(life, None)
    planned = work is not None and work.slot is not Slot.REPAIR and drift is None
    pools = (*(drift.pools if drift else ()), *(life.repair_pools if work else ()))
    in_line = planned and life.record.repair is not None and not life.record.repair.slot
    if wait := gate(life, pools, failing=not planned, cordon_stops=_heeds_a_cordon(life, work)):
        if wait is UNDECIDED and work and in_line:
            wait_for_its_turn(life, work)  # all are in line before the first gets a slot
        return wait if wait is UNDECIDED else stop_draining(life, wait)

    limits, pool = life.world.limits, rules.pool if drift else ""
    gpus_only = bool(life.record.closed_gpus)
    begins = not old.since or (old.pool, old.gpus_only) != (pool, gpus_only)
    no_slot = life.budget.drain_slot(drift.pools, limits) if drift and drift.evicts else None
    no_repair_slot = _repair_slot(life, work) if work else None
    if begins and (wait := wait_for_its_turn(life, work) if work and in_line else no_slot):
        return stop_draining(life, wait)
    life.needs_pods = True
    if life.pods is None:
        return UNDECIDED
    protected = [pod for pod in life.pods if pod.protected]
    if begins and protected and not gpus_only:
        return stop_draining(life, naming(Wait(WaitReason.DO_NOT_EVICT), protected))
    if begins and (wait := fresh_report(life, work)):
        return stop_draining(life, wait)

    since = int(life.now) if begins else old.since
    safe = _decide_fates(life, work, life.pods, since)
    life.evict = tuple(each for each in life.fates if each.goes)
    if no_repair_slot and any(each.for_repair for each in life.evict):
        life.evict, wait = tuple(e for e in life.evict if not e.for_repair), no_repair_slot
    new = any(e.fate is not Fate.EVICTED for e in life.evict) or (safe and not old.no_execute)
    if new and (not_yet := no_slot or fresh_report(life, work)):
        life.evict, safe, wait = (), safe and old.no_execute, not_yet
    drain = Drain(since, pool, safe, old.slots, gpus_only)
    _keep_draining(life, drain, work, no_repair_slot is None)
    if drift and begins:
        life.news.append(events.Drifted(tuple(p.name for p in drift.pools), rules.action))
    return wait or _wait_for_its_pods(life, work) or no_repair_slot


def _heeds_a_cordon(life: Lifecycle, work: Work | None) -> bool:
    """Someone who cordons a node while it waits for its turn in a rollout has other plans."""
    if work is None or work.failures:
        return True
    repair, drain = life.record.repair, life.record.drain
    return bool(repair and repair.heeds_cordon and not (repair.slot or (drain and drain.since)))


def _decide_fates(life: Lifecycle, work: Work | None, pods: tuple[Pod, ...], since: int) -> bool:
    """Returns whether NoExecute is safe."""
    limits, drift = life.world.limits, life.settings.drift
    holders = find_holders(life.evidence.report, pods, life.record.holders)
    taints = drift_taint(limits), closing_taints(limits)
    drainer = Drainer(drift, work, holders, *taints, since, life.now, bool(life.record.closed_gpus))
    life.fates, safe = drainer.fates(pods)
    life.record = replace(life.record, holders=dict(holders.known))
    for moment in (drainer.deadline, *(each.until for each in life.fates)):
        life.wake(moment)
    return safe


def _keep_draining(life: Lifecycle, drain: Drain, work: Work | None, slot_is_free: bool) -> None:
    """A node holds a slot only while pods leave it. One closed for planned work keeps it."""
    drift, repair = life.settings.drift, life.record.repair
    leaving = any(each.fate is Fate.LEAVING for each in life.fates)
    if life.evict and drift and drift.evicts:
        drain = replace(drain, slots=tuple(pool.name for pool in drift.pools))
    elif not leaving:
        drain = replace(drain, slots=())
    if work and repair and slot_is_free:
        moving = any(each.for_repair for each in life.evict) or (leaving and repair.slot)
        life.slot = work.slot if moving or work.slot is Slot.PLANNED else None
    lasted = {*(drift.failures if drift else ()), *(work.failures if work else ())}
    known = life.record.faults.items()
    marked = {key: replace(each, lasted=True) if key in lasted else each for key, each in known}
    life.record = replace(life.record, drain=drain, faults=marked)


def _wait_for_its_pods(life: Lifecycle, work: Work | None) -> Wait | None:
    if work:
        in_the_way = [each for each in life.fates if each.in_the_way]
        return wait_for_pods(in_the_way, work.settings.rules, work.remedy)
    drift, drain = life.settings.drift, life.record.drain
    if drift is None or drain is None or not drift.evicts:
        return None
    ours = [each for each in life.fates if drain.slots or each.fate is not Fate.LEAVING]
    return wait_for_pods(ours, drift.rules, drift.rules.action)


def stop_draining(life: Lifecycle, wait: Wait | None) -> Wait | None:
    """Lifts NoExecute. The slot stays taken until the evicted pods have left."""
    if (old := life.record.drain) is None:
        return wait
    life.needs_pods |= bool(old.slots)
    leaving = [pod.deadline for pod in life.pods or () if (pod.deadline or 0) > life.now]
    life.wake(max(filter(None, leaving), default=inf))
    slots = old.slots if life.pods is None or leaving else ()
    if any(fault.unknown_since for fault in life.record.faults.values()):
        drain = replace(old, no_execute=False, slots=slots)  # one Unknown restarts no timer
    else:
        drain = Drain(0, slots=slots)
    life.record = replace(life.record, drain=drain if drain.since or slots else None)
    return wait


def _repair_slot(life: Lifecycle, work: Work) -> Wait | None:
    if work.slot is None or (life.record.repair and life.record.repair.slot):
        return None
    return life.budget.repair_slot(work.settings.pool, work.slot, life.world.limits)
