"""Finds the objects that a pod refers to, and that do not exist."""

from collections.abc import Iterator
from urllib.parse import quote

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import METADATA, Cluster, Json

CLAIM = "PersistentVolumeClaim"
_KINDS = {"persistentVolumeClaim": CLAIM, "configMap": "ConfigMap", "secret": "Secret"}
_DRA = ("ResourceClaim", "ResourceClaimTemplate")


async def missing_objects(cluster: Cluster, pod: Json) -> tuple[tuple[str, str], ...]:
    """Each as its kind and name. What the caller may not read counts as present."""
    missing = []
    for kind, name in dict.fromkeys(_references(pod["spec"])):
        group = "/apis/resource.k8s.io/v1" if kind in _DRA else "/api/v1"
        path = f"{group}/namespaces/{pod['metadata']['namespace']}/{kind.lower()}s"
        try:
            await cluster.get(f"{path}/{quote(name, safe='')}", accept=METADATA)
        except ApiError as error:
            if error.status == 404 and error.names_an_object:
                missing.append((kind, name))
    return tuple(missing)


def _references(spec: Json) -> Iterator[tuple[str, str]]:
    for claim in spec.get("resourceClaims", ()):
        for kind, field in zip(
            _DRA, ("resourceClaimName", "resourceClaimTemplateName"), strict=True
        ):
            if name := claim.get(field):
                yield kind, name
    sources = list(spec.get("volumes", ()))
    for volume in spec.get("volumes", ()):
        sources += volume.get("projected", {}).get("sources", ())
    for container in (*spec.get("initContainers", ()), *spec["containers"]):
        sources += container.get("envFrom", ())
        sources += (each.get("valueFrom", {}) for each in container.get("env", ()))
    for source in sources:
        for field, target in source.items():
            kind = _KINDS.get(field.removesuffix("Ref").removesuffix("Key"), "")
            if kind and not target.get("optional"):
                name = target.get("name") or target.get("secretName") or target.get("claimName")
                if name and name != "kube-root-ca.crt":  # every namespace is about to get it
                    yield kind, name
