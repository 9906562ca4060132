"""Applies nodeward's objects to a cluster, and reads what is installed."""

from contextlib import suppress
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError, NotInstalledError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.connection import context_name
from nodeward_api.errors import NodewardError
from nodeward_api.names import API_VERSION, CRDS_PATH, NAMESPACE
from nodeward_api.retry import retrying
from nodeward_api.units import parse_version
from nodeward_cli.cluster.manifests import collection_path, object_path, shipped_objects
from nodeward_cli.cluster.waiting import until

OLDEST_KUBERNETES = (1, 32)  # tokens name their node, and CEL knows label formats
DEPLOYMENTS_PATH = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments"
OPERATOR = "nodeward-operator"


@dataclass(frozen=True, slots=True)
class Installed:
    image: str
    helm_release: str


def describe_target(cluster: Cluster) -> str:
    """The context and the server, for a person to check before anything changes."""
    name, server = context_name(cluster), cluster.configuration.host
    return f"the context {name} ({server})" if name else f"this pod's cluster ({server})"


async def install(cluster: Cluster, image: str | None) -> None:
    """Applies the shipped objects. It is safe to repeat."""
    await check_version(cluster)
    await apply_objects(cluster, shipped_objects(image))


async def check_version(cluster: Cluster) -> None:
    version = (await cluster.get("/version"))["gitVersion"]
    if (parse_version(version) or ()) < OLDEST_KUBERNETES:
        oldest = ".".join(map(str, OLDEST_KUBERNETES))
        raise NodewardError(f"this cluster runs {version}; nodeward needs {oldest} or later")


async def apply_objects(cluster: Cluster, objects: list[Json]) -> None:
    """Applies each in turn, and waits until the CRDs are served."""
    for body in objects:
        if body["kind"] == "ConfigMap":  # the admin's pause switch, and the agent's settings
            if await cluster.find(object_path(body)) is None:
                await cluster.create(collection_path(body), body)
        else:
            await retrying()(cluster.apply, object_path(body), body)
    await until(lambda: _served(cluster, objects), "the API server to serve nodeward's CRDs")


async def _served(cluster: Cluster, objects: list[Json]) -> bool:
    crds = (body for body in objects if body["kind"] == "CustomResourceDefinition")
    try:
        for crd in crds:
            path = f"/apis/{API_VERSION}/{crd['spec']['names']['plural']}"
            await retrying()(cluster.get, path, limit="1")
    except NotInstalledError:
        return False
    return True


async def has_karpenter(cluster: Cluster) -> bool:
    with suppress(ApiError):
        return await cluster.find(f"{CRDS_PATH}/nodepools.karpenter.sh") is not None
    return False


async def find_installed(cluster: Cluster) -> Installed | None:
    """The operator's image and Helm release, or None where nodeward is not installed."""
    if (found := await cluster.find(f"{DEPLOYMENTS_PATH}/{OPERATOR}")) is None:
        return None
    return Installed(
        found["spec"]["template"]["spec"]["containers"][0]["image"],
        found["metadata"].get("annotations", {}).get("meta.helm.sh/release-name", ""),
    )


def replica_failure(deployment: Json) -> str:
    """The API server's reason for refusing a Deployment's pods. Empty if it refuses none."""
    for condition in deployment.get("status", {}).get("conditions", ()):
        if (condition["type"], condition["status"]) == ("ReplicaFailure", "True"):
            return str(condition.get("message", "ReplicaFailure"))
    return ""
