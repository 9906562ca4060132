"""The property test at full size, and the proof that it fails when a rule is taken out."""

import inspect
import pkgutil
import textwrap

import pytest

from tests.unit.policy.story import play

SEEDS = range(300)

# The function that holds the rule, a piece of its source, and what stands there instead.
WITHOUT = {
    "4: two runs of a check": ("proof.failed_twice", "return evidence", "return True or evidence"),
    "4: a lone Unknown keeps the timer": (
        "states._nothing_to_evict_for",
        "if lone and failure.since",
        "if False",
    ),
    "5: only a passed check evicts": ("proof.can_evict", "if key in", "if True or key in"),
    "5: proof outlasts a pool edit, as it did not in 0.1.0": (
        "proof.can_evict",
        "key in evidence.record.proof.passed",
        "case.results.keys() == set(evidence.record.proof.passed)",
    ),
    "5: accept covers the members of that moment": (
        "proof.can_evict",
        "    return (\n",
        "    return pool.accepted or (\n",
    ),
    "5: accept ends when a card returns": (
        "proof.spent_requests",
        "spent.append(ACCEPT_ANNOTATION)",
        "pass",
    ),
    "closeOnly never evicts": ("states.harmful", "not check.close_only and ", ""),
    "exclusive": ("drift.Drift._action", "action = min(actions,", "action = min(actions[:1],"),
    "deadline": ("drift.longest_deadline", "inf if deadline is None", "0 if deadline is None"),
    "6: Preview loosens no limit, as it did in 0.1.0": (
        "decision.Decision.share",
        "share.update(self.frozen)",
        "pass",
    ),
    "6: a held node does not count": ("status.tally", " and not held", ""),
    "7: cordon for an installer, as 0.1.0 did not": (
        "patch.Marker.cordon",
        "wanted = closers and",
        "wanted = False and",
    ),
    "7: only its own cordon is lifted": (
        "patch.Marker.cordon",
        "node.cordoned_by_others or ",
        "",
    ),
    "7: a tenant's DaemonSet is no installer": (
        "installers.installers_among",
        "if _named_with_its_namespace(each, limits)",
        "if True",
    ),
    "10: closed while a pool names the check": (
        "decide._Decider._closing",
        "for key, run in failing.items()",
        "for key, run in {}.items()",
    ),
    "10: a rename carries the failure on, as it did not in 0.1.0": (
        "states.take_over",
        "if failing.keys()",
        "if True or failing.keys()",
    ),
    "10: a restored Node is frozen": (
        "decide.decide",
        "if evidence.report and stored.node",
        "if stored.node",
    ),
    "10: Preview keeps a startup taint": (
        "decide._Decider._startup_taints",
        "name not in previews or case.finding",
        "name not in previews",
    ),
    "10: nothing is evicted from an open node": (
        "decide._Decider._obstacle",
        " and not closed",
        " and False",
    ),
    "11: a spared pod keeps its label": (
        "patch.Marker._needed_labels",
        "for pod in pods",
        "for pod in ()",
    ),
    "13: the agent allows the remedy": (
        "recovery.remedies.next_step",
        "if remedy in report.remedies",
        "",
    ),
    "13: attempts are bounded": (
        "recovery.repair.RepairStep._finish",
        "if not repair.manual and",
        "if False and",
    ),
    "13: repairs take a slot": (
        "budget.repair_refusal",
        "if repairs >=",
        "if False and repairs >=",
    ),
    "13: no pod that it would harm": (
        "recovery.remedies.harmed_pods",
        "        return ours\n",
        "        return []\n",
    ),
    "13: a hold stops it": (
        "recovery.repair.RepairStep._stopped",
        "if self.now < node.held_until",
        "if False",
    ),
    "13: a pause stops it": (
        "recovery.repair.RepairStep._stopped",
        "if halt :=",
        "if halt := None and",
    ),
    "13: a request is withdrawn": (
        "recovery.repair.RepairStep._await_the_answer",
        "elif case is None or passes or self._stopped(case, repair)",
        "elif False",
    ),
    "13: a retired node stays closed": (
        "recovery.Recovery.mend",
        "self.attempts, self.retired = evidence.record.attempts, evidence.record.retired",
        "self.attempts = evidence.record.attempts",
    ),
    "13: operands are resumed": (
        "operands.resumed",
        '_with_value(labels, PAUSED, "true")',
        "labels",
    ),
    "12: a slot is freed": (
        "drift.Drift._with_slot",
        "if not remaining and not leaving",
        "if False",
    ),
}


@pytest.mark.parametrize("first", SEEDS[::100])
def test_random_stories_keep_the_rules(first):
    for seed in range(first, first + 100):
        play(seed)


@pytest.mark.parametrize("rule", WITHOUT)
def test_stories_fail_without_the_rule(rule, monkeypatch):
    path, old, new = WITHOUT[rule]
    found = pkgutil.resolve_name(f"nodeward_operator.policy.{path}")
    function = getattr(found, "fget", found)
    source = inspect.getsource(function)
    assert source.count(old) == 1
    made = {}
    exec(textwrap.dedent(source.replace(old, new)), function.__globals__.copy(), made)
    changed = made[function.__name__]
    monkeypatch.setattr(function, "__code__", getattr(changed, "fget", changed).__code__)

    with pytest.raises(AssertionError):
        list(map(play, SEEDS))
