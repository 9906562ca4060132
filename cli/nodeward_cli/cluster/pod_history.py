"""What has happened to a pod so far, by its own status."""

from dataclasses import dataclass

from nodeward_api.cluster import Json
from nodeward_api.names import INJECTED_ANNOTATION, POOL_LABEL


@dataclass(frozen=True, slots=True)
class PodHistory:
    phase: str
    bypassed: bool = False  # it was created with nodeName, so no scheduler ever saw it
    scheduler_message: str = ""
    kubelet_reason: str = ""
    kubelet_message: str = ""  # it begins with that reason
    ignored_pool: str = ""  # a pool that it names, and got nothing from


def history_from_json(body: Json) -> PodHistory:
    metadata, status = body["metadata"], body.get("status", {})
    annotations = metadata.get("annotations", {})
    # A scheduler's binding has no field manager, so whoever owns nodeName wrote it at creation.
    owned = (
        each.get("fieldsV1", {}).get("f:spec", {}) for each in metadata.get("managedFields", ())
    )
    refusals = (
        each.get("message", "")
        for each in status.get("conditions", ())
        if (each["type"], each["status"]) == ("PodScheduled", "False")
    )
    named = metadata.get("labels", {}).get(POOL_LABEL) or annotations.get(POOL_LABEL, "")
    reason, message = _kubelets_word(status)
    return PodHistory(
        phase=status.get("phase", "Pending"),
        bypassed=any("f:nodeName" in fields for fields in owned),
        scheduler_message=next(refusals, ""),
        kubelet_reason=reason,
        kubelet_message=": ".join(filter(None, (reason, message))),
        ignored_pool="" if INJECTED_ANNOTATION in annotations else named,
    )


def _kubelets_word(status: Json) -> tuple[str, str]:
    """The first reason that the kubelet gives for the pod, or for a waiting container."""
    containers = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    for each in (status, *(c.get("state", {}).get("waiting", {}) for c in containers)):
        if each.get("reason") not in (None, "PodInitializing"):
            return each["reason"], each.get("message", "")
    return "", ""
