"""Whether the cluster's nodes can pull the image that `install` was given."""

import asyncio
import time
from dataclasses import dataclass

from nodeward_api.cluster import METADATA_LIST, Cluster, Json
from nodeward_api.names import NAMESPACE, NODES_PATH

_PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
_OPERATORS = "app.kubernetes.io/name=nodeward,app.kubernetes.io/component=operator"
_REFUSALS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


@dataclass(frozen=True, slots=True)
class Pull:
    failure: str = ""


async def first_pull(cluster: Cluster, image: str, seconds: float) -> Pull | None:
    """None where no node has tried in time."""

    async def tried() -> Pull | None:
        pods = (await cluster.get(_PODS, labelSelector=_OPERATORS))["items"]
        pulls = filter(None, (_pull(pod, image) for pod in pods))
        # One node that has the image shows that it exists.
        return min(pulls, key=lambda pull: pull.failure, default=None)

    if not (await cluster.get(NODES_PATH, accept=METADATA_LIST, limit="1"))["items"]:
        return None
    deadline = time.monotonic() + seconds
    while not (pull := await tried()) and time.monotonic() < deadline:
        await asyncio.sleep(0.5)
    return pull


def _pull(pod: Json, image: str) -> Pull | None:
    # By its name, since a mesh may have added containers.
    if ("operator", image) not in ((c["name"], c["image"]) for c in pod["spec"]["containers"]):
        return None
    for status in pod["status"].get("containerStatuses", ()):
        if status["name"] != "operator":
            continue
        waiting = status.get("state", {}).get("waiting")
        if waiting and waiting.get("reason") in _REFUSALS:
            return Pull(waiting.get("message") or waiting["reason"])
        if not waiting or status["restartCount"]:
            return Pull()
    return None
