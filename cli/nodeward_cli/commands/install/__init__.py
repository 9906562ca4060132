"""`nodeward install`."""

import re
from typing import TYPE_CHECKING

import click

from nodeward_api.errors import NodewardError
from nodeward_cli.terminal.options import FINDING, cluster_flags, on_cluster, output_flag
from nodeward_cli.terminal.text import printable

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster

_IMAGE = re.compile(
    r"(([A-Za-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?/)?[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*"
    r"(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?",
    re.ASCII,
)
_KARPENTER = (
    'Karpenter is installed, so "kubectl get nodepools" shows its pools; '
    'use "kubectl get nwp" for nodeward\'s'
)


def _image(_context: object, _parameter: object, text: str | None) -> str | None:
    if text is not None and not _IMAGE.fullmatch(text):
        raise click.BadParameter(
            f"{text!r} is not an image's name; write it like registry.example.com/nodeward:0.1.0"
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
@output_flag
@cluster_flags
def install(image: str | None, wait: int, output: str | None) -> int:
    """Apply the CRDs, RBAC, admission policies, operator and agent."""
    from nodeward_cli.cluster import installation
    from nodeward_cli.terminal.output import print_data

    async def run(cluster: "Cluster") -> tuple[list[str], list[str], bool]:
        before = await installation.find_installed(cluster)
        if before and before.helm_release:
            raise NodewardError(
                f"the Helm release {before.helm_release} manages nodeward here, and install "
                'would undo its values; use "helm upgrade"'
            )
        kept = before.image if before else None
        applied = await installation.install(cluster, image or kept)
        if not output:
            click.echo("\n".join(f"{each} applied" for each in applied))
        warnings, failed = await _pulled(cluster, image, wait) if image else (_unnamed(kept), False)
        if await installation.has_karpenter(cluster):
            warnings.append(_KARPENTER)
        return applied, warnings, failed

    applied, warnings, failed = on_cluster(run)
    if output:
        print_data({"applied": applied, "warnings": warnings}, output)
    else:
        for warning in warnings:
            _warn(warning)
    return FINDING if failed else 0


def _unnamed(kept: str | None) -> list[str]:
    from nodeward_cli.cluster.manifests import LOCAL_REPOSITORY

    if kept and not kept.startswith(f"{LOCAL_REPOSITORY}:"):
        return [f"the pods keep the image {kept}; to upgrade them, pass --image"]
    return [
        "no image is published, so the pods start only on nodes that have a local one; "
        "build deploy/Containerfile, push it, and run install again with --image"
    ]


async def _pulled(cluster: "Cluster", image: str, wait: int) -> tuple[list[str], bool]:
    from nodeward_cli.commands.install.image_pull import first_pull

    pull = await first_pull(cluster, image, wait)
    if pull is None:
        return [f'no node has pulled {image} yet; run "nodeward doctor" later'], False
    if pull.failure:
        fix = "push it, or run install again with the right --image"
        return [f"the nodes cannot pull {image} ({pull.failure}); {fix}"], True
    return [], False


def _warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)
