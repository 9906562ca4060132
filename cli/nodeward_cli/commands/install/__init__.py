"""`nodeward install`."""

import re

import click

from nodeward_api.text import printable
from nodeward_cli.terminal.options import FINDING, cluster_flags, on_cluster, output_flag

_IMAGE = re.compile(
    r"(([A-Za-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?/)?[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*"
    r"(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?",
    re.ASCII,
)


def _image(_context: object, _parameter: object, text: str | None) -> str | None:
    if text is not None and not _IMAGE.fullmatch(text):
        raise click.BadParameter(
            f"{text!r} is not an image's name; write it like registry.example.com/nodeward:0.3.0"
        )
    return text


@click.command()
@click.option(
    "--image",
    metavar="IMAGE",
    callback=_image,
    help="The image that you built and pushed. Default: the one that is installed.",
)
@click.option(
    "--wait",
    type=click.IntRange(min=0),
    default=60,
    metavar="S",
    show_default=True,
    help="Seconds to wait for a node to pull that image.",
)
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@output_flag
@cluster_flags
def install(image: str | None, wait: int, dry_run: bool, output: str | None) -> int:
    """Apply the CRDs, RBAC, admission policies, operator and agent."""
    from nodeward_cli.commands.install.run import run_install
    from nodeward_cli.terminal.output import print_data

    def say(line: str) -> None:
        click.echo(printable(line), err=bool(output))

    result = on_cluster(lambda cluster: run_install(cluster, image, wait, dry_run, say))
    if output:
        data = {"applied": result.applied, "warnings": result.warnings}
        print_data({**data, "dryRun": True} if dry_run else data, output)
    else:
        for warning in result.warnings:
            click.echo(printable(f"warning: {warning}"), err=True)
    return FINDING if result.failed else 0
