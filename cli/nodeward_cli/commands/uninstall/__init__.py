"""`nodeward uninstall`."""

import signal
from typing import TYPE_CHECKING

import click

from nodeward_api.text import printable
from nodeward_cli.terminal.options import FINDING, cluster_flags, on_cluster, output_flag
from nodeward_cli.terminal.questions import confirm, yes_flag

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster
    from nodeward_cli.commands.uninstall.preview import RemovalPreview
    from nodeward_cli.commands.uninstall.removal import Removal

_HISTORY_GOES = (
    'The burn-in templates and the incidents go too; "nodeward incidents -o json" saves them.'
)


@click.command()
@click.option("--keep-labels", is_flag=True, help="Leave labels and dedicated taints, unowned.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@yes_flag
@click.option("--helm-hook", is_flag=True, hidden=True, help="Leave the rest to Helm.")
@output_flag
@cluster_flags
def uninstall(
    keep_labels: bool, dry_run: bool, yes: bool, helm_hook: bool, output: str | None
) -> int:
    """Remove nodeward with its pools, and put each node back as it was."""
    from nodeward_cli.cluster.installation import describe_target
    from nodeward_cli.commands.uninstall import removal
    from nodeward_cli.commands.uninstall.preview import preview_removal

    async def run(cluster: "Cluster") -> "tuple[RemovalPreview, Removal]":
        preview = await preview_removal(cluster, keep_labels=keep_labels)
        # Now, because the pools are gone for the next attempt if a later step fails.
        _show(preview, describe_target(cluster), to_stderr=bool(output))
        if dry_run:
            return preview, preview.removal
        _ask(yes)
        result = await removal.stop_and_restore(cluster, keep_labels=keep_labels)
        if not helm_hook:
            await removal.delete_remains(cluster)
        return preview, result

    preview, result = on_cluster(run)
    _report(preview, result, dry_run, output)
    return FINDING if result.left else 0


def _show(preview: "RemovalPreview", target: str, *, to_stderr: bool) -> None:
    from nodeward_cli.terminal.output import count_of, some_of

    pools = count_of(len(preview.pools), "pool")
    if preview.pools:
        pools += f" ({some_of(preview.pools)})"
    nodes = count_of(len(preview.removal.restored), "node")
    click.echo(printable(f"Removing nodeward from {target}"), err=to_stderr)
    click.echo(printable(f"This deletes {pools}, and puts back {nodes}."), err=to_stderr)
    click.echo(_HISTORY_GOES, err=to_stderr)
    for warning in preview.warnings():
        click.echo(printable(f"warning: {warning}"), err=True)


def _ask(yes: bool) -> None:
    # asyncio's handler would put off a Ctrl-C until the question is answered.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        confirm("Go on?", yes=yes)
    finally:
        signal.signal(signal.SIGINT, handler)


def _report(
    preview: "RemovalPreview", result: "Removal", dry_run: bool, output: str | None
) -> None:
    from nodeward_cli.terminal.output import print_outcome

    data: dict[str, object] = {
        "restored": sorted(result.restored),
        "left": result.left,
        "startupTaints": preview.startup_taints,
    }
    if preview.pods_at_risk:
        data["podsAtRisk"] = preview.pods_at_risk
    text = f"nodeward is removed. Nodes put back: {len(result.restored)}"
    if dry_run:
        data["dryRun"], text = True, "Dry run: nothing was changed."
    print_outcome(text, data, output)
    if not output:
        for node, why in sorted(result.left.items()):
            click.echo(printable(f"node {node} is not put back: {why}"), err=True)
