"""`nodeward plan`.

reading    reads the cluster
proposal   works out the pools as they would be stored
placement  finds what new marks mean for pods and DaemonSets
changes    compares the forecasts with and without the change
view       prints the plan
"""

import click

from nodeward_cli.completion import pool_names
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    object_name,
    on_cluster,
    output_flag,
)


@click.command()
@click.option(
    "-f",
    "--filename",
    "files",
    metavar="FILE",
    multiple=True,
    type=click.Path(allow_dash=True, readable=False),
    help="Pools to apply: a file of at most 8 MiB, a folder, or - for standard input.",
)
@click.option(
    "--delete",
    "deletions",
    metavar="POOL",
    multiple=True,
    shell_complete=pool_names,
    help="A pool to delete.",
)
@click.option("--prune", is_flag=True, help="Also delete the pools that the files do not have.")
@click.option("--all", "everything", is_flag=True, help="Give each node and pod its own row.")
@output_flag
@cluster_flags
def plan(
    files: tuple[str, ...],
    deletions: tuple[str, ...],
    prune: bool,
    everything: bool,
    output: str | None,
) -> int:
    """Show what applying or deleting pools would do.

    It writes nothing. The exit status is 1 if a node would not be Ready or would reopen while it
    fails, a pod or DaemonSet would be hurt, a dedicated taint would be withheld, or pools would
    conflict.
    """
    if not files and not deletions:
        raise click.UsageError("there is nothing to plan; pass -f FILE or --delete POOL")
    if prune and not files:
        raise click.UsageError("--prune compares the cluster with files; pass -f FOLDER")
    for name in deletions:
        object_name(None, None, name)

    from dataclasses import replace
    from pathlib import Path

    from nodeward_cli.commands.plan.changes import make_plan
    from nodeward_cli.commands.plan.proposal import with_absent_pools
    from nodeward_cli.commands.plan.reading import read_for_plan
    from nodeward_cli.commands.plan.view import print_plan
    from nodeward_cli.files import read_documents
    from nodeward_cli.files.pools import file_notes, pools_in
    from nodeward_cli.terminal.output import print_data
    from nodeward_cli.terminal.progress import progress

    source = ", ".join("standard input" if file == "-" else file for file in files)
    documents = read_documents(files)
    written = pools_in(documents, source) if files else []
    with progress() as advance:
        snapshot, workloads, proposal = on_cluster(
            lambda cluster: read_for_plan(cluster, written, deletions, advance)
        )
        if prune or any(Path(file).is_dir() for file in files):
            proposal = with_absent_pools(proposal, snapshot.world.pools, prune=prune)
        result = make_plan(snapshot, workloads, proposal, advance)
    result = replace(result, notes=(*file_notes(documents), *result.notes))
    if output:
        print_data(result, output)
    else:
        print_plan(result, everything=everything)
    return FINDING if result.has_finding else 0
