"""One round of the fault run, and proof that its checker can fail."""

import pytest

from tests.long.faults import checker
from tests.long.faults.acts import ACTS
from tests.long.faults.recorder import Recorder
from tests.long.faults.run import play
from tests.long.faults.scene import job
from tests.support.lab import PODS

BROKEN = {"failing": ["gpu.driver"]}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("acts", [ACTS[:3], ACTS[3:]], ids=["operator", "requests and nodes"])
def test_no_rule_is_broken_under_faults(own_lab, acts):
    verdict = play(own_lab, acts, seed=1, nodes=3)

    assert verdict.breaches == {rule: [] for rule in checker.RULES}
    assert min(verdict.seen[what] for what in ("evictions", "pod deletions", "labels given")) >= 6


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


def delete_a_healthy_nodes_pod(lab):
    lab.run_pod(job("job", "a"))
    lab.api.delete(f"{PODS}/job")


@pytest.mark.parametrize(
    ("rule", "sabotage"),
    [
        (None, lambda lab: (admit(lab, "a"), evict(lab, "b"))),
        (checker.LABELLED, lambda lab: (lab.report("a", **BROKEN), admit(lab, "a"))),
        (checker.LOST, lambda lab: (mark(lab, "a", {}, "rival-1"), admit(lab, "a"))),
        (checker.LOST, lambda lab: [mark(lab, "a", {"rival-1": v}) for v in ("x", None)]),
        (checker.OVER_BUDGET, two_at_once),
        (checker.OVER_BUDGET, lambda lab: evict(lab, "a", "b", "c")),
        (checker.HEALTHY, lambda lab: mark(lab, "a", {}, checker.UNREADY, checker.DRIFT)),
        (checker.HEALTHY, delete_a_healthy_nodes_pod),
        (checker.HALF_APPLIED, lambda lab: mark(lab, "a", {checker.LABEL: "gpu"})),
        (checker.HALF_APPLIED, lambda lab: mark(lab, "a", {checker.REVISION: "r1"})),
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
