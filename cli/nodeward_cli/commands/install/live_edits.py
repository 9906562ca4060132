"""Finds what an admin changed on the installed objects, which applying them again would undo."""

import re

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import APPLY_PATCH, Cluster, Json
from nodeward_cli.cluster.manifests import object_name, object_path

_RESOURCES = re.compile(r'\.containers\[name="([^"]+)"\]\.resources\.')


async def keep_live_edits(cluster: Cluster, objects: list[Json]) -> list[str]:
    """Copies edited resources and replicas into `objects`. Returns a warning for other edits."""
    warnings = []
    for body in objects:
        reset = []
        for field in await _edited_fields(cluster, body):
            if found := _RESOURCES.search(field):
                live = _container(await cluster.get(object_path(body)), found[1])
                _container(body, found[1])["resources"] = live["resources"]
            elif field == ".spec.replicas":
                body["spec"]["replicas"] = (await cluster.get(object_path(body)))["spec"][
                    "replicas"
                ]
            elif not field.endswith(".image"):
                reset.append(field)
        if reset:
            warnings.append(
                f"this undoes an edit of {object_name(body)}, in {', '.join(reset)}; "
                "to keep such settings, install with Helm or kustomize"
            )
    return warnings


async def _edited_fields(cluster: Cluster, body: Json) -> list[str]:
    """The fields that someone else has set to another value, as server-side apply names them."""
    if body["kind"] == "ConfigMap":  # never overwritten
        return []
    query = {"fieldManager": "nodeward", "dryRun": "All"}
    try:
        await cluster.call("PATCH", object_path(body), body, content_type=APPLY_PATCH, query=query)
    except ApiError as error:
        if error.status == 409:
            return error.conflicting_fields
        if error.status != 404:  # its namespace is not there yet
            raise
    return []


def _container(workload: Json, name: str) -> Json:
    containers: list[Json] = workload["spec"]["template"]["spec"]["containers"]
    return next(each for each in containers if each["name"] == name)
