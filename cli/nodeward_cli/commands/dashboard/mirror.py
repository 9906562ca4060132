"""A copy of the cluster that watches keep current, through the operator's own informer."""

import asyncio
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nodeward_api import names
from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.limits import Limits
from nodeward_api.pool import Pool, UnreadablePool, pool_from_json
from nodeward_api.retry import retrying
from nodeward_cli.cluster.leader import Leader, read_leader
from nodeward_cli.cluster.neighbours import Neighbours, read_neighbours
from nodeward_cli.cluster.snapshot import (
    ACTION_INPUTS,
    Snapshot,
    read_limits,
    together,
    world_of,
)
from nodeward_cli.cluster.workloads import daemon_from_json, workload_from_json
from nodeward_cli.scheduling import model
from nodeward_cli.scheduling import parse as for_scheduler
from nodeward_operator import policy
from nodeward_operator.cache import parse as for_operator
from nodeward_operator.cache.informer import Informer
from nodeward_operator.cache.shapes import NodeShape, ReportShape
from nodeward_operator.cache.slices import SLICES_PATH, GpuSlice, SliceIndex, slice_from_json
from nodeward_operator.cache.store import Store

_HEAD_START = 3.0  # for the first page, before the rest of the cluster is read
_POLL = 2.0
_POLL_TIMEOUT = 4.0  # so that a server that hangs is noticed soon


@dataclass(frozen=True, slots=True)
class LivePool:
    pool: Pool | UnreadablePool
    body: Json


class Mirror:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.revision = 0
        self.forbidden: dict[str, str] = {}  # what the caller may not list, and the error
        self.pools = Store(names.POOLS_PATH, _pool, self._changed)
        self.nodes = Store(names.NODES_PATH, _node, self._node_changed)
        self.reports = Store(
            names.REPORTS_PATH, for_operator.filed_report_from_json, self._node_changed
        )
        self.daemon_sets = Store(names.DAEMON_SETS_PATH, _daemon_set, self._changed)
        self.pods = Store(names.PODS_PATH, workload_from_json, self._changed)
        self.namespaces = Store("/api/v1/namespaces", _labels, self._changed)
        self.slices = Store(SLICES_PATH, slice_from_json, self._slice_changed)
        self._limits, self._leader, self._neighbours = Limits(), Leader(), Neighbours()
        self._stale_nodes: set[str] = set()
        self._informers: list[Informer[Any]] = []
        self._unreachable = ""
        self.wanted, self.complete = asyncio.Event(), asyncio.Event()  # of all beyond the map

    @property
    def problem(self) -> str:
        """Why the copy is out of date. An outage breaks every watch, so one cause is enough."""
        broken = (each.problem for each in self._informers if each.problem)
        return self._unreachable or next(broken, "")

    async def fill(self) -> None:
        """Lists what the first map needs."""
        nodes = self._list(self.nodes, shape=NodeShape, cached=True)
        await together(self._read_settings(), self._list(self.pools), nodes)

    async def follow(self) -> None:
        """Lists the rest, once the first map is out, and keeps all of it current."""
        early = [informer.run() for informer in self._informers]
        await together(self._poll(), *early, self._follow_the_rest(len(early)))

    async def _follow_the_rest(self, running: int) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wanted.wait(), _HEAD_START)

        def patiently(store: Store[Any], **how: Any) -> Awaitable[None]:
            return retrying(attempts=None)(self._list, store, **how)

        await together(
            patiently(self.reports, shape=ReportShape, cached=True),
            patiently(self.daemon_sets, optional="DaemonSets"),
            patiently(self.pods, optional="pods"),
            patiently(self.namespaces, optional="namespaces"),
            patiently(self.slices, optional="ResourceSlices"),
        )
        self.complete.set()
        await together(*(informer.run() for informer in self._informers[running:]))

    async def _list(
        self, store: Store[Any], *, shape: Any = Json, cached: bool = False, optional: str = ""
    ) -> None:
        informer = Informer(self.cluster, self.cluster.clock, store, shape=shape)
        try:
            await informer.start(cached=cached)
        except ApiError as error:
            if error.status not in (403, 404) or not optional:
                raise
            self.forbidden[optional] = str(error)
        else:
            self._informers.append(informer)

    def snapshot(self) -> Snapshot:
        """The cluster now. It shares nothing that a watch changes, so a thread may read it."""
        slices = SliceIndex(self.slices.items.values())
        parsed = {name: node for name, (node, _) in sorted(self.nodes.items.items())}
        pools = (each.pool for each in self.pools.items.values())
        daemon_sets = (each for each, _ in self.daemon_sets.items.values())
        pod_security = {
            name: labels[policy.POD_SECURITY_LABEL]
            for name, labels in self.namespaces.items.items()
            if policy.POD_SECURITY_LABEL in labels
        }
        seen = world_of(
            pools,
            parsed.values(),
            daemon_sets,
            self._limits,
            self._leader,
            pod_security,
            self._neighbours,
        )
        nodes = {
            name: for_operator.completed(node, seen, self.reports.items.get(name), slices)
            for name, node in parsed.items()
        }
        unread = {what: why for what, why in self.forbidden.items() if what in ACTION_INPUTS}
        return Snapshot(
            seen, nodes, dict(self.reports.items), self.cluster.clock.now(), self._leader, unread
        )

    def take_stale_nodes(self) -> set[str]:
        stale, self._stale_nodes = self._stale_nodes, set()
        return stale

    async def _poll(self) -> None:
        """Reads the limits and the Lease, which a viewer may have no right to watch."""
        while True:
            await asyncio.sleep(_POLL)
            try:
                async with asyncio.timeout(_POLL_TIMEOUT):
                    await self._read_settings()
            except (NodewardError, TimeoutError) as error:
                self._unreachable = str(error) or "the API server does not answer"
            else:
                self._unreachable = ""

    async def _read_settings(self) -> None:
        limits, leader = await read_limits(self.cluster), await read_leader(self.cluster)
        settings = (
            limits,
            leader,
            await read_neighbours(self.cluster, replaces=bool(limits.replace)),
        )
        self.revision += settings != (self._limits, self._leader, self._neighbours)
        self._limits, self._leader, self._neighbours = settings

    def _changed(self, *_: object) -> None:
        self.revision += 1

    def _slice_changed(self, _name: str, old: GpuSlice | None, new: GpuSlice | None) -> None:
        for each in filter(None, (old, new)):
            self._node_changed(each.node)

    def _node_changed(self, name: str, *_: object) -> None:
        self.revision += 1
        self._stale_nodes.add(name)


def _pool(body: Json) -> LivePool:
    return LivePool(pool_from_json(body), body)


def _node(body: Json) -> tuple[policy.Node, model.SchedulerNode]:
    return for_operator.node_from_json(body), for_scheduler.node_from_json(body)


def _daemon_set(body: Json) -> tuple[policy.DaemonSet, model.SchedulerPod]:
    return for_operator.daemon_set_from_json(body), daemon_from_json(body)


def _labels(body: Json) -> Mapping[str, str]:
    return dict(body["metadata"].get("labels", {}))
