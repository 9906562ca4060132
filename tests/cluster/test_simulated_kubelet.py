"""Kubernetes' own controllers treat the sandbox's pods as they treat real ones."""

import pytest

from nodeward_api.api_errors import ApiError
from tests.support.builders import pod
from tests.support.lab import BUDGETS, CLAIMS, JOBS, PODS, STATEFUL_SETS, VOLUMES, wait

IGNORE_DISRUPTION = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
SIZE = {"storage": "1Gi"}


def running(lab):
    return [
        each["metadata"]["name"] for each in lab.list(PODS, fieldSelector="status.phase=Running")
    ]


def run_job(lab):
    """Returns the pod of a Job that one counted failure would end."""
    lab.add_silent_node("n")
    spec = {
        "backoffLimit": 0,
        "podFailurePolicy": {"rules": [IGNORE_DISRUPTION]},
        "template": pod("train", restartPolicy="Never"),
    }
    lab.api.create(JOBS, {"metadata": {"name": "train"}, "spec": spec})
    return wait(lambda: running(lab))[0]


def outcome(lab):
    conditions = lab.api.get(f"{JOBS}/train")["status"].get("conditions", ())
    return {each["type"] for each in conditions} & {"Complete", "Failed"}


def evict(lab, name):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    lab.api.create(f"{PODS}/{name}/eviction", body)


def conditions_of(body):
    return {each["type"]: each["status"] for each in body["status"]["conditions"]}


def test_evicted_pod_fails_before_it_goes_and_its_job_is_not_charged(lab):
    first = run_job(lab)
    versions = lab.history(PODS)

    evict(lab, first)

    [second] = wait(lambda: set(running(lab)) - {first})
    wait(lambda: lab.pod(first) is None)
    last = [each for each in versions if each["metadata"]["name"] == first][-1]
    assert last["status"]["phase"] == "Failed"
    assert last["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 143
    assert conditions_of(last).items() >= {("DisruptionTarget", "True"), ("Ready", "False")}

    lab.finish_pod(second)

    assert lab.pod(second)["status"]["phase"] == "Succeeded"
    assert wait(lambda: outcome(lab)) == {"Complete"}
    assert not lab.api.get(f"{JOBS}/train")["status"].get("failed")


def test_pod_that_is_only_deleted_goes_and_its_job_is_charged(lab):
    name = run_job(lab)

    lab.api.delete(f"{PODS}/{name}")

    wait(lambda: lab.pod(name) is None)
    assert wait(lambda: outcome(lab)) == {"Failed"}


def test_running_pod_is_ready_with_its_sidecar_and_counts_for_a_budget(lab):
    lab.add_silent_node("n")
    init = [
        {"name": "fetch", "image": "a"},
        {"name": "log", "image": "a", "restartPolicy": "Always"},
    ]
    lab.run_pod(pod("web", labels={"app": "web"}, initContainers=init))
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    lab.api.create(BUDGETS, {"metadata": {"name": "web"}, "spec": spec})

    wait(lambda: lab.api.get(f"{BUDGETS}/web")["status"]["currentHealthy"] == 1)

    status = lab.pod("web")["status"]
    containers = status["initContainerStatuses"] + status["containerStatuses"]
    assert [list(each["state"]) for each in containers] == [
        ["terminated"],
        ["running"],
        ["running"],
    ]
    with pytest.raises(ApiError, match="disruption budget"):
        evict(lab, "web")


def test_stateful_set_gets_its_volume_and_a_reset_leaves_nothing_of_it_or_of_a_job(lab):
    run_job(lab)
    modes = {"accessModes": ["ReadWriteOnce"]}
    volume = {**modes, "capacity": SIZE, "hostPath": {"path": "/data"}}
    lab.api.create(VOLUMES, {"metadata": {"name": "disk"}, "spec": volume})
    claim = {"metadata": {"name": "data"}, "spec": {**modes, "resources": {"requests": SIZE}}}
    spec = {
        "selector": {"matchLabels": {"app": "db"}},
        "template": pod("db", labels={"app": "db"}),
        "volumeClaimTemplates": [claim],
    }
    lab.api.create(STATEFUL_SETS, {"metadata": {"name": "db"}, "spec": spec})
    wait(lambda: "db-0" in running(lab))
    assert lab.api.get(f"{CLAIMS}/data-db-0")["spec"]["volumeName"] == "disk"

    lab.reset()

    assert [lab.list(path) for path in (JOBS, STATEFUL_SETS, CLAIMS, VOLUMES, PODS)] == [[]] * 5
