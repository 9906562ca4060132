"""Reads what a plan is made from. Every request is a GET."""

from collections.abc import Collection, Sequence

from nodeward_api.cluster import Cluster, Json
from nodeward_api.pool import Pool
from nodeward_cli.cluster.lookup import get_pool
from nodeward_cli.cluster.snapshot import Snapshot, read_snapshot
from nodeward_cli.cluster.workloads import (
    Workload,
    Workloads,
    daemon_from_json,
    workload_from_json,
    workloads_of,
)
from nodeward_cli.commands.plan.changes import Proposal
from nodeward_cli.commands.plan.proposal import propose
from nodeward_cli.files import Document
from nodeward_cli.scheduling.model import SchedulerPod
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
    pods: list[Workload | None] = []
    daemons: list[SchedulerPod] = []
    snapshot = await read_snapshot(
        cluster,
        on_pool=pools.append,
        on_pod=lambda body: pods.append(workload_from_json(body)),
        on_daemon_set=lambda body: daemons.append(daemon_from_json(body)),
        advance=advance,
    )
    live = {body["metadata"]["name"]: body for body in pools}
    return snapshot, workloads_of(filter(None, pods), daemons), propose(written, deletions, live)
