"""What `incidents` and `inventory` print."""

import csv
import json
from dataclasses import fields

import pytest
import yaml
from msgspec.structs import replace

from nodeward_api.incident import FaultyGpu, RepairAttempt, TimelineEntry
from nodeward_cli.cluster.history import Totals, within
from nodeward_cli.commands.incidents.groups import print_groups
from nodeward_cli.commands.incidents.listing import Period, print_incidents
from nodeward_cli.commands.inventory.stock import print_stock, stock_of
from nodeward_cli.terminal.spreadsheet import print_csv
from tests.support.builders import gpu_pool
from tests.support.in_process import call
from tests.unit.cli.snapshots import machine, snapshot
from tests.unit.incidents.samples import HOUR, at, incident
from tests.unit.incidents.test_history import FLEET, NOW, SINCE, SPARED

PERIOD = Period(within(FLEET, SINCE, NOW), SINCE, NOW, "", "east")


def lines(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def csv_rows(capsys):
    return list(csv.DictReader(capsys.readouterr().out.splitlines()))


def test_table_has_each_incident_and_then_the_sums(capsys):
    print_incidents(PERIOD, None)
    assert lines(capsys)[4:] == [
        "east 2024-10-05T00:00:00Z c Resolved (deleted) FatalXid - 0 20h -",
        "east 2024-10-05T06:00:00Z a Resolved GpuLost - 0 1h -",
        "east 2024-10-06T08:00:00Z d Retired FatalXid - 0 4h so far -",
        "",
        "6 incidents on 4 nodes from 2024-10-04T00:00:00Z to 2024-10-06T12:00:00Z",
        "Faults 4, with 56.0 GPU-hours idle",
        "Planned work 1, with 80.0 GPU-hours idle",
        "Pods evicted 1",
        "Jobs lost 0, with 0.0 GPU-hours of work",
        "Still closed 1 node",
        "Retired 1 node",
        "Time to repair median 2h, longest 3h",
        "Repeat offenders a (2)",
    ]


def test_one_node_also_gets_its_latest_story_as_plain_text(capsys):
    plain = incident("a", SINCE + HOUR, 1)
    status = replace(
        plain.status,
        timeline=(TimelineEntry(at(SINCE + HOUR), "FatalXid", "\x1b[2J"),),
        devices=(FaultyGpu("0000:01:00.0", "GPU-1", "0324"),),
        repairs=(RepairAttempt("1", "Reboot", at(SINCE), "Succeeded"),),
    )
    print_incidents(Period([replace(plain, status=status)], SINCE, NOW, "a"), None)
    assert {
        "2024-10-04T01:00:00Z a Resolved FatalXid 0000:01:00.0 0 1h Reboot Succeeded",
        "2024-10-04T01:00:00Z FatalXid \\x1b[2J",
        "GPU 0000:01:00.0, GPU-1, serial 0324",
    } <= set(lines(capsys))


def test_gpus_that_a_spared_job_uses_are_not_counted_as_lost(capsys):
    print_incidents(Period([SPARED], SINCE, NOW, ""), None)
    assert "Faults 1, with 64.0 GPU-hours idle" in lines(capsys)
    print_incidents(Period([SPARED], SINCE, NOW, ""), "csv")
    assert csv_rows(capsys)[0]["gpuHours"] == "64.0"


def test_empty_period_says_so(capsys):
    print_groups(Period([], SINCE, NOW, "a"), "reason", None)
    assert lines(capsys) == [
        "No incident on node a from 2024-10-04T00:00:00Z to 2024-10-06T12:00:00Z."
    ]


@pytest.mark.parametrize(("output", "load"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_data_has_the_sums_and_the_stored_fields(capsys, output, load):
    print_incidents(PERIOD, output)
    data = load(capsys.readouterr().out)
    faults = [each for each in data["incidents"] if each["kind"] == "Fault"]
    assert data["totals"]["gpuHours"] == sum(each["gpuHours"] for each in faults) == 56
    assert data["cluster"] == faults[0]["cluster"] == "east"
    assert data["incidents"][0]["spec"]["started"] == "2024-10-03T23:00:00Z"


def test_csv_has_a_row_for_each_incident_or_group(capsys):
    print_incidents(PERIOD, "csv")
    last = csv_rows(capsys)[-1]
    assert (last["node"], last["ended"], last["seconds"]) == ("d", "", "14400")
    assert last["cluster"] == "east"

    print_groups(PERIOD, "product", "csv")
    worst = csv_rows(capsys)[0]
    assert (worst["product"], worst["faults"], worst["medianRepair"]) == ("H100", "2", "7200.0")
    assert [name.lower() for name in worst][1:-1] == [
        f.name.replace("_", "") for f in fields(Totals)
    ]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+1", "-x", "@SUM(A1)", " =1", "\uff1d1")),
        *((text, f"'{text}") for text in ("0324", "1650123456789", "535.104", "0000:01:00.0")),
        ("TRUE", "'TRUE"),
        *((text, text) for text in ("", "gpu-1", "marvin", 'a "b", c', "Tesla T4")),
        ("a;=1", "a;'=1"),
        ("a\n=1", "a\\n=1"),
        (-1.5, "-1.5"),
    ],
)
def test_spreadsheet_keeps_text_as_text(capsys, value, cell):
    print_csv(["a", "b"], [[value, None]])
    assert csv_rows(capsys) == [{"a": cell, "b": ""}]


def test_inventory_has_a_row_for_each_gpu_and_for_each_node_without_one(capsys):
    blame = {"status": "Fail", "reason": "FatalXid", "devices": [{"address": "0000:01:00.0"}]}
    gpu = {"product": "T4", "serial": "0324"}
    fleet = snapshot(
        machine("a", gpus=2, first_gpu=gpu, checks={"gpu.health": blame}),
        machine("b", gpus=0),
        (machine("c")[0], machine("earlier")[1]),
        pools=[gpu_pool()],
    )
    print_stock(stock_of(fleet), None)
    assert lines(capsys)[1:] == [
        "a gpu Refused 0000:00:00.0 T4 0324 535.104.05 - -",
        "a gpu Refused 0000:01:00.0 - - 535.104.05 - FatalXid",
        "b - - - - - - - -",
        "c gpu Pending - - - - - -",
    ]
    print_stock(stock_of(fleet, {"a"}), "csv")
    rows = [(row["node"], row["serial"], row["fault"]) for row in csv_rows(capsys)]
    assert rows == [("a", "'0324", ""), ("a", "", "FatalXid")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--since=month"], "write it like"),
        (["--until=2026-13-01"], "2026-12-01"),
        (["--since=31.12.2026"], "2026-12-01"),
        (["a,b=c"], "is not a Kubernetes name"),
        (["--by=rack"], "'node', 'reason', 'pool', 'product'"),
    ],
)
def test_bad_input_is_refused_before_the_cluster_is_asked(arguments, words):
    assert words in call("incidents", *arguments).error
