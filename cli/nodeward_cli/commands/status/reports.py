"""What `status` adds from the NodeReports."""

from collections.abc import Iterator, Mapping

from nodeward_api.checks import Status
from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import POOLS_PATH, REPORTS_PATH
from nodeward_api.pool import Pool, pool_from_json
from nodeward_api.report import Report
from nodeward_api.status import MAX_PROBLEMS, Reason, State
from nodeward_cli.cluster.fact_values import unmatched_facts
from nodeward_operator.cache.parse import filed_report_from_json
from nodeward_operator.policy import STALE_AFTER


async def add_from_reports(cluster: Cluster, overview: Json, *, all_pools: bool) -> None:
    """Adds the values that an empty pool's `match` misses, and failures that no pool acts on."""
    any_empty = any(pool.get("summary") == "NoMembers" for pool in overview["pools"])
    bodies = await cluster.items_with(REPORTS_PATH, "" if any_empty else f'"{Status.FAIL}"')
    filed = {body["metadata"]["name"]: filed_report_from_json(body) for body in bodies}
    oldest = cluster.clock.now() - STALE_AFTER
    reports = {n: f.report for n, f in sorted(filed.items()) if f and f.written > oldest}
    stored = [pool_from_json(body) async for body in cluster.items(POOLS_PATH)]
    pools = {each.name: each for each in stored if isinstance(each, Pool)}
    facts = [report.facts for report in reports.values()]
    for pool in overview["pools"]:
        if pool.get("summary") == "NoMembers" and pool["name"] in pools:
            pool["unmatched"] = list(unmatched_facts(pools[pool["name"]].spec, facts))
    if all_pools and (failures := list(_unwatched(reports, pools, overview["pools"]))):
        overview["unwatched"] = failures[:MAX_PROBLEMS]


def _unwatched(
    reports: Mapping[str, Report], pools: Mapping[str, Pool], statuses: list[Json]
) -> Iterator[Json]:
    """Yields the failing checks of each node that no pool lists as a problem."""
    problems = [status.get("problems", ()) for status in statuses]
    listed = {
        each["node"]
        for found in problems
        for each in found
        if each["state"] != State.READY or each["reason"] == Reason.WAIVED
    }
    # A full list of problems may leave nodes out. Then only a check that no pool has is sure.
    cut = any(len(found) >= MAX_PROBLEMS for found in problems)
    unsure = {name for pool in pools.values() for name in pool.spec.check_names} if cut else set()
    for node, report in reports.items():
        failing = [c for c in report.checks if c.status is Status.FAIL and c.name not in unsure]
        for check in () if node in listed else failing:
            yield {
                "node": node,
                "check": check.name,
                "reason": check.reason,
                "message": check.message,
            }
