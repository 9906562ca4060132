"""Ways to run a command against a lab: in this process, and with few rights."""

import json
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from nodeward_api.incident import (
    INCIDENTS_PATH,
    EvictedPod,
    EvictionRoute,
    GpuUse,
    Incident,
    TimelineEntry,
    incident_to_json,
)
from tests.support.in_process import call
from tests.support.lab import wait
from tests.unit.incidents.test_stored_form import full_incident

_RBAC = "/apis/rbac.authorization.k8s.io/v1"
_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
EVERYTHING_READ = ("nodes", "pods", "daemonsets", "configmaps", "nodepools", "nodereports")


def ask(lab, *arguments, kubeconfig=None, text=""):
    return call(*arguments, kubeconfig=kubeconfig or lab.kubeconfig, stdin=text.encode())


def as_file(pools):
    return "\n---\n".join(map(json.dumps, pools))


def plan_of(lab, *pools, delete=()):
    flags = [*(["-f", "-"] if pools else []), *(f"--delete={name}" for name in delete)]
    return ask(lab, "plan", *flags, "-o", "json", text=as_file(pools)).data


def kubectl_apply(lab, *pools):
    result = lab.kubectl("apply", "--validate=false", "-f", "-", input=as_file(pools))
    assert result.returncode == 0, result.stderr


def reader(lab, name, *resources):
    """The kubeconfig of an account that may only read these."""
    accounts, metadata = "/api/v1/namespaces/nodeward-system/serviceaccounts", {"name": name}
    rule = {"apiGroups": ["*"], "resources": list(resources), "verbs": ["get", "list", "watch"]}
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "nodeward-system"}],
    }
    for path, body in (
        (accounts, {}),
        (f"{_RBAC}/clusterroles", {"rules": [rule]}),
        (f"{_RBAC}/clusterrolebindings", binding),
    ):
        lab.api.create(path, {"metadata": metadata, **body})
        lab.cleanups.callback(lab.api.delete, f"{path}/{name}")
    asking = {
        "user": f"system:serviceaccount:nodeward-system:{name}",
        "resourceAttributes": {"verb": "list", "resource": resources[0]},
    }
    wait(lambda: lab.api.create(_REVIEWS, {"spec": asking})["status"]["allowed"])
    user = {"token": lab.sandbox.token(name)}
    return lab.sandbox.plane.write_kubeconfig(lab.sandbox.folder.state / f"{name}.config", user)


def add_incident(lab, node, days_ago, text="x"):
    """Stores an incident that left 6 of 8 GPUs idle for an hour, and evicted `default/victim`."""
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=days_ago)
    sample = full_incident(text, node=node)
    status = replace(
        sample.status,
        ended=start + timedelta(hours=1),
        gpus_in_use=(GpuUse(start, 2),),
        timeline=(TimelineEntry(start, "Suspect", text),),
        pods=(EvictedPod("default", "victim", "uid", start, EvictionRoute.DRAIN),),
    )
    incident = Incident(replace(sample.spec, started=start), status)
    lab.api.create(INCIDENTS_PATH, incident_to_json(incident))
    lab.cleanups.callback(lab.api.delete, f"{INCIDENTS_PATH}/{incident.name}")
