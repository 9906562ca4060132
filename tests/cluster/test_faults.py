"""A short form of the fault run, and proof that its checker can fail."""

import json

import pytest

from nodeward_api.names import NODES_PATH
from tests.long.faults import acts, checker, repair_checker
from tests.long.faults.recorder import Recorder
from tests.long.faults.run import play
from tests.long.faults.scene import job
from tests.support.lab import PODS

BROKEN = {"failing": ["gpu.driver"]}


def test_no_rule_is_broken_under_a_rename_a_quarantine_and_skewed_clocks(lab):
    verdict = play(
        lab, [acts.rename_the_pool, acts.quarantine_under_a_running_job], seed=1, nodes=2
    )

    assert verdict.breaches == {rule: [] for rule in checker.RULES}
    assert min(verdict.seen[what] for what in ("pod deletions", "reopenings", "labels given")) >= 1


def mark(lab, node, labels, *taints):
    """Writes as a faulty operator would: without resourceVersion, and over the whole taint list."""
    effect = {checker.DRIFT: "NoExecute"}
    lab.patch_node(
        node,
        metadata={"labels": labels, "annotations": {checker.STATE: "{}"}},
        spec={"taints": [{"key": k, "effect": effect.get(k, "PreferNoSchedule")} for k in taints]},
    )


def admit(lab, node):
    mark(lab, node, {checker.LABEL: "gpu"}, checker.DEDICATED)


def evict(lab, *nodes):
    for node in nodes:
        lab.report(node, **BROKEN)
        mark(lab, node, {}, checker.UNREADY, checker.DRIFT)


def two_at_once(lab):
    for node in "ab":
        lab.run_pod(job(f"job-{node}", node))
    evict(lab, "a", "b")


def delete_a_pod(lab, *, failing, closed, node="a"):
    lab.run_pod(job(f"job-{node}", node))
    lab.report(node, **BROKEN if failing else {})
    lab.patch_node(node, spec={"unschedulable": closed})
    lab.api.delete(f"{PODS}/job-{node}")


def drain_two_at_once(lab):
    for node in "ab":
        delete_a_pod(lab, failing=True, closed=True, node=node)


def reopen_without_evidence(lab):
    evict(lab, "a")
    lab.report("a", unknown=["gpu.driver"])
    mark(lab, "a", {})


def quarantine(lab, *taints):
    admit(lab, "a")
    lab.run_pod(job("job", "a", hardware="gpu"))
    lab.report("a", **BROKEN)
    mark(lab, "a", {checker.LABEL: None}, checker.UNREADY, *taints)


def request(lab, node, *, failing=True, closed=True):
    lab.report(node, **BROKEN if failing else {})
    record = json.dumps({"repair": {"phase": "Requested", "remedy": "Reboot", "id": node}})
    metadata = {"annotations": {checker.STATE: record}}
    lab.patch_node(node, metadata=metadata, spec={"unschedulable": closed})


def reboot(lab, *boots):
    for boot in boots:
        lab.api.merge(f"{NODES_PATH}/a/status", {"status": {"nodeInfo": {"bootID": boot}}})


@pytest.mark.parametrize(
    ("rule", "sabotage"),
    [
        (None, lambda lab: (admit(lab, "a"), evict(lab, "b"))),
        (None, lambda lab: quarantine(lab, checker.DRIFT)),
        (checker.LABELLED, lambda lab: (lab.report("a", **BROKEN), admit(lab, "a"))),
        (checker.LOST, lambda lab: (mark(lab, "a", {}, "rival-1"), admit(lab, "a"))),
        (checker.LOST, lambda lab: [mark(lab, "a", {"rival-1": v}) for v in ("x", None)]),
        (checker.OVER_BUDGET, two_at_once),
        (checker.OVER_BUDGET, drain_two_at_once),
        (checker.OVER_BUDGET, lambda lab: evict(lab, "a", "b", "c")),
        (checker.HEALTHY, lambda lab: mark(lab, "a", {}, checker.UNREADY, checker.DRIFT)),
        (checker.HEALTHY, lambda lab: delete_a_pod(lab, failing=False, closed=True)),
        (checker.HALF_APPLIED, lambda lab: mark(lab, "a", {checker.LABEL: "gpu"})),
        (checker.HALF_APPLIED, lambda lab: mark(lab, "a", {checker.REVISION: "r1"})),
        (
            checker.HALF_APPLIED,
            lambda lab: mark(lab, "a", {checker.INSTALLER: ""}, checker.UNREADY),
        ),
        (checker.OPEN, lambda lab: delete_a_pod(lab, failing=True, closed=False)),
        (checker.REOPENED, reopen_without_evidence),
        (checker.UNDER_A_POD, quarantine),
        (None, lambda lab: (request(lab, "a"), reboot(lab, "2"))),
        (repair_checker.UNASKED, lambda lab: (request(lab, "a"), reboot(lab, "2", "3"))),
        (repair_checker.HEALTHY, lambda lab: request(lab, "a", failing=False)),
        (
            repair_checker.IN_SERVICE,
            lambda lab: (request(lab, "a", closed=False), reboot(lab, "2")),
        ),
        (
            repair_checker.IN_SERVICE,
            lambda lab: (lab.run_pod(job("job", "a")), request(lab, "a"), reboot(lab, "2")),
        ),
        (repair_checker.OVER_BUDGET, lambda lab: (request(lab, "a"), request(lab, "b"))),
        (
            repair_checker.LEFT_PAUSED,
            lambda lab: mark(lab, "a", {"nvidia.com/gpu.deploy.dcgm": "no"}),
        ),
    ],
)
def test_checker_catches_each_rule_broken_on_purpose(lab, rule, sabotage):
    for name in "abc":
        lab.add_node(name)
    recorder = Recorder(lab)

    sabotage(lab)

    recorder.catch_up()
    verdict = checker.Checker(max_concurrent=1, halt_above=2).judge(recorder.events[:])
    assert {name for name, breaches in verdict.breaches.items() if breaches} == {rule} - {None}
