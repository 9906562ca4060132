"""An AdmissionReview's answer. It always lets the pod in."""

import json
from base64 import b64encode
from collections.abc import Mapping

from nodeward_api.cluster import Json
from nodeward_api.names import INJECTED_ANNOTATION, POOL_LABEL
from nodeward_api.pool import Pool, UnreadablePool
from nodeward_operator.cache.parse import tolerations_from_json
from nodeward_operator.policy.injection import Applicant, Injection, inject


def answer(review: Json, pool: Pool | UnreadablePool | None) -> Json:
    request = review["request"]
    response = {"uid": request["uid"], "allowed": True}
    if isinstance(pool, Pool) and (injection := inject(pool, _applicant(request["object"]))):
        patch = json.dumps(_patch(request["object"], pool.name, injection))
        response |= {"patchType": "JSONPatch", "patch": b64encode(patch.encode()).decode()}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


def _applicant(pod: Json) -> Applicant:
    metadata, spec = pod["metadata"], pod["spec"]
    annotations = metadata.get("annotations", {})
    owners = (owner["kind"] for owner in metadata.get("ownerReferences", ()))
    return Applicant(
        named_pool=metadata.get("labels", {}).get(POOL_LABEL) or annotations.get(POOL_LABEL, ""),
        resources={
            name
            for container in (*spec.get("containers", ()), *spec.get("initContainers", ()))
            for kind in ("requests", "limits")
            for name, amount in container.get("resources", {}).get(kind, {}).items()
            if amount != "0"
        },
        selector=spec.get("nodeSelector", {}),
        tolerations=tolerations_from_json(spec),
        pinned=bool(spec.get("nodeName")) or "DaemonSet" in owners,
        injected=INJECTED_ANNOTATION in annotations,
    )


def _patch(pod: Json, pool: str, injection: Injection) -> list[Mapping[str, object]]:
    spec = pod["spec"]
    tolerations = [
        {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
        for taint in injection.tolerate
    ]
    annotations = pod["metadata"].get("annotations", {}) | {INJECTED_ANNOTATION: pool}
    values = {
        "/metadata/annotations": annotations,
        "/spec/nodeSelector": {**spec.get("nodeSelector", {}), **injection.selector},
        "/spec/tolerations": [*spec.get("tolerations", ()), *tolerations],
    }
    return [{"op": "add", "path": path, "value": value} for path, value in values.items()]
