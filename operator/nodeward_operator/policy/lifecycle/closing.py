"""InService to Closed, and back."""

from dataclasses import replace

from nodeward_api.record import Record, WholeNode, WholeNodeCause
from nodeward_api.status import Phase
from nodeward_api.wait import Wait
from nodeward_operator.policy import (
    burn_in,
    closed_gpus,
    faults,
)
from nodeward_operator.policy.lifecycle.gate import gate
from nodeward_operator.policy.lifecycle.state import UNDECIDED, Lifecycle
from nodeward_operator.policy.repair import Work


def must_be_closed(life: Lifecycle) -> bool:
    """For more than its faults."""
    record, pools = life.record, life.pools
    frozen = any(record.pools[name].state.troubled for name in pools.frozen)
    return (
        (life.held and bool(pools.members or pools.frozen or not life.evidence.control_plane))
        or any(each.down or life.awaits_checks(each) for each in pools.members.values())
        or life.keeps_its_cordon
        or (frozen and record.phase is not Phase.IN_SERVICE)
        or burn_in.is_untested(record.burn_in)
        or (record.repair is not None and bool(record.repair.request or record.repair.tried))
    )


def close_for_risk(life: Lifecycle) -> Wait | None:
    """Pods still run on such a node, so only some are closed. Returns why this one is not."""
    record = life.record
    if not record.faults:
        return None
    concerned = [m for m in life.pools.members.values() if record.faults.keys() & m.results]
    admitted = [member.pool for member in concerned if member.admitted]
    if any(member.spec.close_refused and not member.admitted for member in concerned):
        life.closed = True
        return None
    life.needs_budget = True
    if not (admitted and life.tracked.failures and life.budget.complete):
        life.closed = not life.evidence.record.in_service
        undecided = admitted and life.tracked.failures and record.wait and not life.closed
        return UNDECIDED if undecided else None
    wait = life.budget.risk_limit(admitted, fixable=life.fixable)
    life.closed = wait is None
    return wait


def close_only_gpus(life: Lifecycle, old: Record, work: Work | None, *, whole: bool) -> None:
    """Leaves the node open if rules for its failing GPUs are enough."""
    if not (life.closed and closed_gpus.is_asked_for(old, life.pools)):
        return
    record, node, why = life.record, life.evidence.node, old.whole_node
    gpus = closed_gpus.failing(record)
    was_for_remedy = why is not None and why.cause is WholeNodeCause.REMEDY
    why = closed_gpus.obstacle(old, life.evidence, life.pools, life.pods or ())
    ruled = why is None or why.cause is WholeNodeCause.RULE_REFUSED
    if ruled and not burn_in.is_untested(record.burn_in):  # a test needs the mended GPU
        life.device_rules = closed_gpus.devices_of(gpus, node)
    # Once it is closed for a remedy it stays so, or new pods could keep the remedy waiting.
    if work and not why and (was_for_remedy or not gate(life, life.repair_pools)):
        why = WholeNode(WholeNodeCause.REMEDY, work.remedy)
    if why or whole:
        life.record = replace(record, whole_node=why)
        if old.closed_gpus and not work:
            _wait_anew(life)
        return
    since = {gpu: old.closed_gpus.get(gpu, int(life.now)) for gpu in gpus}
    life.record, life.closed = replace(record, closed_gpus=since), False
    if not since.keys() <= old.closed_gpus.keys() and record.drain:
        life.record = replace(life.record, drain=replace(record.drain, since=0))


def _wait_anew(life: Lifecycle) -> None:
    """The pods on healthy GPUs get the whole of `after`, as the cause may be brief."""
    stopped = {k: f if f.passes else faults.stop_timer(f) for k, f in life.record.faults.items()}
    life.record = replace(life.record, faults=stopped)
    life.settings = replace(life.settings, drift=None)
