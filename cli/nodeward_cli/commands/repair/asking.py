"""Asks the operator for repairs, or cancels them, by an annotation on each Node."""

from contextlib import suppress

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster
from nodeward_api.names import POOLS_PATH, REPAIR_ANNOTATION
from nodeward_api.repair import CANCEL, RepairOrder
from nodeward_cli.cluster.node_annotations import annotate_nodes, slots_last
from nodeward_cli.cluster.selected import select_nodes
from nodeward_cli.cluster.waiting import GaveUpError, until
from nodeward_cli.commands.repair.order import RepairPlan
from nodeward_cli.selection import Selection
from nodeward_cli.terminal.output import count_of, print_outcome, some_of


async def ask_for(cluster: Cluster, plan: RepairPlan, reason: str) -> None:
    """In the plan's order, as the operator begins at once. Returns when `status` shows it."""
    orders = {
        name: {REPAIR_ANNOTATION: str(RepairOrder(plan.remedy, boot, plan.rollout, reason))}
        for name, boot in plan.boots.items()
    }
    await annotate_nodes(cluster, orders)

    async def shows() -> bool:
        return any(
            ["rollout" in pool.get("status", {}) async for pool in cluster.items(POOLS_PATH)]
        )

    with suppress(ApiError, GaveUpError):
        await until(shows, "the operator", seconds=5)


async def cancel_repairs(
    cluster: Cluster, selection: Selection, output: str | None, *, dry_run: bool
) -> None:
    """Holds, retirements and repairs of faults are left alone."""
    cancelled, begun = list[str](), list[str]()
    for node in slots_last(await select_nodes(cluster, selection)):
        repair = node.known_record.repair if node.known_record.in_rollout else None
        if node.repair_request or (repair and not repair.tried):
            cancelled.append(node.name)
        if repair and (repair.tried or repair.request):
            begun.append(node.name)
    if not dry_run:
        await annotate_nodes(cluster, {name: {REPAIR_ANNOTATION: CANCEL} for name in cancelled})
    cancelled.sort()
    text = "no repair was waiting"
    if cancelled:
        which = f"{count_of(len(cancelled), 'node')} ({some_of(cancelled, 20)})"
        text = f"the repair {'would be' if dry_run else 'is'} cancelled on {which}"
    if begun:
        text += f"; on {some_of(begun, 20)} it may have begun, and then ends as usual"
    print_outcome(text, {"cancelled": cancelled, "begun": begun}, output)
