"""The cluster as the operator sees it, read once."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from nodeward_api import names
from nodeward_api.api_errors import ApiError, NotInstalledError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.limits import Limits, limits_from_data, missing_limits
from nodeward_api.pool import Pool, UnreadablePool, pool_from_json
from nodeward_api.status import ConditionType, State
from nodeward_api.wait import Wait
from nodeward_cli.cluster.leader import Leader, read_leader
from nodeward_cli.cluster.namespaces import read_namespaces
from nodeward_cli.cluster.neighbours import Neighbours, read_neighbours
from nodeward_cli.terminal.progress import Advance, unseen
from nodeward_operator.cache.parse import (
    completed,
    daemon_set_from_json,
    filed_report_from_json,
    node_from_json,
)
from nodeward_operator.cache.slices import SLICES_PATH, SliceIndex, slice_from_json
from nodeward_operator.policy import (
    POD_SECURITY_LABEL,
    DaemonSet,
    FiledReport,
    Ledger,
    Node,
    World,
    installers_among,
)

Visit = Callable[[Json], object]
_NO_NEIGHBOURS = Neighbours()

# Values for `may_lack`. Without the first, states are right, but marks and actions may not be.
ACTION_INPUTS = ("DaemonSets", "limits")
ALL_BUT_NODES = ("pools", "reports", *ACTION_INPUTS)


@dataclass(frozen=True, slots=True)
class Snapshot:
    world: World
    nodes: Mapping[str, Node]  # in the order of their names
    reports: Mapping[str, FiledReport]
    now: float
    leader: Leader = field(default_factory=Leader)
    unread: Mapping[str, str] = field(default_factory=dict)  # what could not be read, and why
    api_groups: frozenset[str] = frozenset()
    statuses: Mapping[str, Json] = field(default_factory=dict)  # of the pools, as stored

    @property
    def operator_running(self) -> bool | None:
        return self.leader.running

    def ledger_for(self, wait: Wait | None) -> Ledger:
        """The budget of a node with this wait, by what the operator has stored of the pools."""
        admitted = {
            pool: sum(status.get(state.lower(), 0) for state in State if state.admitted)
            for pool, status in self.statuses.items()
        }
        halted = {
            p for p, s in self.statuses.items() if condition(s, ConditionType.EVICTION_HALTED)
        }
        return Ledger.implied(admitted, halted, wait)


def condition(status: Json, kind: ConditionType) -> Json | None:
    """The pool's condition, if it is True."""
    conditions = status.get("conditions", ())
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, "True")), None)


def world_of(
    pools: Iterable[Pool | UnreadablePool],
    nodes: Iterable[Node],
    daemon_sets: Iterable[DaemonSet],
    limits: Limits,
    leader: Leader,
    pod_security: Mapping[str, str] | None = None,
    neighbours: Neighbours = _NO_NEIGHBOURS,
) -> World:
    """The policy's view of the cluster. A pool that only nodes' records name is deleted."""
    by_name = {pool.name: pool for pool in sorted(pools, key=lambda pool: pool.name)}
    recorded = {name for node in nodes for name in node.known_record.pools}
    return World(
        by_name,
        frozenset(recorded - by_name.keys()),
        installers_among([*daemon_sets, *neighbours.modules], limits, pod_security or {}),
        limits,
        leader.since,
        slurm=neighbours.slurm,
        replacements=neighbours.replacements,
    )


@dataclass(slots=True)
class _Reading:
    pools: list[Pool | UnreadablePool] = field(default_factory=list)
    statuses: dict[str, Json] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    reports: dict[str, FiledReport] = field(default_factory=dict)
    daemon_sets: list[DaemonSet] = field(default_factory=list)
    slices: SliceIndex = field(default_factory=SliceIndex)
    slices_forbidden: str = ""
    limits: Limits = field(default_factory=Limits)
    leader: Leader = field(default_factory=Leader)
    pod_security: dict[str, str] = field(default_factory=dict)

    def pool(self, body: Json) -> None:
        self.pools.append(pool_from_json(body))
        self.statuses[body["metadata"]["name"]] = body.get("status", {})

    def node(self, body: Json) -> None:
        self.nodes[body["metadata"]["name"]] = node_from_json(body)

    def report(self, body: Json) -> None:
        if filed := filed_report_from_json(body):
            self.reports[body["metadata"]["name"]] = filed

    def gpu_slice(self, body: Json) -> None:
        if found := slice_from_json(body):
            self.slices.add(found)

    async def find_slices(self, cluster: Cluster, only_node: str) -> None:
        narrow = f"spec.nodeName={only_node}" if only_node else ""
        try:
            await visit_all(cluster, SLICES_PATH, self.gpu_slice, fieldSelector=narrow)
        except ApiError as error:
            if error.status == 403:
                self.slices_forbidden = str(error)
            elif error.status != 404:  # before Kubernetes 1.34
                raise

    def daemon_set(self, body: Json) -> None:
        self.daemon_sets.append(daemon_set_from_json(body))

    async def find_limits(self, cluster: Cluster) -> None:
        self.limits = await read_limits(cluster)

    async def find_pod_security(self, cluster: Cluster) -> None:
        for name, labels in (await read_namespaces(cluster) or {}).items():
            if POD_SECURITY_LABEL in labels:
                self.pod_security[name] = labels[POD_SECURITY_LABEL]

    async def find_leader(self, cluster: Cluster) -> None:
        self.leader = await read_leader(cluster)


