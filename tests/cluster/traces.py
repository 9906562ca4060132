"""What is left of nodeward in a cluster."""

import json

from nodeward_api.names import BURN_IN_NAMESPACE, NAMESPACE, NAMESPACES_PATH
from tests.deploy.programs import succeeded
from tests.support.lab import wait


def wait_for_namespaces_to_go(lab):
    for name in (NAMESPACE, BURN_IN_NAMESPACE):
        wait(lambda name=name: not lab.api.find(f"{NAMESPACES_PATH}/{name}"))


def traces(lab):
    """Every object, of any kind, that mentions nodeward. Only Kubernetes' own Events may."""
    kinds = succeeded(lab.kubectl("api-resources", "--verbs=list", "-o", "name")).split()
    listed = lab.kubectl("get", ",".join(kinds), "--all-namespaces", "-o", "json")
    if listed.returncode:  # a kind went away between the two calls
        return [listed.stderr]
    return [
        f"{body['kind']}/{body['metadata']['name']}"
        for body in json.loads(listed.stdout)["items"]
        if "nodeward" in _telling_part(body)
    ]


def _telling_part(body):
    if body["kind"] == "Event":
        return body.get("reportingComponent") or body.get("reportingController") or ""
    return json.dumps(body)
