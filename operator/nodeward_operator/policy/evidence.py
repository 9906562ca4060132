"""Gathers what can be believed about a node right now, from its report and its record."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from nodeward_api.checks import Check, Status
from nodeward_api.facts import CUSTOM_PREFIX, FACTS, Facts, FactType, FactValue
from nodeward_api.record import Record
from nodeward_api.report import Report
from nodeward_api.status import Reason
from nodeward_api.units import format_time
from nodeward_operator.policy.world import FiledReport, Node

STALE_AFTER = 15 * 60

_LOOK_AT_THE_AGENT = "check the nodeward-agent pod on this node"
_NO_REPORT = Check(
    "report", Status.UNKNOWN, Reason.NO_REPORT, "the node has no report", _LOOK_AT_THE_AGENT
)
_REBOOTED = Check(
    "report",
    Status.UNKNOWN,
    Reason.REBOOTED,
    "the node has rebooted, and its report is from another boot",
    f"if this lasts, {_LOOK_AT_THE_AGENT}",
)


@dataclass(frozen=True, slots=True)
class Evidence:
    node: Node
    record: Record
    labels: Mapping[str, str]  # as they would be without nodeward
    facts: Facts
    report: Report | None = None
    written: float = 0.0
    missing: Check | None = None  # why there is no report

    @property
    def gpus(self) -> int | None:
        """The GPU count from the host alone: no annotation can vouch for a card."""
        count = self.report.facts.get("gpu.count") if self.report else None
        return count if isinstance(count, int) and 0 <= count <= 1024 else None

    @property
    def lost_gpus(self) -> bool:
        """True if it has fewer GPUs than it was admitted with, and nobody has accepted that."""
        gpus = self.gpus
        return (
            gpus is not None and gpus < self.record.proof.gpus and gpus != self.node.accepted_gpus
        )

    @property
    def failed_probes(self) -> Set[str]:
        """The custom probes whose facts are missing because they did not succeed."""
        return {
            check.name
            for check in (self.report.checks if self.report else ())
            if check.status is not Status.PASS and check.name.startswith(CUSTOM_PREFIX)
        }

    def run_of(self, check: Check) -> str:
        """Names the run that gave this result. One that is not cached is new in each report."""
        return check.run or str(int(self.written))


def gather(node: Node, record: Record, filed: FiledReport | None, now: float) -> Evidence:
    labels = labels_without_nodeward(node, record)
    if filed is None or filed.owner != node.uid:
        return Evidence(node, record, labels, {}, missing=_NO_REPORT)
    if stale := staleness(node, filed, now):
        return Evidence(node, record, labels, {}, missing=stale)
    facts = filed.report.facts
    if node.stated_facts:
        facts = {**facts, **{name: _stated(name, text) for name, text in node.stated_facts}}
    return Evidence(node, record, labels, facts, filed.report, filed.written)


def staleness(node: Node, filed: FiledReport, now: float) -> Check | None:
    """Why the report is too old to believe, if it is."""
    if node.boot_id and filed.report.boot_id != node.boot_id:
        return _REBOOTED
    if now >= filed.written + STALE_AFTER:
        message = f"the node's last report is from {format_time(filed.written)}"
        return Check("report", Status.UNKNOWN, Reason.STALE_REPORT, message, _LOOK_AT_THE_AGENT)
    return None


def labels_without_nodeward(node: Node, record: Record) -> Mapping[str, str]:
    """The labels that selectors see, so that no pool keeps a member by a label that it gave."""
    labels = dict(node.labels)
    for key, mark in record.labels.items():
        if labels.get(key) != mark.expected:
            continue
        if mark.before is None:
            labels.pop(key, None)
        else:
            labels[key] = mark.before
    return labels


def _stated(name: str, text: str) -> FactValue:
    if name in FACTS and FACTS[name].type is FactType.LIST:
        return tuple(item.strip() for item in text.split(","))
    return text.strip()
