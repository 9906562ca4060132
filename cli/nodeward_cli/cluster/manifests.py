"""The objects that `install` applies, read from the files that ship with the package."""

import re
from pathlib import Path

import yaml

from nodeward_api.cluster import Json
from nodeward_api.names import NAMESPACE

_HERE = Path(__file__).parents[1]
# A wheel carries a copy of deploy/. An editable install sees only the repository's.
DEPLOY = _HERE / "deploy" if (_HERE / "deploy").is_dir() else _HERE.parent.parent / "deploy"

LOCAL_REPOSITORY = "localhost/nodeward"  # no image is published
WORKLOADS = ("Deployment", "DaemonSet")
# The chart's `criticalPodsQuota`. `install` adds it where the cluster asks for it.
CRITICAL_PODS_QUOTA: Json = {
    "apiVersion": "v1",
    "kind": "ResourceQuota",
    "metadata": {"name": "nodeward-critical-pods", "namespace": NAMESPACE},
    "spec": {
        "hard": {"pods": "1M"},
        "scopeSelector": {
            "matchExpressions": [
                {
                    "scopeName": "PriorityClass",
                    "operator": "In",
                    "values": ["system-node-critical", "system-cluster-critical"],
                }
            ]
        },
    },
}


def read_objects(path: Path) -> list[Json]:
    return list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))


def shipped_objects(image: str | None = None) -> list[Json]:
    """The plain manifests' objects, in the order in which they are applied."""
    paths = sorted((DEPLOY / "manifests").glob("*.yaml"))
    objects = [body for path in paths for body in read_objects(path)]
    for body in objects:
        if image and body["kind"] in WORKLOADS:
            pod = body["spec"]["template"]["spec"]
            for container in (*pod.get("initContainers", ()), *pod["containers"]):
                container["image"] = image
    return objects


def collection_path(body: Json) -> str:
    version, namespace = body["apiVersion"], body["metadata"].get("namespace")
    kind = body["kind"].lower()
    plural = re.sub("ys$", "ies", f"{kind}es" if kind.endswith("s") else f"{kind}s")
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def object_path(body: Json) -> str:
    return f"{collection_path(body)}/{body['metadata']['name']}"


def object_name(body: Json) -> str:
    """The object's name as kubectl prints it, such as `deployment/nodeward-operator`."""
    return f"{body['kind'].lower()}/{body['metadata']['name']}"
