"""Reads what a plan is made from. Every request is a GET."""

from collections.abc import Collection, Sequence

from nodeward_api.cluster import Cluster, Json
from nodeward_api.pool import Pool
from nodeward_cli.cluster.lookup import get_pool
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.cluster.workloads import (
    Workloads,
    read_with_workloads,
)
from nodeward_cli.commands.plan.changes import Proposal
from nodeward_cli.commands.plan.proposal import propose
from nodeward_cli.files import Document
from nodeward_cli.terminal.progress import Advance


async def read_for_plan(
    cluster: Cluster,
    written: Sequence[tuple[Pool, Document]],
    deletions: Collection[str],
    advance: Advance,
) -> tuple[Snapshot, Workloads, Proposal]:
    for name in deletions:
        await get_pool(cluster, name)  # so that a typo does not wait for the whole cluster
    pools: list[Json] = []
    snapshot, workloads = await read_with_workloads(cluster, advance, pools.append)
    live = {body["metadata"]["name"]: body for body in pools}
    return snapshot, workloads, propose(written, deletions, live)
