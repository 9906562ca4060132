"""The property test at full size, and the proof that it fails when a rule is taken out."""

import itertools
import pkgutil
import sys
from dataclasses import replace

import pytest

from nodeward_api.repair import RepairResult
from tests.unit.policy.dra_story import DraStory
from tests.unit.policy.story import play

SEEDS = range(300)
_runs = itertools.count()


def always(value):
    return lambda _old: lambda *_, **__: value


def changed(change):
    """The old function, with its result changed."""
    return lambda old: lambda *args, **more: change(old(*args, **more))


def without(reason):
    return changed(lambda wait: None if wait and wait.reason == reason else wait)


def takes_a_withdrawal_for_confirmed(old):
    return lambda made, *more: (RepairResult.WITHDRAWN, "") if made.withdrawn else old(made, *more)


# The name in the policy that holds the rule, and what makes its replacement from it.
WITHOUT = {
    "two runs of a check": ("evidence.Evidence.run_of", changed(lambda _: f"{next(_runs)}")),
    "a lone Unknown keeps the timer": ("faults.LONE_UNKNOWN", lambda _: 0),
    "a fault must last": ("faults.wait_to_last", always(None)),
    "only a passed check evicts": ("proof.is_proven", always(True)),
    "a rename ends no failure": ("membership._takes_over", always(None)),
    "exclusive": ("settings.Merger._binding", changed(lambda members: members[:1])),
    "the hold": ("lifecycle.gate.gate", without("Held")),
    "the pause": (
        "lifecycle.gate.gate",
        lambda old: (
            lambda life, *args, **more: (
                None if life.world.limits.paused else old(life, *args, **more)
            )
        ),
    ),
    "the halt": ("budget.Budget.halt", always(None)),
    "someone else's cordon": ("lifecycle.gate.gate", without("Cordoned")),
    "a neighbour's mark": ("lifecycle.gate.gate", without("NeighbourAtWork")),
    "the limit on replacements": ("replacement.obstacle", without("ReplacementLimit")),
    "only the provider's nodes are replaced": ("replacement.belongs_to", always(True)),
    "slots for drains": ("budget.Budget.drain_slot", always(None)),
    "slots for repairs": ("budget.Budget.repair_slot", always(None)),
    "the limit on Risk": ("budget.Budget.risk_limit", always(None)),
    "what a repair left closed counts": ("decide._is_left_closed", always(False)),
    "jobs finish first": ("drain.would_lose_work", always(None)),
    "only holders are harmed": ("holders.Holders.holds", always(True)),
    "NoExecute waits": ("drain.Drainer._is_protected", always(False)),
    "budgets hold": ("drain.Drainer.deadline", lambda _: 0),
    "a remedy waits for its pods": ("drain.Drainer._is_in_the_way", always(False)),
    "a withdrawal is confirmed": ("remedy._agents_result", takes_a_withdrawal_for_confirmed),
    "attempts are counted": ("remedy._after", changed(lambda record: replace(record, attempts=()))),
    "installers": ("installers.locks_out", always(False)),
    "closing never gives up": ("marks._CLOSING", lambda _: frozenset()),
    "a spared pod keeps its label": ("patch.Marker._needed_labels", always(set())),
    "operands are resumed": ("operands.resumed", lambda _: lambda labels: labels),
    "the forecast removes pods": ("simulate._Run._remove", always(None)),
}
WITHOUT_ON_DRA = {
    "only a confined fault leaves a node open": ("closed_gpus.obstacle", always(None)),
    "only harmed pods leave an open node": ("drain.Drainer.is_harmed", always(True)),
    "a retest gives way": ("retest.Retester._must_stop", always(False)),
    "only a free node is retested": ("retest.Retester._is_free", always(True)),
}


@pytest.mark.parametrize("first", SEEDS[::100])
def test_random_stories_keep_the_rules(first):
    for seed in range(first, first + 100):
        play(seed)


def test_random_stories_with_closed_gpus_and_retests_keep_the_rules():
    for seed in range(100):
        play(seed, kind=DraStory)


@pytest.mark.parametrize("rule", WITHOUT | WITHOUT_ON_DRA)
def test_stories_fail_without_the_rule(rule, monkeypatch):
    path, make = (WITHOUT | WITHOUT_ON_DRA)[rule]
    inside, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"nodeward_operator.policy.{inside}")
    old = getattr(owner, name)
    importers = (m for key, m in sys.modules.items() if key.startswith("nodeward_operator.policy"))
    for holder in {owner, *(each for each in importers if vars(each).get(name) is old)}:
        monkeypatch.setattr(holder, name, make(old))

    with pytest.raises(AssertionError):
        [play(seed, kind=DraStory if rule in WITHOUT_ON_DRA else None) for seed in SEEDS]
