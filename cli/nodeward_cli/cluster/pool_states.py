"""Hands the operator's view of pools and nodes to the scheduler's model."""

from collections.abc import Mapping

from nodeward_api.pool import Pool
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.scheduling.causes import PoolStates
from nodeward_operator.policy import Decision


def pools_of(snapshot: Snapshot, decisions: Mapping[str, Decision]) -> PoolStates:
    return PoolStates(
        tuple(pool for pool in snapshot.world.pools.values() if isinstance(pool, Pool)),
        {name: decision.pools for name, decision in decisions.items()},
        {name: filed.report.facts for name, filed in snapshot.reports.items()},
    )
