"""Which repair requests an agent takes up, refuses, or leaves unanswered."""

from dataclasses import replace

import pytest

from nodeward_agent.repair.request import find_request, refusal
from nodeward_api.checks import Check, Remedy, Status
from nodeward_api.names import AUTOSCALER_UNREADY_TAINT, HOLD_ANNOTATION, STATE_ANNOTATION
from nodeward_api.record import BurnIn, Proof
from nodeward_api.repair import BurnInState, RepairPhase
from nodeward_api.report import Gpu, Report
from nodeward_api.units import format_time
from tests.agent.repair_requests import requested

BOOT, NOW = "boot-1", 1_800_000_000
PASSES = tuple(Check(name, Status.PASS) for name in ("gpu.devices", "gpu.links", "rdma.ports"))
HEALTHY = Report(BOOT, {"net.rdmaPorts": 8}, (Gpu("a", pcie_width=16),) * 2, PASSES)
FAILING = replace(HEALTHY, checks=(*PASSES, Check("gpu.health", Status.FAIL)))
ADMITTED = Proof(gpus=2, links={"net.rdmaPorts": 8, "gpu.pcieLanes": 32})


def decide(node, report=FAILING, allowed=(Remedy.REBOOT, Remedy.RESET_GPU)):
    """The cause of the refusal, "" to act, or None for no answer."""
    request = find_request(node, "r1", boot_id=report.boot_id, now=NOW)
    return request and refusal(request, report, allowed)


@pytest.mark.parametrize(
    "spec", [None, {"unschedulable": True}, {"taints": [{"key": AUTOSCALER_UNREADY_TAINT}]}]
)
def test_request_for_a_closed_failing_node_is_carried_out(spec):
    assert decide(requested("Reboot", BOOT, spec=spec)) == ""


@pytest.mark.parametrize("phase", [each for each in RepairPhase if each != "Requested"])
def test_only_the_phase_requested_asks_for_anything(phase):
    assert decide(requested("Reboot", BOOT, phase=phase)) is None


@pytest.mark.parametrize("text", [None, "", "{", '{"version": 1}', '{"version": 2}'])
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
        (requested("Reboot", BOOT, spec={}, manual=True), "open to new pods"),
        (requested("Reboot", BOOT, annotations={HOLD_ANNOTATION: "true"}, manual=True), "held"),
        (requested("Reboot", BOOT, annotations={HOLD_ANNOTATION: format_time(NOW + 1)}), "held"),
    ],
)
def test_request_is_refused_with_its_cause(node, cause):
    assert cause in decide(node)


@pytest.mark.parametrize("hold", ["false", format_time(NOW - 1)])
def test_hold_that_has_ended_stops_nothing(hold):
    assert decide(requested("Reboot", BOOT, annotations={HOLD_ANNOTATION: hold})) == ""


def test_host_without_a_boot_id_is_never_repaired():
    assert "boot id" in decide(requested("Reboot", ""), replace(FAILING, boot_id=""))


@pytest.mark.parametrize("check", ["gpu.devices", "gpu.links", "rdma.ports"])
def test_node_that_passes_again_is_not_rebooted(check):
    node = requested("Reboot", BOOT, record={"failing": {check: ""}, "proof": ADMITTED})
    assert decide(node, HEALTHY) == "no check fails any more"


def test_unknown_is_no_failure():
    report = replace(HEALTHY, checks=(Check("gpu.health", Status.UNKNOWN),))
    node = requested("Reboot", BOOT, record={"failing": {"gpu.health": ""}})
    assert decide(node, report) == "no check fails any more"


@pytest.mark.parametrize(
    ("check", "changes"),
    [
        ("gpu.advertised", {}),
        ("condition.KernelDeadlock", {}),
        ("gpu.devices", {"gpus": HEALTHY.gpus[:1]}),
        ("gpu.links", {"gpus": (Gpu("a", pcie_width=8),) * 2}),
        ("rdma.ports", {"facts": {"net.rdmaPorts": 7}}),
    ],
)
def test_failure_that_only_the_operator_sees_counts(check, changes):
    node = requested("Reboot", BOOT, record={"failing": {check: ""}, "proof": ADMITTED})
    assert decide(node, replace(HEALTHY, **changes)) == ""


@pytest.mark.parametrize("state", BurnInState)
def test_idle_node_that_looks_healthy_is_repaired_only_if_its_burn_in_failed(state):
    node = requested("Reboot", BOOT, record={"burn_in": BurnIn(state, "dcgm", 1)})
    assert (decide(node, HEALTHY) == "") is (state is BurnInState.FAILED)


def test_repair_by_hand_needs_no_failure():
    assert decide(requested("Reboot", BOOT, manual=True), HEALTHY) == ""
