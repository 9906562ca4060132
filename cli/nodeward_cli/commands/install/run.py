"""The steps of `nodeward install`."""

from collections.abc import Callable
from dataclasses import dataclass

from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError
from nodeward_cli.cluster import installation
from nodeward_cli.cluster.manifests import (
    CRITICAL_PODS_QUOTA,
    LOCAL_REPOSITORY,
    object_name,
    shipped_objects,
)
from nodeward_cli.commands.install.live_edits import keep_live_edits
from nodeward_cli.commands.install.startup import first_pull, needs_quota, pod_refusal

_KARPENTER = (
    'Karpenter is installed, so "kubectl get nodepools" shows its pools; '
    'use "kubectl get nwp" for nodeward\'s'
)


@dataclass(frozen=True, slots=True)
class InstallResult:
    applied: list[str]
    warnings: list[str]
    failed: bool = False  # the pods cannot start


async def run_install(
    cluster: Cluster, image: str | None, wait: int, dry_run: bool, say: Callable[[str], None]
) -> InstallResult:
    """Installs or upgrades. `say` gets each line for a person, as soon as it is true."""
    before = await installation.find_installed(cluster)
    say(f"Installing nodeward in {installation.describe_target(cluster)}")
    if before and before.helm_release:
        raise NodewardError(
            f"the Helm release {before.helm_release} manages nodeward here, and install "
            'would undo its values; use "helm upgrade"'
        )
    await installation.check_version(cluster)
    kept = before.image if before else None
    objects = shipped_objects(image or kept)
    warnings = await keep_live_edits(cluster, objects) if before else []
    if not image:
        warnings.append(_no_image_named(kept))
    if await installation.has_karpenter(cluster):
        warnings.append(_KARPENTER)
    if not dry_run:
        await installation.apply_objects(cluster, objects)
        if await needs_quota(cluster):
            objects.append(CRITICAL_PODS_QUOTA)
            await installation.apply_objects(cluster, [CRITICAL_PODS_QUOTA])
    applied = list(map(object_name, objects))
    for name in applied:
        say(f"{name} applied (dry run)" if dry_run else f"{name} applied")
    warning, failed = ("", False) if dry_run else await _startup_problem(cluster, image, wait)
    return InstallResult(applied, [warning, *warnings] if warning else warnings, failed)


def _no_image_named(kept: str | None) -> str:
    if kept and not kept.startswith(f"{LOCAL_REPOSITORY}:"):
        return f"the pods keep the image {kept}; to upgrade them, pass --image"
    return (
        "no image is published, so the pods start only on nodes that have a local one; "
        "build deploy/Containerfile, push it, and run install again with --image"
    )


async def _startup_problem(cluster: Cluster, image: str | None, wait: int) -> tuple[str, bool]:
    """A warning or "", and whether it is certain that the pods cannot start."""
    if refusal := await pod_refusal(cluster, wait):
        fix = "allow them, or use the Helm chart with your platform's preset"
        return f"the cluster refuses the operator's pods ({refusal}); {fix}", True
    if not image:
        return "", False
    pull = await first_pull(cluster, image, wait)
    if pull is None:
        return f'no node has pulled {image} yet; run "nodeward doctor" later', False
    if pull.failure:
        fix = "push it, or run install again with the right --image"
        return f"the nodes cannot pull {image} ({pull.failure}); {fix}", True
    return "", False
