"""`nodeward repair`.

request  checks that each node can be repaired, and asks for it
"""

import click

from nodeward_cli.completion import node_names
from nodeward_cli.terminal.options import (
    check_node_or_selector,
    cluster_flags,
    object_name,
    on_cluster,
    output_flag,
    selector_flag,
)
from nodeward_cli.terminal.questions import confirm, yes_flag

_JOBS_FIRST = "Jobs finish first and disruption budgets hold, as far as the pool's settings say."
_EFFECTS = {
    "RestartRuntime": "is closed and has its container runtime restarted. Its pods keep running.",
    "ResetGPU": f"is closed, is emptied of GPU pods, and has all its GPUs reset. {_JOBS_FIRST}",
    "Reboot": f"is closed, emptied and rebooted. {_JOBS_FIRST}",
}


@click.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1, shell_complete=node_names)
@selector_flag
@click.option(
    "--remedy",
    required=True,
    type=click.Choice(list(_EFFECTS), case_sensitive=False),
    metavar="|".join(_EFFECTS),
    help="What the agent does. Its repair.allow must have it.",
)
@yes_flag
@output_flag
@cluster_flags
def repair(
    nodes: tuple[str, ...], selector: str | None, remedy: str, yes: bool, output: str | None
) -> None:
    """Close, drain, repair, test and reopen nodes, within the budget.

    The operator does the work, as many nodes at a time as the pool's repair.maxConcurrent allows
    (1 by default), so with a selector this is a rolling repair. It stops at a node that comes back
    worse, or whose remedy fails. Jobs finish first. It asks on a terminal.
    """
    from nodeward_cli.commands.repair.request import repairable_nodes, request_repairs
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    check_node_or_selector(nodes[0] if nodes else None, selector)
    for name in nodes:
        object_name(None, None, name)
    found = on_cluster(lambda cluster: repairable_nodes(cluster, nodes, selector, remedy))
    names = [node.name for node in found]
    which = f"{count_of(len(names), 'node')} ({some_of(names, 20)})"
    confirm(f"Of {which}, each {_EFFECTS[remedy]} Go on?", yes=yes)
    on_cluster(lambda cluster: request_repairs(cluster, found, remedy))
    text = (
        f'{remedy} is asked for on {which}; "nodeward status --watch" follows it, and '
        '"nodeward release" cancels what has not begun'
    )
    print_outcome(text, {"nodes": names, "remedy": remedy}, output)
