"""`nodeward repair`.

order    which nodes can be repaired, in which order, and what each would wait for
reading  reads what that needs
asking   asks for the repairs, or cancels them
"""

from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_names
from nodeward_cli.selection import Selection, selection_flags
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    on_cluster,
    output_flag,
    reason_flag,
)
from nodeward_cli.terminal.questions import confirm, yes_flag

if TYPE_CHECKING:
    from nodeward_cli.commands.repair.order import RepairPlan

_JOBS_FIRST = "Jobs finish first and disruption budgets hold, as far as the pool's settings say."
_EFFECTS = {
    "RestartRuntime": "is closed and has its container runtime restarted. Its pods keep running.",
    "ResetGPU": f"is closed, is emptied of GPU pods, and has all its GPUs reset. {_JOBS_FIRST}",
    "Reboot": f"is closed, emptied and rebooted. {_JOBS_FIRST}",
}


@click.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1, shell_complete=node_names)
@selection_flags
@click.option(
    "--remedy",
    type=click.Choice(list(_EFFECTS), case_sensitive=False),
    metavar="|".join(_EFFECTS),
    help="What the agent does. Its repair.allow must have it.",
)
@reason_flag
@click.option("--dry-run", is_flag=True, help="Only show the order, and what blocks each node.")
@click.option("--cancel", is_flag=True, help="Cancel the repairs that have not been carried out.")
@yes_flag
@output_flag
@cluster_flags
def repair(
    nodes: tuple[str, ...],
    selector: str | None,
    pool: str | None,
    remedy: str | None,
    reason: str,
    dry_run: bool,
    cancel: bool,
    yes: bool,
    output: str | None,
) -> int:
    """Reboot or reset nodes in turn, without losing a job.

    Idle nodes go first. The operator closes, drains, repairs, tests and reopens as many at a time
    as the pool's repair.maxConcurrent allows (1 by default). A node that comes back worse keeps
    its slot. It asks on a terminal. The exit status is 1 if a node is skipped or blocked.
    """
    from nodeward_cli.commands.repair.asking import cancel_repairs
    from nodeward_cli.commands.repair.reading import read_plan

    selection = Selection(nodes, selector, pool)
    if cancel == bool(remedy):
        raise click.UsageError("pass either --remedy, as in --remedy Reboot, or --cancel")
    if remedy is None:
        on_cluster(lambda cluster: cancel_repairs(cluster, selection, output, dry_run=dry_run))
        return 0
    plan = on_cluster(lambda cluster: read_plan(cluster, selection, remedy))
    if dry_run:
        _show(plan, output)
    else:
        _begin(plan, reason, output, yes=yes)
    return FINDING if plan.skipped or plan.blocked else 0


def _show(plan: "RepairPlan", output: str | None) -> None:
    from nodeward_cli.terminal.output import print_data, print_line, print_table

    if output:
        print_data(plan.data() | {"dryRun": True, "order": plan.turns}, output)
        return
    rows = ((n, t.node, t.jobs, t.moves, t.wait or "-") for n, t in enumerate(plan.turns, 1))
    print_table(("ORDER", "NODE", "JOBS", "PODS MOVED", "WHEN ITS TURN COMES"), rows)
    for line in (
        "",
        *plan.notes(),
        "Nothing was changed. The order changes as jobs begin and end.",
    ):
        print_line(line)


def _begin(plan: "RepairPlan", reason: str, output: str | None, *, yes: bool) -> None:
    from nodeward_cli.commands.repair.asking import ask_for
    from nodeward_cli.terminal.output import count_of, print_line, print_outcome, some_of

    names = [turn.node for turn in plan.turns]
    which = f"{count_of(len(names), 'node')} ({some_of(names, 20)})"
    confirm(f"Of {which}, each {_EFFECTS[plan.remedy]} Go on?", yes=yes)
    on_cluster(lambda cluster: ask_for(cluster, plan, reason))
    text = (
        f'{plan.remedy} is asked for on {which}; "nodeward status" shows the progress, and '
        '"nodeward repair --cancel" stops it'
    )
    print_outcome(text, plan.data(), output)
    for line in () if output else plan.notes():
        print_line(line)
