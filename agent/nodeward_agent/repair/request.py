"""Decides whether a repair request may be carried out, as pure functions.

The annotation on the report only says that there is a request. All that counts is read from the
Node, which an agent cannot write.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from nodeward_api.checks import BURN_IN, Check, Remedy, Status
from nodeward_api.holds import held_until
from nodeward_api.names import HOLD_ANNOTATION, STATE_ANNOTATION, UNREADY_TAINTS
from nodeward_api.record import NO_RECORD, Record, Repair, Request, record_from_text
from nodeward_api.report import Report
from nodeward_api.status import Reason


@dataclass(frozen=True, slots=True)
class RepairRequest:
    """A request in a Node's record, with what else that Node says."""

    request: Request
    repair: Repair
    record: Record
    node_uid: str
    closed: bool
    held: bool


def find_request(
    node: Mapping[str, Any], notice: str, *, boot_id: str, now: float
) -> RepairRequest | None:
    """Returns the request, or None if it needs no answer: it is over, or the reboot has been."""
    metadata, spec = node["metadata"], node.get("spec", {})
    annotations = metadata.get("annotations", {})
    found = record_from_text(annotations.get(STATE_ANNOTATION))
    record = found if isinstance(found, Record) else NO_RECORD
    repair = record.repair
    if repair is None or repair.request is None or repair.request.notice != notice:
        return None
    if repair.remedy == Remedy.REBOOT and boot_id and repair.boot != boot_id:
        return None
    tainted = any(taint["key"] in UNREADY_TAINTS for taint in spec.get("taints", ()))
    return RepairRequest(
        repair.request,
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
    return ""


def why_not_wanted(found: RepairRequest, report: Report) -> str:
    """Returns why the request has lapsed, or "". That is no refusal, so no remedy is used up."""
    if found.request.withdrawn:
        return "the operator withdrew it before the agent began"
    if not found.closed:
        return "the node is open to new pods"
    if found.held:
        return "the node is held"
    faults = found.request.faults.items()
    if faults and not any(_stands(check, reason, found, report) for check, reason in faults):
        return "the fault that it was made for has ended"
    return ""


def _stands(check: str, reason: str, found: RepairRequest, report: Report) -> bool:
    if reason == Reason.FEWER_GPUS:
        count = report.facts.get("gpu.count")
        return isinstance(count, int) and count < found.record.proof.gpus
    if (result := report.check(check)) is None:
        return check == BURN_IN  # which only the operator can see
    failures = result.findings or (result,)
    return any(_is_the_fault(each, reason, found.request.devices) for each in failures)


def _is_the_fault(check: Check, reason: str, devices: Collection[str]) -> bool:
    blamed = {name for each in check.devices for name in (each.uuid, each.address)}
    same_gpu = not devices or not blamed.isdisjoint(devices)
    return check.status is Status.FAIL and check.reason == reason and same_gpu
