"""Reads what `status` prints once. It needs no right beyond pools, and uses those it has."""

from collections.abc import Collection
from contextlib import nullcontext, suppress

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_cli.cluster.decisions import FleetDecisions
from nodeward_cli.cluster.lookup import no_such_pool
from nodeward_cli.cluster.snapshot import ACTION_INPUTS, read_snapshot
from nodeward_cli.commands.status.nodes import node_rows
from nodeward_cli.commands.status.outlook import add_outlooks, failing_problems
from nodeward_cli.commands.status.overview import read_overview
from nodeward_cli.commands.status.reports import add_from_reports, read_reports
from nodeward_cli.terminal.progress import counted, progress


async def read_once(cluster: Cluster, pools: Collection[str], *, nodes: bool) -> Json:
    overview = await read_overview(cluster, pools)
    if missing := overview.get("missing"):
        raise no_such_pool(missing[0])
    reports = None
    with progress() as advance:
        if nodes or any(failing_problems(overview)):
            with nullcontext() if nodes else suppress(ApiError):
                snapshot = await read_snapshot(cluster, may_lack=ACTION_INPUTS, advance=advance)
                fleet, reports = FleetDecisions(), snapshot.reports
                fleet.update(snapshot, counted(list(snapshot.nodes), "Deciding", advance))
                await add_outlooks(cluster, overview, snapshot, fleet)
                if nodes:
                    overview["nodes"] = node_rows(snapshot, fleet.decisions, pools)
        with suppress(ApiError):
            reports = reports or await read_reports(cluster, advance)
            await add_from_reports(cluster, overview, reports, all_pools=not pools)
    return overview