async def read_snapshot(
    cluster: Cluster,
    *,
    on_pool: Visit | None = None,
    on_node: Visit | None = None,
    on_pod: Visit | None = None,
    on_daemon_set: Visit | None = None,
    only_node: str = "",
    may_lack: Collection[str] = (),
    advance: Advance = unseen,
) -> Snapshot:
    """Reads the cluster. Each `on_` callback sees every such object; only `on_pod` reads pods.

    The parts in `may_lack` may be forbidden or not installed. They are then noted in `unread`.
    """
    read, unread = _Reading(), dict[str, str]()
    narrow = {"fieldSelector": f"metadata.name={only_node}"} if only_node else {}

    async def optional(what: str, reading: Awaitable[None]) -> None:
        try:
            await reading
        except ApiError as error:
            out_of_reach = error.status == 403 or isinstance(error, NotInstalledError)
            if what not in may_lack or not out_of_reach:
                raise
            unread[what] = str(error)

    async def read_pods() -> None:
        if on_pod:
            await visit_all(cluster, names.PODS_PATH, on_pod, advance)

    pool, daemon_set = _both(read.pool, on_pool), _both(read.daemon_set, on_daemon_set)
    await together(
        visit_all(cluster, names.NODES_PATH, _both(read.node, on_node), advance, **narrow),
        optional("pools", visit_all(cluster, names.POOLS_PATH, pool)),
        optional("reports", visit_all(cluster, names.REPORTS_PATH, read.report, advance, **narrow)),
        optional("DaemonSets", visit_all(cluster, names.DAEMON_SETS_PATH, daemon_set)),
        optional("limits", read.find_limits(cluster)),
        read.find_slices(cluster, only_node),
        read.find_leader(cluster),
        read.find_pod_security(cluster),
        read_pods(),
    )
    neighbours = await read_neighbours(cluster, replaces=read.limits.replace is not None)
    world = world_of(
        read.pools,
        read.nodes.values(),
        read.daemon_sets,
        read.limits,
        read.leader,
        read.pod_security,
        neighbours,
    )
    nodes = {
        name: completed(node, world, read.reports.get(name), read.slices)
        for name, node in sorted(read.nodes.items())
    }
    specs = (pool.spec for pool in read.pools if isinstance(pool, Pool))
    if read.slices_forbidden and any("gpu.advertised" in spec.check_names for spec in specs):
        unread["ResourceSlices"] = read.slices_forbidden
    now = cluster.clock.now()
    more = (read.leader, unread, neighbours.groups, read.statuses)
    return Snapshot(world, nodes, read.reports, now, *more)


async def read_limits(cluster: Cluster) -> Limits:
    body = await cluster.find(f"{names.CONFIG_MAPS_PATH}/{names.LIMITS_CONFIG_MAP}")
    return limits_from_data(body.get("data", {})) if body else missing_limits(Limits())


def _both(ours: Visit, theirs: Visit | None) -> Visit:
    def visit(body: Json) -> None:
        ours(body)
        if theirs:
            theirs(body)

    return visit


async def visit_all(
    cluster: Cluster, path: str, visit: Visit, advance: Advance = unseen, **query: str
) -> None:
    """Calls `visit` for each object, a page at a time, and reports the progress."""
    done = 0
    options: dict[str, Any] = {"limit": "500", **query}
    async for page in cluster.pages(path, **options):
        for body in page["items"]:
            visit(body)
        done += len(page["items"])
        left = page["metadata"].get("remainingItemCount") if page["metadata"].get("continue") else 0
        advance(f"Reading {path.rpartition('/')[2]}", done, None if left is None else done + left)


async def together(*jobs: Awaitable[object]) -> None:
    """Runs the jobs at once. Unlike with gather, the first failure cancels the others."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
