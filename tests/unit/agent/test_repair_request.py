"""Which repair requests an agent takes up, refuses, or leaves unanswered."""

from dataclasses import replace

import pytest

from nodeward_agent.repair.request import find_request, refusal, why_not_wanted
from nodeward_api.checks import BURN_IN, Check, Device, Remedy, Status
from nodeward_api.names import AUTOSCALER_UNREADY_TAINT, HOLD_ANNOTATION, STATE_ANNOTATION
from nodeward_api.record import VERSION, Proof, Record, Repair, record_to_text
from nodeward_api.report import Report
from nodeward_api.units import format_time
from tests.agent.repair_requests import requested

BOOT, NOW = "boot-1", 1_800_000_000
ENDED = "the fault that it was made for has ended"
XID = Check("gpu.health", Status.FAIL, "FatalXid", devices=(Device("GPU-0", "0000:01:00.0"),))
ECC = Check("gpu.health", Status.FAIL, "EccErrors", devices=(Device("GPU-1", "0000:02:00.0"),))
NO_REQUEST = record_to_text(Record(VERSION, repair=Repair("gpu", 1, BOOT, "Reboot")))


def showing(*checks, gpus=2):
    return Report(BOOT, {} if gpus is None else {"gpu.count": gpus}, checks=checks)


FAILING = showing(XID)


def decide(node, report=FAILING, notice="r1"):
    """Why it is not carried out, "" to act, or None for no answer."""
    found = find_request(node, notice, boot_id=report.boot_id, now=NOW)
    allowed = (Remedy.REBOOT, Remedy.RESET_GPU)
    return found and (why_not_wanted(found, report) or refusal(found, report, allowed))


@pytest.mark.parametrize(
    "spec", [None, {"unschedulable": True}, {"taints": [{"key": AUTOSCALER_UNREADY_TAINT}]}]
)
def test_request_for_a_closed_failing_node_is_carried_out(spec):
    assert decide(requested("Reboot", BOOT, spec=spec)) == ""


def test_withdrawn_request_is_answered_only_under_its_own_notice():
    node = requested("Reboot", BOOT, withdrawn=True)
    assert decide(node) is None
    assert "withdrew it" in decide(node, notice="r1-withdrawn")
    assert decide(requested("Reboot", BOOT), notice="r1-withdrawn") is None


@pytest.mark.parametrize("text", [None, "", "{", '{"version": 1}', '{"version": 2}', NO_REQUEST])
def test_old_annotation_does_nothing_once_the_record_has_no_request(text):
    annotations = {} if text is None else {STATE_ANNOTATION: text}
    assert decide({"metadata": {"uid": "u", "annotations": annotations}}) is None


def test_annotation_of_another_attempt_does_nothing():
    assert decide(requested("Reboot", BOOT, id="r2")) is None


def test_reboot_is_not_repeated_in_the_new_boot_even_if_the_fault_is_back():
    assert decide(requested("Reboot", "boot-0")) is None


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (requested("ResetGPU", "boot-0"), "another boot"),
        (requested("Reboot", BOOT, record={"node": "other"}), "an earlier Node"),
        (requested("RestartRuntime", BOOT), "repair.allow"),
        (requested("Replace", BOOT), "repair.allow"),
        (requested("touch /tmp/x", BOOT), "repair.allow"),
        (requested("Reboot", BOOT, spec={}), "open to new pods"),
        (requested("Reboot", BOOT, spec={"taints": [{"key": "other"}]}), "open to new pods"),
        (requested("Reboot", BOOT, annotations={HOLD_ANNOTATION: "true"}), "held"),
        (requested("Reboot", BOOT, annotations={HOLD_ANNOTATION: format_time(NOW + 1)}), "held"),
    ],
)
def test_request_is_turned_down_with_its_cause(node, cause):
    assert cause in decide(node)


@pytest.mark.parametrize("hold", ["false", format_time(NOW - 1)])
def test_hold_that_has_ended_stops_nothing(hold):
    assert decide(requested("Reboot", BOOT, annotations={HOLD_ANNOTATION: hold})) == ""


def test_host_without_a_boot_id_is_never_repaired():
    assert "boot id" in decide(requested("Reboot", ""), replace(FAILING, boot_id=""))


@pytest.mark.parametrize(
    ("checks", "stands"),
    [
        ([XID], True),
        ([replace(ECC, findings=(ECC, XID))], True),
        ([ECC], False),
        ([replace(XID, status=Status.UNKNOWN)], False),
        ([Check("gpu.health", Status.PASS), Check("rdma.ports", Status.FAIL, "PortDown")], False),
        ([], False),
    ],
)
def test_reboot_needs_the_very_fault_that_it_names(checks, stands):
    node = requested("Reboot", BOOT, faults={"gpu.health": "FatalXid"})
    assert decide(node, showing(*checks)) == ("" if stands else ENDED)


def test_one_standing_fault_of_several_is_enough():
    faults = {"gpu.driver": "DriverMismatch", "gpu.health": "FatalXid"}
    assert decide(requested("Reboot", BOOT, faults=faults)) == ""


@pytest.mark.parametrize(("gpu", "cause"), [("GPU-0", ""), ("0000:01:00.0", ""), ("GPU-1", ENDED)])
def test_reset_needs_its_fault_on_its_own_gpu(gpu, cause):
    node = requested("ResetGPU", BOOT, faults={"gpu.health": "FatalXid"}, devices=(gpu,))
    assert decide(node, showing(replace(XID, findings=(XID, ECC)))) == cause


@pytest.mark.parametrize(("gpus", "cause"), [(0, ""), (1, ""), (2, ENDED), (None, ENDED)])
def test_lost_gpu_is_counted_against_those_that_the_node_was_admitted_with(gpus, cause):
    admitted = {"proof": Proof(gpus=2)}
    node = requested("Reboot", BOOT, faults={"gpu.devices": "FewerGPUs"}, record=admitted)
    assert decide(node, showing(Check("gpu.devices", Status.PASS), gpus=gpus)) == cause


@pytest.mark.parametrize("faults", [{}, {BURN_IN: "BurnInFailed"}], ids=["by hand", "burn-in"])
def test_request_for_what_no_probe_shows_needs_no_failure(faults):
    assert decide(requested("Reboot", BOOT, faults=faults), showing()) == ""
