"""The cluster as it would be if its pools in Preview were enforced. No test or remedy can run."""

from dataclasses import replace

from nodeward_api.pool import Pool
from nodeward_api.record import Record
from nodeward_operator.policy.marks import taint_list, taint_values
from nodeward_operator.policy.world import Node, World


def as_enforced(world: World) -> World:
    def enforced(pool: Pool) -> Pool:
        mode = {"mode": "Enforce", "burn_in": None}
        return replace(pool, spec=pool.spec.model_copy(update=mode))

    pools = {n: enforced(p) if isinstance(p, Pool) else p for n, p in world.pools.items()}
    return replace(world, pools=pools)


def with_record(node: Node, record: Record, now: float) -> Node:
    """The real node, had nodeward written this record and its marks."""
    labels = {**node.labels, **{key: mark.expected for key, mark in record.labels.items()}}
    real = node.known_record.taints
    taints = {key: value for key, value in taint_values(node.taints).items() if key not in real}
    taints |= {key: mark.value for key, mark in record.taints.items()}
    return replace(
        node,
        record=record,
        labels={key: value for key, value in labels.items() if value is not None},
        taints=taint_list(node.taints, taints, record.drain.since if record.drain else now),
        cordoned=node.cordoned_by_others or record.cordon is not None,
        own_cordon=record.cordon is not None,
        annotations=node.annotations.union(record.annotations),
        repair_request=None,
        retirement=None,
        test_request=False,
    )


def without_work(record: Record) -> Record:
    """Where a remedy would be requested or the node retired, it only waits until it passes."""
    repair = record.repair
    if not (record.retired or record.task or (repair and (repair.request or repair.manual))):
        return record
    faults = {key: replace(fault, repairable=False) for key, fault in record.faults.items()}
    idle = replace(record, faults=faults, repair=None, task=None, retest=None)
    return replace(idle, retired="", retired_by_hand=False)
