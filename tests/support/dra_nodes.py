"""Nodes with DRA, pods that claim their GPUs, and nodeward's DeviceTaintRules."""

from dataclasses import replace

from nodeward_api.device_rules import rules_path, served_version
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from tests.support.builders import pod
from tests.support.lab import PODS, wait

IN_DEFAULT = "/apis/resource.k8s.io/v1/namespaces/default"


def join(lab, name, **machine):
    lab.cleanups.callback(lab.api.delete, "/apis/resource.k8s.io/v1/resourceslices")
    lab.cleanups.callback(lambda: (path := path_of_rules(lab)) and lab.api.delete(path))
    machine = replace(GPU_MACHINE, **{"gpus": 8} | machine)
    lab.sandbox.join(Member(name, machine, {"example.com/gpus": "dra"}, dra=True))
    requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com"}}]
    template = {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": "one-gpu"},
        "spec": {"spec": {"devices": {"requests": requests}}},
    }
    lab.api.apply(f"{IN_DEFAULT}/resourceclaimtemplates/one-gpu", template)


def claim_gpus(lab, app, count):
    """One at a time: in a burst, the scheduler of 1.34.3 can give one device to two claims."""
    claims = [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]
    for number in range(count):
        body = pod(f"{app}-{number}", labels={"app": app}, resourceClaims=claims)
        name = lab.api.create(PODS, body)["metadata"]["name"]
        wait(lambda name=name: _is_scheduled_or_refused(lab.pod(name)))


def _is_scheduled_or_refused(pod):
    return "nodeName" in pod["spec"] or "cannot allocate all claims" in str(pod["status"])


def devices_of(lab, app):
    """The device of each of its pods that runs."""
    running = lab.running(app)
    return {
        user["name"]: claim["status"]["allocation"]["devices"]["results"][0]["device"]
        for claim in lab.list(f"{IN_DEFAULT}/resourceclaims")
        for user in claim["status"].get("reservedFor", ())
        if user["name"] in running
    }


def path_of_rules(lab):
    version = lab.run(served_version(lab.sandbox.admin))
    return version and rules_path(version)


def closed_devices(lab):
    return {each["spec"]["deviceSelector"]["device"] for each in lab.list(path_of_rules(lab))}
