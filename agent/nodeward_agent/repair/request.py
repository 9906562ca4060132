"""Decides whether a repair request may be carried out, as pure functions.

The annotation on the report only says that there is a request. All that counts is read from the
Node, which an agent cannot write.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from nodeward_api.checks import Remedy
from nodeward_api.holds import held_until
from nodeward_api.names import HOLD_ANNOTATION, STATE_ANNOTATION, UNREADY_TAINTS
from nodeward_api.record import NO_RECORD, Record, Repair, record_from_text
from nodeward_api.repair import BurnInState, RepairPhase
from nodeward_api.report import Report

_LINK_CHECKS = ("gpu.links", "rdma.ports")
_PCIE_LANES = "gpu.pcieLanes"


@dataclass(frozen=True, slots=True)
class RepairRequest:
    """A request in a Node's record, with what else that Node says."""

    repair: Repair
    record: Record
    node_uid: str
    closed: bool
    held: bool


def find_request(
    node: Mapping[str, Any], request_id: str, *, boot_id: str, now: float
) -> RepairRequest | None:
    """Returns the request, or None if it needs no answer: it is over, or the reboot has been."""
    metadata, spec = node["metadata"], node.get("spec", {})
    annotations = metadata.get("annotations", {})
    found = record_from_text(annotations.get(STATE_ANNOTATION))
    record = found if isinstance(found, Record) else NO_RECORD
    repair = record.repair
    if repair is None or repair.phase is not RepairPhase.REQUESTED or repair.id != request_id:
        return None
    if repair.remedy == Remedy.REBOOT and boot_id and repair.boot != boot_id:
        return None
    tainted = any(taint["key"] in UNREADY_TAINTS for taint in spec.get("taints", ()))
    return RepairRequest(
        repair,
        record,
        metadata["uid"],
        closed=tainted or spec.get("unschedulable", False),
        held=held_until(annotations.get(HOLD_ANNOTATION)) > now,
    )


def refusal(request: RepairRequest, report: Report, allowed: Collection[Remedy]) -> str:
    """Returns why the request must not be carried out, or "". `report` is from a fresh probe."""
    repair = request.repair
    if request.record.node != request.node_uid:
        return "the request was made for an earlier Node of this name"
    if not report.boot_id:
        return "the host's boot id cannot be read; check --host-root"
    if repair.boot != report.boot_id:
        return "the request was made for another boot of this host"
    if repair.remedy not in allowed:
        return f"this node's agent does not allow {repair.remedy}; see repair.allow in its config"
    if not request.closed:
        return "the node is open to new pods"
    if request.held:
        return 'the node is held; end that with "nodeward release"'
    if not (repair.manual or report.failing or _fails_for_the_operator(request.record, report)):
        return "no check fails any more"
    return ""


def _fails_for_the_operator(record: Record, report: Report) -> bool:
    """True for a failure that no probe shows, such as a Node condition or a GPU that has gone."""
    if record.burn_in and record.burn_in.state is BurnInState.FAILED:
        return True
    return any(
        report.check(name) is None
        or (name == "gpu.devices" and len(report.gpus) < record.proof.gpus)
        or (name in _LINK_CHECKS and _has_fewer_links(report, record.proof.links))
        for name in record.failing
    )


def _has_fewer_links(report: Report, admitted_with: Mapping[str, int]) -> bool:
    widths = [gpu.pcie_width or 0 for gpu in report.gpus]
    counts = {**report.facts, _PCIE_LANES: sum(widths) if all(widths) else None}
    return any(
        isinstance(count := counts.get(name), int) and count < before
        for name, before in admitted_with.items()
    )
