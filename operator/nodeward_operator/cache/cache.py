"""The operator's picture of the cluster, and which nodes each change calls for a look at."""

import time
from dataclasses import dataclass, replace
from typing import Any

from nodeward_api import names
from nodeward_api.checks import Status
from nodeward_api.cluster import Cluster, Json
from nodeward_api.limits import Limits, limits_from_data
from nodeward_api.pool import Pool, UnreadablePool, pool_from_json
from nodeward_operator.cache.parse import (
    daemon_set_from_json,
    filed_report_from_json,
    node_from_json,
)
from nodeward_operator.cache.store import Store
from nodeward_operator.cache.watches import Watches
from nodeward_operator.policy import installers_among
from nodeward_operator.policy.world import FiledReport, Node, World
from nodeward_operator.work.queue import Urgency, WorkQueue

LIMITS_KEY = f"{names.NAMESPACE}/{names.LIMITS_CONFIG_MAP}"


@dataclass(frozen=True, slots=True)
class StoredPool:
    pool: Pool | UnreadablePool
    uid: str
    version: str
    status: Json


class Cache:
    def __init__(self, cluster: Cluster, queue: WorkQueue) -> None:
        self._queue = queue
        self.world = World({})
        self.nodes = Store(names.NODES_PATH, node_from_json, self._node_changed)
        self.reports = Store(names.REPORTS_PATH, filed_report_from_json, self._report_changed)
        self.pools = Store(names.POOLS_PATH, _stored_pool, self._rebuild)
        self.limits = Store(names.CONFIG_MAPS_PATH, _limits, self._rebuild)
        self.crds = Store(names.CRDS_PATH, _usable_crd, self._crd_changed, metadata_only=True)
        self._daemon_sets = Store(names.DAEMON_SETS_PATH, daemon_set_from_json, self._rebuild)
        stores: list[Store[Any]] = [self.crds, self.pools, self.limits, self._daemon_sets]
        self.watches = Watches(cluster, [*stores, self.reports, self.nodes], self.start_afresh)

    @property
    def trusted(self) -> bool:
        """Pools and reports vanish with their CRD, which says nothing of what the admin wants."""
        return self.watches.current and len(self.crds.items) == 2

    def start_afresh(self) -> None:
        """After any time in which something may have been missed."""
        self._become(replace(self.world, watching_since=time.time()))

    def prove_deleted(self, pool: str) -> None:
        self._become(replace(self.world, deleted={*self.world.deleted, pool}))

    def _become(self, world: World) -> None:
        if world != self.world:
            self.world = world
            self._queue.add_all(self.nodes.items, Urgency.SWEEP)

    def _rebuild(self, *_: object) -> None:
        limits = self.limits.items.get(LIMITS_KEY, Limits())
        daemon_sets = (each for _, each in sorted(self._daemon_sets.items.items()))
        self._become(
            replace(
                self.world,
                pools={name: stored.pool for name, stored in sorted(self.pools.items.items())},
                deleted=self.world.deleted - self.pools.items.keys(),
                repair_daemon_sets=installers_among(list(daemon_sets), limits, {}),
                limits=limits,
            )
        )

    def _crd_changed(self, *_: object) -> None:
        self.start_afresh()

    def _node_changed(self, name: str, old: Node | None, new: Node | None) -> None:
        urgent = old and new and _alarms(old) != _alarms(new)
        self._queue.add(name, Urgency.FAULT if urgent else Urgency.SINGLE)

    def _report_changed(self, name: str, old: FiledReport | None, new: FiledReport | None) -> None:
        urgent = old and new and _findings(new) - _findings(old)
        self._queue.add(name, Urgency.FAULT if urgent else Urgency.SINGLE)


def _alarms(node: Node) -> object:
    return node.boot_id, node.held_until, node.conditions, node.gpu_resources


def _findings(filed: FiledReport) -> set[object]:
    failing = (check.name for check in filed.report.checks if check.status is Status.FAIL)
    return {*failing, *filed.report.facts.items()}  # any fact may be one that a pool requires


def _stored_pool(body: Json) -> StoredPool:
    metadata = body["metadata"]
    return StoredPool(
        pool_from_json(body), metadata["uid"], metadata["resourceVersion"], body.get("status", {})
    )


def _limits(body: Json) -> Limits | None:
    ours = body["metadata"]["name"] == names.LIMITS_CONFIG_MAP
    return limits_from_data(body.get("data", {})) if ours else None


def _usable_crd(body: Json) -> bool | None:
    metadata = body["metadata"]
    ours = metadata["name"] in (names.POOL_CRD, names.REPORT_CRD)
    return True if ours and not metadata.get("deletionTimestamp") else None
