"""What `status` says happens next to each failing node. It is the forecast that `explain` gives."""

from collections.abc import Iterator

from nodeward_api.cluster import Cluster, Json
from nodeward_api.status import Reason, State
from nodeward_cli.cluster.decisions import FleetDecisions
from nodeward_cli.cluster.forbidden import noting_forbidden
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.forecast.node import is_failing, outlook_of
from nodeward_operator.cache.pods import PodReader


def failing_problems(overview: Json) -> Iterator[tuple[str, Json]]:
    """Yields each problem that can end in an eviction or a repair, with its pool's name."""
    for pool in overview["pools"]:
        for problem in pool.get("problems", ()):
            closed = problem.get("state") in (State.SUSPECT, State.DRIFTED)
            if closed or problem.get("reason") == Reason.REPAIRING:
                yield pool["name"], problem


async def add_outlooks(
    cluster: Cluster, overview: Json, snapshot: Snapshot, fleet: FleetDecisions
) -> None:
    """Adds `cause` and `next` to these problems, unless a right that it takes is missing."""
    reader = PodReader(cluster)
    for pool, problem in failing_problems(overview):
        name = problem["node"]
        if snapshot.unread or name not in fleet.decisions or not is_failing(fleet.decisions[name]):
            continue
        status = fleet.decisions[name].pools.get(pool)
        if status is None or status.reason != problem["reason"] or status.retired:
            continue  # the operator knows more, such as that its patch is denied
        with noting_forbidden("pods", reader.unread):
            pods = await reader.pods_on(name)
        if reader.unread:
            return
        if sentences := outlook_of(snapshot, name, fleet.ledger, pods).sentences:
            problem |= {"cause": status.message, "next": list(sentences)}
