"""Putting nodeward into a cluster."""

from contextlib import suppress
from dataclasses import dataclass

from nodeward_api.cluster import ApiError, Cluster, NotInstalledError
from nodeward_api.errors import NodewardError
from nodeward_api.names import CRDS_PATH, POOLS_PATH, REPORTS_PATH
from nodeward_api.retry import retrying
from nodeward_api.units import parse_version
from nodeward_cli.cluster.manifests import collection_path, object_path, shipped_objects
from nodeward_cli.cluster.waiting import until

OLDEST_KUBERNETES = (1, 32)  # tokens name their node, and CEL knows label formats


@dataclass(frozen=True, slots=True)
class Installed:
    image: str
    helm_release: str


async def install(cluster: Cluster, image: str | None) -> list[str]:
    """Safe to repeat. Returns what was applied."""
    version = (await cluster.get("/version"))["gitVersion"]
    if (parse_version(version) or ()) < OLDEST_KUBERNETES:
        oldest = ".".join(map(str, OLDEST_KUBERNETES))
        raise NodewardError(f"this cluster runs {version}; nodeward needs {oldest} or later")
    applied = []
    for body in shipped_objects(image):
        if body["kind"] == "ConfigMap":  # the admin's pause switch, and the agent's settings
            if await cluster.find(object_path(body)) is None:
                await cluster.create(collection_path(body), body)
        else:
            await retrying()(cluster.apply, object_path(body), body)
        applied.append(f"{body['kind'].lower()}/{body['metadata']['name']}")
    await until(lambda: _served(cluster), "the API server to serve nodeward's CRDs")
    return applied


async def _served(cluster: Cluster) -> bool:
    try:
        for path in (POOLS_PATH, REPORTS_PATH):
            await retrying()(cluster.get, path, limit="1")
    except NotInstalledError:
        return False
    return True


async def has_karpenter(cluster: Cluster) -> bool:
    with suppress(ApiError):
        return await cluster.find(f"{CRDS_PATH}/nodepools.karpenter.sh") is not None
    return False


async def find_installed(cluster: Cluster) -> Installed | None:
    """So that running `install` again does not break a working set-up."""
    shipped = next(body for body in shipped_objects() if body["kind"] == "Deployment")
    if (found := await cluster.find(object_path(shipped))) is None:
        return None
    return Installed(
        found["spec"]["template"]["spec"]["containers"][0]["image"],
        found["metadata"].get("annotations", {}).get("meta.helm.sh/release-name", ""),
    )
