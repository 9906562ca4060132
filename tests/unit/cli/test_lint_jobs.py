"""`nodeward lint` on what a drain does to a workload."""

import json

import pytest

from tests.support import builders
from tests.support.in_process import call

IGNORE = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
SNIPPET = "{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"


def job(policy=None, **pod):
    template = builders.pod("a", **{"gpus": 1, "restartPolicy": "Never", **pod})
    spec = {"template": template} | ({"podFailurePolicy": policy} if policy else {})
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": spec}


def asking_for(resource, amount=1):
    return job(containers=[{"name": "a", "resources": {"limits": {resource: amount}}}])


def fail_on(operator, *codes):
    return {"action": "FailJob", "onExitCodes": {"operator": operator, "values": codes}}


def lint(body, *flags):
    return call("lint", "-", *flags, stdin=json.dumps(body).encode())


def findings(body):
    return lint(body, "-ojson").data["findings"]


def test_gpu_job_gets_a_hint_with_the_fix_and_still_passes():
    ran = lint(job())

    assert ran.status == 0
    assert f"add podFailurePolicy: {{rules: [{SNIPPET}]}}" in ran.out
    assert "restartPolicy" not in ran.out
    assert "0 errors, 0 warnings and 1 hint in" in ran.out
    assert "No findings" in lint(job(), "--ignore=counted-disruption").out


@pytest.mark.parametrize("value", ["Finish", "move", "Wait", "true", ""])
def test_a_drain_annotation_that_the_operator_ignores_is_named(value):
    found = findings(job(gpus=0, annotations={"nodeward.io/drain": value}))

    ignored = [("unknown-drain", f"nodeward.io/drain: {value!r} is ignored; write Finish or Move")]
    expected = [] if value in ("Finish", "move") else ignored
    assert [(each["rule"], each["message"]) for each in found] == expected


def test_hint_does_not_hide_a_warning_from_the_exit_status():
    assert lint(job(tolerations=[{"operator": "Exists"}])).status == 1


def test_cron_job_that_restarts_its_containers_is_also_told_to_stop_that():
    template = {"spec": job(restartPolicy="OnFailure")["spec"]}

    [found] = findings(job() | {"kind": "CronJob", "spec": {"jobTemplate": template}})

    assert (found["level"], found["rule"]) == ("hint", "counted-disruption")
    assert found["field"] == "spec.jobTemplate.spec.podFailurePolicy"
    assert "restartPolicy: Never" in found["message"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (asking_for("amd.com/gpu"), True),
        (asking_for("nvidia.com/mig-1g.10gb"), True),
        (job(gpus=0, resourceClaims=[{"name": "a", "resourceClaimTemplateName": "gpu"}]), True),
        (asking_for("nvidia.com/gpu", 0), False),
        (asking_for("cpu"), False),
        (job() | {"apiVersion": "apps/v1", "kind": "Deployment"}, False),
    ],
)
def test_only_a_job_that_wants_a_gpu_is_named(body, named):
    assert [each["rule"] for each in findings(body)] == ["counted-disruption"] * named


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ([IGNORE], False),
        ([fail_on("In", 42), IGNORE], False),
        ([fail_on("NotIn", 137, 143), IGNORE], False),
        ([IGNORE, fail_on("NotIn", 0)], False),
        ([fail_on("In", 42)], True),
        ([fail_on("NotIn", 0), IGNORE], True),
        ([fail_on("In", 137), IGNORE], True),
        ([IGNORE | {"action": "Count"}, IGNORE], True),
        ([IGNORE | {"onPodConditions": [{"type": "DisruptionTarget", "status": "False"}]}], True),
    ],
)
def test_first_rule_that_matches_a_removed_pod_must_ignore_it(rules, named):
    found = findings(job({"rules": rules}))

    assert [f"make {SNIPPET} the first" in each["message"] for each in found] == [True] * named


@pytest.mark.parametrize(
    "policy", ["x", {"rules": 1}, {"rules": [None, {"onPodConditions": 1, "onExitCodes": []}]}]
)
def test_malformed_policy_gets_the_hint_and_no_error(policy):
    assert [each["level"] for each in findings(job(policy))] == ["hint"]
