"""The alert rules, under the real promtool."""

import re
from pathlib import Path

from nodeward_cli.cluster.manifests import DEPLOY, read_objects
from tests.deploy.programs import CHART, run, succeeded

RULES = CHART / "files" / "alerts.yaml"
CASES = Path(__file__).with_name("alert_cases.yaml")
ALERTS = {rule["alert"]: rule for rule in read_objects(RULES)[0]["groups"][0]["rules"]}


def test_alerts_fire_when_they_should_and_only_then():
    succeeded(run("promtool", "check", "rules", RULES))
    succeeded(run("promtool", "test", "rules", CASES))


def test_each_alert_is_seen_both_firing_and_quiet():
    cases = [case for test in read_objects(CASES)[0]["tests"] for case in test["alert_rule_test"]]
    seen = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert seen == {(alert, firing) for alert in ALERTS for firing in (True, False)}


def test_each_alert_points_to_its_own_runbook_entry():
    page = (DEPLOY.parent / "docs" / "monitoring.md").read_text()
    assert set(re.findall(r"^### (Nodeward\w+)$", page, re.M)) == set(ALERTS)


def test_each_alert_names_its_node_or_pool_and_a_command():
    of_the_operator = {"NoLeader", "EvictionsPaused", "PatchesFailing", "OperatorFailing"}
    for alert, rule in ALERTS.items():
        named = re.search(r"\$labels\.(node|pool)", rule["annotations"]["summary"])
        assert bool(named) != (alert.removeprefix("Nodeward") in of_the_operator), alert
        assert re.search("nodeward |kubectl ", rule["annotations"]["command"]), alert
