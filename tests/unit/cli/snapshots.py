"""Snapshots for the commands' pure parts, built from the same JSON that a cluster would give."""

from dataclasses import replace

from nodeward_api.checks import Remedy
from nodeward_api.limits import Limits
from nodeward_api.pool import pool_from_json
from nodeward_api.report import report_from_json
from nodeward_cli.cluster.decisions import FleetDecisions
from nodeward_cli.cluster.leader import Leader
from nodeward_cli.cluster.snapshot import Snapshot, world_of
from nodeward_cli.cluster.workloads import workload_from_json, workloads_of
from nodeward_cli.commands.explain.account import NodeDetails, explain_node
from nodeward_cli.forecast.fleet import forecast
from nodeward_cli.forecast.node import is_failing
from nodeward_cli.terminal.progress import unseen
from nodeward_operator.policy.world import DisruptionBudget, FiledReport, Node, Owner
from tests.support import builders

NOW = 1_800_000_000.0


def machine(name, labels=None, taints=(), **report):
    node = Node(name, uid=name, labels=labels or {}, taints=tuple(taints), boot_id=builders.BOOT)
    return node, FiledReport(report_from_json(builders.report(**report)), NOW - 5, name)


def snapshot(*machines, pools=(), **limits):
    nodes = {node.name: node for node, _ in machines}
    world = world_of(map(pool_from_json, pools), nodes.values(), (), Limits(**limits), Leader())
    return Snapshot(world, nodes, {node.name: filed for node, filed in machines if filed}, NOW)


def running(name, node="a", **more):
    body = builders.pod(name, nodeName=node, **more)
    body["metadata"] |= {
        "namespace": "ns",
        "uid": name,
        "creationTimestamp": "2026-01-01T00:00:00Z",
    }
    return workload_from_json(body | {"status": {"phase": "Running"}})


def service(name, node="a", *, allowed=(), **more):
    """A Deployment's pod, with a disruption budget for each number of `allowed` evictions."""
    found = running(name, node, **more)
    owner = Owner("apps/v1", "ReplicaSet", "web", "web")
    budgets = tuple(DisruptionBudget(f"ns/keep-{n}", left) for n, left in enumerate(allowed))
    return replace(found, pod=replace(found.pod, owner=owner, budgets=budgets))


def with_node(cluster, name="a", **changes):
    return replace(cluster, nodes={**cluster.nodes, name: replace(cluster.nodes[name], **changes)})


def explained(cluster, *workloads, **details):
    fleet = FleetDecisions()
    fleet.update(cluster, cluster.nodes)
    pods = tuple(each.pod for each in workloads) if is_failing(fleet.decisions["a"]) else None
    return explain_node(cluster, "a", fleet.ledger, NodeDetails(pods=pods, **details))


def settled(cluster):
    nothing = workloads_of((), ())
    return replace(
        cluster, nodes=forecast(cluster, [cluster.world], nothing, title="", advance=unseen).nodes
    )


def admitted_and_now_failing(*live, **limits):
    admitted = settled(snapshot(machine("a"), pools=live, **limits))
    return settled(replace(admitted, reports={"a": machine("a", failing=["gpu.driver"])[1]}))


def in_need_of_a_reboot(live, names=("a",), allowed=("Reboot",)):
    """Nodes that were admitted, and now fail a check whose remedy is Reboot."""
    admitted = settled(snapshot(*map(machine, names), pools=[live]))
    fault = {"gpu.driver": {"remedy": "Reboot"}}
    reports = {}
    for name in names:
        _, filed = machine(name, failing=["gpu.driver"], checks=fault)
        reports[name] = replace(
            filed, report=replace(filed.report, remedies=tuple(map(Remedy, allowed)))
        )
    return settled(replace(admitted, reports=reports))
