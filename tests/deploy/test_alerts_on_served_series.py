"""The alert rules under promtool, on the series that an operator serves for 75 minutes."""

from collections import defaultdict

import yaml

from nodeward_api import names
from tests.deploy.programs import run, succeeded
from tests.deploy.test_alerts import RULES
from tests.support.builders import BOOT, gpu_pool
from tests.unit.operator.conftest import loop, rig  # noqa: F401 - fixtures

MINUTES = 75


def scrape_each_minute(rig, operator, hosts):  # noqa: F811
    """`hosts` has what each agent that runs reports."""
    series = defaultdict(lambda: ["stale"] * MINUTES)
    for minute in range(MINUTES):
        for name, host in hosts.items():
            rig.report(name, **host)
        rig.run(60)
        for sample in (each for family in operator.gauges.collect() for each in family.samples):
            labels = ",".join(f"{key}={str(value)!r}" for key, value in sample.labels.items())
            series[f"{sample.name}{{{labels}}}"][minute] = f"{sample.value:f}"
    return [{"series": name, "values": " ".join(values)} for name, values in series.items()]


def assert_fired(series, folder, *expected):
    """`expected` are all the alerts that fire at any time, each with its node."""
    samples = [
        {"labels": f'{{alertname="Nodeward{a}", node="{n}"}}', "value": 1} for a, n in expected
    ]
    samples = [each | {"labels": each["labels"].replace(', node=""', "")} for each in samples]
    ever = (
        f'group by (alertname, node) (count_over_time(ALERTS{{alertstate="firing"}}[{MINUTES}m]))'
    )
    check = {"expr": ever, "eval_time": f"{MINUTES - 1}m", "exp_samples": samples}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    (path := folder / "test.yaml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]})
    )
    succeeded(run("promtool", "test", "rules", path))


def test_held_node_an_rma_and_a_rollout_page_nobody(rig, tmp_path):  # noqa: F811
    rig.remedies = ["Reboot"]
    operator = rig.running("held", "retired", "busy", "next", "finishing")
    rig.annotate("held", names.HOLD_ANNOTATION, "true")
    rig.annotate("retired", names.RETIRE_ANNOTATION, "RMA 4711")
    for name in ("busy", "next", "finishing"):
        rig.run_pod(name, name, gpus=1)
    for name in ("busy", "next"):
        rig.annotate(name, names.REPAIR_ANNOTATION, f"Reboot {BOOT}")
    broken = {"failing": ["gpu.driver"]}
    hosts = {"held": broken, "busy": {}, "next": {}, "finishing": broken}

    series = scrape_each_minute(rig, operator, hosts)

    served = " ".join(each["series"] for each in series)
    assert "nodeward_pool_rollout_nodes{pool='gpu',remedy='Reboot',stage='active'}" in served
    assert "nodeward_node_report_stale{node='retired'}" in served
    assert_fired(series, tmp_path)


def test_nodes_that_need_a_person_are_named_once_each(rig, tmp_path):  # noqa: F811
    rig.remedies = ["Reboot"]
    operator = rig.running("unfixable", "dead-card", "silent")
    on_drift = {"after": "0s", "haltAbove": "100%"}
    rig.apply(gpu_pool(onDrift=on_drift, repair={"remedies": ["Reboot"]}))
    hosts = {
        "unfixable": {"failing": ["gpu.driver"]},
        "dead-card": {"failing": ["gpu.health"], "checks": {"gpu.health": {"remedy": "Replace"}}},
    }
    assert_fired(
        scrape_each_minute(rig, operator, hosts),
        tmp_path,
        ("NodeDrifted", "unfixable"),
        ("NodeRetired", "dead-card"),
        ("ReportsStale", "silent"),
        ("PoolDegraded", ""),
    )
