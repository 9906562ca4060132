"""Gives the result of one check or requirement: the agent's, or one judged from the Node."""

from nodeward_api.checks import CONDITION_PREFIX, REQUIRE, Check, Harm, Status
from nodeward_api.names import FACT_ANNOTATION_PREFIX
from nodeward_api.pool import Requirement
from nodeward_api.report import Gpu, Report
from nodeward_api.status import Reason
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.matching import as_text, holds
from nodeward_operator.policy.operands import are_paused_for
from nodeward_operator.policy.vendors import AMD, NVIDIA
from nodeward_operator.policy.world import Node

ADVERTISED = "gpu.advertised"
DEVICES = "gpu.devices"

# For each check, what it compares with the node's admission, and that in words.
_PCIE_LANES = "gpu.pcieLanes"
_LINKS = {
    "rdma.ports": {"net.rdmaPorts": "active RDMA ports", "net.rdmaRate": "Gb/s on each RDMA port"},
    "gpu.links": {"gpu.nvlinks": "NVLinks", _PCIE_LANES: "PCIe lanes to its GPUs"},
}


def check_result(name: str, evidence: Evidence) -> Check:
    node, report = evidence.node, evidence.report
    if report is None:
        return evidence.missing or _not_reported(name)
    if name == DEVICES and evidence.lost_gpus:
        return _fewer_gpus(evidence)
    if name == ADVERTISED:
        if are_paused_for(evidence.record.repair):
            return Check(name, Status.UNKNOWN, Reason.REPAIRING, "the device plugin is paused")
        return _advertised(node, report)
    if name.startswith(CONDITION_PREFIX):
        return _condition(name, node)
    result = report.check(name) or _not_reported(name)
    if name in _LINKS and result.status is not Status.FAIL:
        return _fewer_links(name, evidence) or result
    return result


def links_now(check: str, evidence: Evidence) -> dict[str, int]:
    """The counts of ports and links that this check compares, as far as the report has them."""
    report = evidence.report
    if report is None or check not in _LINKS:
        return {}
    widths = [gpu.pcie_width or 0 for gpu in report.gpus]
    found = {**report.facts, _PCIE_LANES: sum(widths) if all(widths) else None}
    return {
        name: count
        for name in _LINKS[check]
        if isinstance(count := found.get(name), int) and 0 <= count < 2**20
    }


def _fewer_links(check: str, evidence: Evidence) -> Check | None:
    node, before = evidence.node, evidence.record.proof.links
    for name, count in links_now(check, evidence).items():
        if count < before.get(name, 0) and not node.accepts_links:
            words = _LINKS[check][name]
            return Check(
                check,
                Status.FAIL,
                Reason.FEWER_LINKS,
                f"the node was admitted with {before[name]} {words} and now has {count}",
                f'check the cables; if this is meant, run "nodeward accept node/{node.name}"',
                harm=Harm.RISK,
            )
    return None


def requirement_result(requirement: Requirement, evidence: Evidence) -> Check:
    if evidence.missing:
        return evidence.missing
    met = holds(requirement, evidence.facts, evidence.failed_probes)
    if met is None:
        return unknown_fact(REQUIRE, requirement.fact)
    if met:
        return Check(REQUIRE, Status.PASS)
    found = as_text(evidence.facts.get(requirement.fact, "none"))[:100]
    message = f"the pool requires {requirement}, and the node has {found}"
    hint = "change the node, or the pool's require"
    return Check(REQUIRE, Status.FAIL, Reason.REQUIREMENT_MISSED, message, hint)


def unknown_fact(check: str, fact: str) -> Check:
    return Check(
        check,
        Status.UNKNOWN,
        Reason.FACT_UNKNOWN,
        f"the fact {fact} could not be read",
        f"see the node's report, or state it in the annotation {FACT_ANNOTATION_PREFIX}{fact}",
    )


def _not_reported(name: str) -> Check:
    message = f"the agent does not report the check {name}"
    hint = "add it to the agent's config, or upgrade the agent"
    return Check(name, Status.UNKNOWN, Reason.NOT_REPORTED, message, hint)


def _fewer_gpus(evidence: Evidence) -> Check:
    return Check(
        DEVICES,
        Status.FAIL,
        Reason.FEWER_GPUS,
        f"the node was admitted with {evidence.record.proof.gpus} GPUs and now has {evidence.gpus}",
        f'check the cards; if this is meant, run "nodeward accept node/{evidence.node.name}"',
    )


def _condition(name: str, node: Node) -> Check:
    kind = name.removeprefix(CONDITION_PREFIX)
    status = dict(node.conditions).get(kind)
    if status == "False":
        return Check(name, Status.PASS)
    if status == "True":
        message = f"the Node condition {kind} is True"
        hint = f'"kubectl describe node {node.name}" has its message'
        return Check(name, Status.FAIL, Reason.CONDITION_TRUE, message, hint)
    message = f"the Node condition {kind} is {'Unknown' if status else 'not set'}"
    hint = "check the program that sets it, such as node-problem-detector"
    return Check(name, Status.UNKNOWN, Reason.CONDITION_UNKNOWN, message, hint)


def _advertised(node: Node, report: Report) -> Check:
    """Passes if a DRA driver offers every GPU, or the device plugin every device."""
    vendor = NVIDIA if any(gpu.vendor == NVIDIA.name for gpu in report.gpus) else AMD
    gpus = [gpu for gpu in report.gpus if gpu.vendor == vendor.name]
    if not gpus:
        if "gpu.count" in report.facts:
            return Check(ADVERTISED, Status.SKIPPED)
        return Check(ADVERTISED, Status.UNKNOWN, Reason.FACT_UNKNOWN, "the GPUs are not known")
    if node.sliced_gpus >= len(gpus):
        return Check(ADVERTISED, Status.PASS)
    resources = [each for each in node.gpu_resources if each[0].startswith(vendor.resources)]
    devices = sum(_devices_of(gpu, node) for gpu in gpus)
    offered = sum(count // _replicas(node, name) for name, count, _ in resources)
    unhealthy = [name for name, count, capacity in resources if count < capacity]
    source = "device plugin"
    if node.sliced_gpus and not offered:
        source = "DRA driver"
        message = f"the ResourceSlices offer {node.sliced_gpus} of the node's {len(gpus)} GPUs"
    elif offered < devices:
        message = f"the kubelet offers {offered} of the node's {devices} GPU devices"
    elif unhealthy:
        message = f"the device plugin marks some of {unhealthy[0]} unhealthy"
    else:
        return Check(ADVERTISED, Status.PASS)
    hint = f"check the {vendor.name.upper()} {source}'s pod on this node"
    return Check(ADVERTISED, Status.FAIL, Reason.NOT_ADVERTISED, message, hint, harm=Harm.STARTS)


def _devices_of(gpu: Gpu, node: Node) -> int:
    """How many devices the device plugin should make of this GPU."""
    if gpu.mig_devices is None or node.labels.get("nvidia.com/mig.strategy") == "none":
        return gpu.partitions or 1
    return gpu.mig_devices


def _replicas(node: Node, resource: str) -> int:
    """How often time slicing offers each device, as GPU Feature Discovery's label says."""
    text = node.labels.get(f"{resource.removesuffix('.shared')}.replicas", "")
    return max(1, int(text)) if text.isdecimal() else 1
