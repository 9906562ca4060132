"""Finds the pods that accepting a pool would evict."""

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster
from nodeward_cli.cluster.lookup import get_pool
from nodeward_cli.cluster.workloads import read_with_workloads
from nodeward_cli.forecast.fleet import PodEviction, When, forecast
from nodeward_cli.terminal.progress import progress


async def evicted_by_accepting(cluster: Cluster, pool: str) -> list[PodEviction] | None:
    """None if the caller may not read all that this takes."""
    await get_pool(cluster, pool)
    try:
        with progress() as advance:
            snapshot, workloads = await read_with_workloads(cluster, advance)
            played = forecast(
                snapshot,
                [snapshot.world],
                workloads,
                accepting=[pool],
                title="Deciding",
                advance=advance,
            )
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    return [each for each in played.evictions if each.when is When.IF_ACCEPTED]
