"""Finds the pod that the user means: the one named, or a pod of the workload named."""

from contextlib import suppress
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import METADATA_LIST, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import NAMESPACES_PATH, PODS_PATH
from nodeward_cli.scheduling.offers import nearest
from nodeward_cli.scheduling.parse import selector_from_json
from nodeward_cli.scheduling.wording import expression_text
from nodeward_cli.terminal.output import count_of, some_of

NOT_CREATED = "NotCreated"  # the phase of a workload's pod that does not exist


class NoSuchPodError(NodewardError):
    """The pod that the user named does not exist."""


@dataclass(frozen=True, slots=True)
class PodSubject:
    body: Json
    notes: tuple[str, ...] = ()  # how this pod was chosen
    held_back: str = ""  # why its workload makes no pod


async def named_pod(cluster: Cluster, namespace: str, name: str) -> PodSubject:
    path = f"{NAMESPACES_PATH}/{namespace}/pods"
    if body := await cluster.find(f"{path}/{name}"):
        return PodSubject(body)
    fix = f'"kubectl get pods -n {namespace}" lists them'
    with suppress(ApiError):
        here = [each["name"] for each in await _metadata(cluster, path)]
        if prefixed := [each for each in here if each.startswith(f"{name}-")]:
            fix = f"did you mean {some_of(prefixed, 2)}?"
        elif near := nearest(name, here):
            fix = f"did you mean {near}?"
        if elsewhere := await _metadata(cluster, PODS_PATH, fieldSelector=f"metadata.name={name}"):
            fix = f"did you mean {elsewhere[0]['namespace']}/{name}?"
    raise NoSuchPodError(f"there is no pod {name} in the namespace {namespace}; {fix}")


async def _metadata(cluster: Cluster, path: str, **query: str) -> list[Json]:
    page = await cluster.get(path, accept=METADATA_LIST, resourceVersion="0", **query)
    return [item["metadata"] for item in page["items"] or ()]


async def pod_of_workload(cluster: Cluster, namespace: str, kind: str, name: str) -> PodSubject:
    """The workload's pod that most needs explaining, or its template if it has no pod."""
    group, plural = "batch" if kind == "Job" else "apps", f"{kind.lower()}s"
    workload = await cluster.find(f"/apis/{group}/v1/namespaces/{namespace}/{plural}/{name}")
    if workload is None:
        raise NodewardError(
            f"there is no {kind} {name} in the namespace {namespace}; "
            f'"kubectl get {plural} -n {namespace}" lists them'
        )
    selector = ",".join(
        map(expression_text, selector_from_json(workload["spec"]["selector"]) or ())
    )
    found = cluster.items(f"{NAMESPACES_PATH}/{namespace}/pods", labelSelector=selector)
    pods = [pod async for pod in found if "deletionTimestamp" not in pod["metadata"]]
    failures = [
        f"Its controller cannot create a pod: {each.get('message', '')}"
        for each in workload.get("status", {}).get("conditions", ())
        if (each["type"], each["status"]) == ("ReplicaFailure", "True")
    ]
    if not pods:
        template = workload["spec"]["template"]
        metadata = {**template.get("metadata", {}), "namespace": namespace, "name": name}
        body = {"metadata": metadata, "spec": template["spec"], "status": {"phase": NOT_CREATED}}
        notes = (f"{kind} {name} has no pod, so this is its template", *failures)
        return PodSubject(body, notes, _held_back(workload))
    waiting = sum("nodeName" not in pod["spec"] for pod in pods)
    note = f"{kind} {name} has {count_of(len(pods), 'pod')}, {waiting} of them without a node"
    return PodSubject(min(pods, key=_urgency), (note, *failures))


def _held_back(workload: Json) -> str:
    metadata, spec = workload["metadata"], workload["spec"]
    what = f"{workload['kind']} {metadata['namespace']}/{metadata['name']}"
    if not spec.get("suspend"):
        return f"{what} is scaled to 0 replicas." if spec.get("replicas") == 0 else ""
    if queue := metadata.get("labels", {}).get("kueue.x-k8s.io/queue-name"):
        return (
            f"{what} is suspended, in Kueue's queue {queue}; "
            f'"kubectl describe workloads -n {metadata["namespace"]}" says why.'
        )
    return f"{what} is suspended; set spec.suspend to false."


def _urgency(pod: Json) -> tuple[bool, int]:
    """Sorts pods without a node first, and failed pods last, as they have been replaced."""
    phases = ("Pending", "Unknown", "Running", "Succeeded", "Failed")
    return "nodeName" in pod["spec"], phases.index(pod["status"].get("phase", "Pending"))
