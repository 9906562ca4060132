"""The workers as they would be without nodeward: their facts, and the marks set by hand."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_api.checks import GPU_CHECKS, Check, Status
from nodeward_api.facts import Facts
from nodeward_api.pool import Requirement
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_operator.policy import Taint, gather, holds, is_control_plane

# Programs own these keys: Kubernetes itself, clouds, autoscalers and feature discovery.
_SET_BY_PROGRAMS = re.compile(
    r"([^/]*\.)?(kubernetes\.io|k8s\.io|nodeward\.io|nvidia\.com|amd\.com|intel\.com|karpenter\.sh"
    r"|k8s\.aws|amazonaws\.com|eksctl\.io|google\.com|gke\.io|azure\.com|k3s\.io|cattle\.io"
    r"|openshift\.io|x-k8s\.io|cilium\.io|talos\.dev|microk8s\.io)/"
)
_SET_BY_PEOPLE = re.compile(r"(([^/]*\.)?node-restriction|node-role)\.kubernetes\.io/")
_GPU_TAINTS = ("nvidia.com/gpu", "amd.com/gpu")

Label = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Survey:
    facts: Mapping[str, Facts]  # of the workers that have a report to believe
    gpu_failures: Mapping[str, Check]
    unreported: tuple[str, ...]
    labels: Mapping[Label, frozenset[str]]  # with the nodes that carry each
    taints: Mapping[Taint, frozenset[str]]

    def matching(self, *requirements: Requirement) -> frozenset[str]:
        return frozenset(
            node
            for node, facts in self.facts.items()
            if all(holds(each, facts) for each in requirements)
        )


def survey_of(snapshot: Snapshot) -> Survey:
    facts, failures, unreported = {}, {}, []
    labels: dict[Label, set[str]] = defaultdict(set)
    taints: dict[Taint, set[str]] = defaultdict(set)
    for name, node in snapshot.nodes.items():
        if is_control_plane(node):
            continue
        record = node.known_record
        evidence = gather(node, record, snapshot.reports.get(name), snapshot.now)
        if evidence.report:
            facts[name] = evidence.facts
            for check in reversed(evidence.report.checks):
                if check.name in GPU_CHECKS and check.status is Status.FAIL:
                    failures[name] = check
        else:
            unreported.append(name)
        for label in evidence.labels.items():
            labels[label].add(name)
        for taint in node.taints:
            if taint.effect != "NoExecute" and taint.id not in record.taints:
                taints[Taint(taint.key, taint.value, taint.effect)].add(name)
    return Survey(
        facts,
        failures,
        tuple(unreported),
        {each: frozenset(labels[each]) for each in sorted(labels) if _by_hand(each[0])},
        {
            each: frozenset(taints[each])
            for each in sorted(taints, key=str)
            if _by_hand(each.key) or each.key in _GPU_TAINTS
        },
    )


def _by_hand(key: str) -> bool:
    return not _SET_BY_PROGRAMS.match(key) or bool(_SET_BY_PEOPLE.match(key))
