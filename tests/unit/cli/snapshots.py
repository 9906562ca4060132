"""Snapshots for the commands' pure parts, built from the same JSON that a cluster would give."""

from nodeward_api.limits import Limits
from nodeward_api.pool import pool_from_json
from nodeward_api.report import report_from_json
from nodeward_cli.cluster.leader import Leader
from nodeward_cli.cluster.snapshot import Snapshot, world_of
from nodeward_operator.policy.world import FiledReport, Node
from tests.support import builders

NOW = 1_800_000_000.0


def machine(name, labels=None, taints=(), **report):
    node = Node(name, uid=name, labels=labels or {}, taints=tuple(taints), boot_id=builders.BOOT)
    return node, FiledReport(report_from_json(builders.report(**report)), NOW - 5, name)


def snapshot(*machines, pools=(), **limits):
    nodes = {node.name: node for node, _ in machines}
    world = world_of(map(pool_from_json, pools), nodes.values(), (), Limits(**limits), Leader())
    return Snapshot(world, nodes, {node.name: filed for node, filed in machines if filed}, NOW)
