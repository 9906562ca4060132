"""The types, the CRDs and the manual's reference say the same."""

from dataclasses import fields, replace

import pytest
from pydantic import TypeAdapter

from nodeward_api.checks import GPU_STACK_CHECKS, Check, Device, Harm, Remedy, Status, worst
from nodeward_api.limits import Limits, limits_from_data
from nodeward_api.pool import Spec
from nodeward_api.reasons import REASONS
from nodeward_api.repair import RepairAnswer, RepairResult
from nodeward_api.report import (
    MAX_FINDINGS,
    MAX_MESSAGE,
    Gpu,
    Report,
    report_from_json,
    report_to_json,
)
from nodeward_api.schema.__main__ import generated_files
from nodeward_api.schema.nodepool import nodepool_crd
from nodeward_api.schema.nodereport import nodereport_crd
from nodeward_api.schema.reference import field_paths
from nodeward_api.units import Limit


def section(crd, name):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][name]


def test_generated_files_are_up_to_date():
    for path, content in generated_files().items():
        assert path.read_text() == content, "run scripts/generate"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_schema_and_types_have_the_same_fields():
    typed = TypeAdapter(Spec).json_schema()

    def paths(schema, prefix):
        if "$ref" in schema:
            schema = typed["$defs"][schema["$ref"].rpartition("/")[2]]
        for option in schema.get("anyOf", ()):
            yield from paths(option, prefix)
        if "items" in schema:
            yield from paths(schema["items"], f"{prefix}[]")
        for name, inner in schema.get("properties", {}).items():
            yield f"{prefix}.{name}"
            yield from paths(inner, f"{prefix}.{name}")

    declared = field_paths(section(nodepool_crd(), "spec"), "spec")
    assert set(paths(typed, "spec")) == {path for path, _ in declared}


def test_report_has_the_schemas_fields_and_reads_back_whole():
    gpu = Gpu(**{f.name: "x" for f in fields(Gpu)} | {"mig_devices": 2, "counters": {"a": 1}})
    devices = (Device("GPU-1", "0000:01:00.0"),)
    check = Check(
        "a", Status.FAIL, "Why", "what", "fix", devices, Harm.RISK, Remedy.REBOOT, "1", ("line",)
    )
    report = Report(
        "boot",
        {"a": 1, "b": ("x",), "c": True},
        (replace(gpu, pods=("a/b",), pcie_idle=True),),
        (replace(check, findings=(check,)),),
        (Remedy.REBOOT,),
        RepairAnswer("1", RepairResult.FAILED, "why"),
        {Remedy.REBOOT: "why not"},
        {"sensors.fans": 6},
    )
    body, schema = report_to_json(report), section(nodereport_crd(), "status")["properties"]

    assert report_from_json(body) == report
    assert body.keys() == schema.keys() - {"time"}
    for name in ("gpus", "checks"):
        assert body[name][0].keys() == schema[name]["items"]["properties"].keys()
    finding = schema["checks"]["items"]["properties"]["findings"]["items"]["properties"]
    assert body["checks"][0]["findings"][0].keys() == finding.keys()


@pytest.mark.parametrize("reason", REASONS, ids=lambda reason: reason.name)
def test_a_verdict_has_a_harm_exactly_if_it_fails_and_is_close_only_exactly_for_risk(reason):
    [body] = report_to_json(Report(checks=(reason.verdict("found"),)))["checks"]

    assert ("harm" in body) == (body["status"] == "Fail")
    assert body.get("closeOnly", False) == (body.get("harm") == "Risk")


def test_report_keeps_the_worst_of_too_many_findings():
    risks = [Check("a", Status.FAIL, f"Mild{n}", harm=Harm.RISK) for n in range(MAX_FINDINGS)]
    check = worst([*risks, Check("a", Status.FAIL, "Grave", harm=Harm.NODE)])

    findings = report_to_json(Report(checks=(check,)))["checks"][0]["findings"]

    assert (len(findings), findings[0]["reason"]) == (MAX_FINDINGS, "Grave")


def test_odd_text_from_a_host_is_clipped_to_the_schema():
    report = Report(checks=(Check("a", Status.FAIL, message="\udcff" * 5000),))
    assert len(report_to_json(report)["checks"][0]["message"].encode().decode()) == MAX_MESSAGE


def test_the_default_group_has_the_hosts_checks_and_training_adds_the_sensors():
    default, training = (set(Spec(checks=(group,)).check_names) for group in ("gpu", "training"))

    assert default - set(GPU_STACK_CHECKS) == {"disk.health", "host.memory", "host.pcie"}
    assert training - default == {"gpu.links", "gpu.throttling", "rdma.ports", "host.sensors"}


def test_limits_are_read_from_text():
    limits = limits_from_data({"maxConcurrent": " 3 ", "haltAbove": "5%", "paused": "False"})
    assert limits == Limits(Limit(3), Limit(5, percent=True))


@pytest.mark.parametrize("data", [{"pause": "true"}, {"paused": "yes"}, {"haltAbove": "many"}])
def test_mistake_in_the_limits_pauses_and_names_the_key(data):
    limits = limits_from_data(data)
    assert limits.paused
    assert next(iter(data)) in limits.problem
