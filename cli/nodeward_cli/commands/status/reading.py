"""Reads what `status` prints once. It needs no right beyond pools, and uses those it has."""

from collections.abc import Collection
from contextlib import suppress

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_cli.cluster.decisions import decide_all
from nodeward_cli.cluster.lookup import no_such_pool
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, read_snapshot
from nodeward_cli.commands.status.nodes import node_rows
from nodeward_cli.commands.status.overview import read_overview
from nodeward_cli.commands.status.reports import add_from_reports
from nodeward_cli.terminal.progress import progress


async def read_once(cluster: Cluster, pools: Collection[str], *, nodes: bool) -> Json:
    overview = await read_overview(cluster, pools)
    if missing := overview.get("missing"):
        raise no_such_pool(missing[0])
    if nodes:
        with progress() as advance:
            snapshot = await read_snapshot(cluster, may_lack=ACTION_INPUTS, advance=advance)
            overview["nodes"] = node_rows(snapshot, decide_all(snapshot, advance), pools)
    with suppress(ApiError):
        await add_from_reports(cluster, overview, all_pools=not pools)
    return overview
