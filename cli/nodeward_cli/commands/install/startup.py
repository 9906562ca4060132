"""Finds out whether the operator's pods can start: are they admitted, and is the image there?"""

from contextlib import suppress
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import METADATA_LIST, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import NAMESPACE, NODES_PATH
from nodeward_cli.cluster.installation import DEPLOYMENTS_PATH, OPERATOR, replica_failure
from nodeward_cli.cluster.waiting import until_object

_PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_NO_QUOTA = "insufficient quota to match these scopes"
_NEW_QUOTA = "status unknown for quota"  # until the quota controller has counted it
_CONTROLLER_SECONDS = 5


@dataclass(frozen=True, slots=True)
class ImagePull:
    failure: str = ""


async def needs_quota(cluster: Cluster) -> bool:
    """True if the cluster admits critical pods only under a quota, as GKE does, and has none."""
    template = (await cluster.get(f"{DEPLOYMENTS_PATH}/{OPERATOR}"))["spec"]["template"]
    pod = {"metadata": {"generateName": f"{OPERATOR}-"}, "spec": template["spec"]}
    try:
        await cluster.call("POST", _PODS, pod, query={"dryRun": "All"})
    except ApiError as error:
        return _NO_QUOTA in str(error)
    return False


async def pod_refusal(cluster: Cluster, seconds: float) -> str:
    """Why the API server refuses the operator's pods, if it does for any cause but GKE's quota."""
    refusal = ""

    def tried(deployment: Json | None) -> bool:
        nonlocal refusal
        if deployment is None:
            return False
        status = deployment.get("status", {})
        if status.get("observedGeneration") != deployment["metadata"]["generation"]:
            return False
        failure = replica_failure(deployment)
        refusal = "" if _NO_QUOTA in failure or _NEW_QUOTA in failure else failure
        return bool(refusal or status.get("updatedReplicas"))

    if not tried(await cluster.get(f"{DEPLOYMENTS_PATH}/{OPERATOR}")) and seconds:
        with suppress(NodewardError):
            selector, limit = f"metadata.name={OPERATOR}", min(seconds, _CONTROLLER_SECONDS)
            await until_object(cluster, DEPLOYMENTS_PATH, selector, tried, "pods", seconds=limit)
    return refusal


async def first_pull(cluster: Cluster, image: str, seconds: float) -> ImagePull | None:
    """The result of a node's attempt to pull the image, or None where none has tried in time."""
    if not (await cluster.get(NODES_PATH, accept=METADATA_LIST, limit="1"))["items"]:
        return None
    selector = f"spec.serviceAccountName={OPERATOR}"

    async def best() -> ImagePull | None:
        pods = (await cluster.get(_PODS, fieldSelector=selector))["items"]
        pulls = filter(None, (_pull(pod, image) for pod in pods))
        # One node that has the image shows that it exists.
        return min(pulls, key=lambda pull: pull.failure, default=None)

    def tried(pod: Json | None) -> bool:
        return bool(pod and _pull(pod, image))

    if seconds:
        with suppress(NodewardError):
            await until_object(cluster, _PODS, selector, tried, "a pull", seconds=seconds)
    return await best()


def _pull(pod: Json, image: str) -> ImagePull | None:
    # By its name, since a mesh may have added containers.
    if ("operator", image) not in ((c["name"], c["image"]) for c in pod["spec"]["containers"]):
        return None
    for status in pod["status"].get("containerStatuses", ()):
        if status["name"] != "operator":
            continue
        waiting = status.get("state", {}).get("waiting")
        if waiting and waiting.get("reason") in _PULL_FAILURES:
            return ImagePull(waiting.get("message") or waiting["reason"])
        if not waiting or status["restartCount"]:
            return ImagePull()
    return None
