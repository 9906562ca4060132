"""The operator's picture of the cluster, and which nodes each change puts in the queue."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from nodeward_api import names
from nodeward_api.checks import Status
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster, Json
from nodeward_api.limits import Limits, limits_from_data, missing_limits
from nodeward_api.pool import Pool, UnreadablePool, pool_from_json
from nodeward_api.replacements import replacements_from_data
from nodeward_operator.cache.demand import GpuDemand
from nodeward_operator.cache.device_rules import RuleCache
from nodeward_operator.cache.informer import Informer
from nodeward_operator.cache.parse import (
    completed,
    daemon_set_from_json,
    held_since,
    module_from_json,
    node_from_json,
)
from nodeward_operator.cache.pool_informer import PoolInformer, PoolWatcher
from nodeward_operator.cache.report_times import ReportTimes
from nodeward_operator.cache.shapes import MetadataShape, NodeShape, PodShape, ReportShape
from nodeward_operator.cache.slices import SLICES_PATH, GpuSlice, SliceIndex, slice_from_json
from nodeward_operator.cache.store import Store
from nodeward_operator.policy import POD_SECURITY_LABEL, installers_among, privileged_namespaces
from nodeward_operator.policy.neighbours import KMM_CRD, SLINKY_CRD
from nodeward_operator.policy.world import DAEMON_SETS, MODULES, SLICES, FiledReport, Node, World
from nodeward_operator.work.queue import Urgency, WorkQueue
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_LIMITS_KEY = f"{names.NAMESPACE}/{names.LIMITS_CONFIG_MAP}"
_REPLACEMENTS_KEY = f"{names.NAMESPACE}/{names.REPLACEMENTS_CONFIG_MAP}"
_BURN_IN_PODS = f"{names.NAMESPACES_PATH}/{names.BURN_IN_NAMESPACE}/pods"
_CRDS = (names.POOL_CRD, names.REPORT_CRD)
_INSTALLERS_DELAY = 0.05  # a burst of DaemonSet events costs one choice of installers


@dataclass(frozen=True, slots=True)
class StoredPool:
    pool: Pool | UnreadablePool
    uid: str
    version: str
    status: Json


class Cache:
    """Holds a store for each kind. `changed` is notified when the pools or `trusted` change."""

    def __init__(
        self,
        cluster: Cluster,
        clock: Clock,
        queue: WorkQueue,
        changed: Signal,
        pool_watcher: PoolWatcher,
    ) -> None:
        self._clock, self._queue, self._changed = clock, queue, changed
        self.world = World({}, limits=missing_limits(Limits()))
        self.vanished: dict[str, frozenset[str]] = {}  # the startup taints of absent pools
        self.slices = SliceIndex()
        self.held_since: dict[str, float] = {}  # by node
        self._report_times = ReportTimes(clock)
        self._installers_timer: asyncio.TimerHandle | None = None
        self._privileged: set[str] = set()  # the namespaces seen to run privileged pods
        self._down: set[str] = set()  # the paths whose last request failed

        self.nodes = Store(names.NODES_PATH, self._parse_node, self._node_changed)
        self.reports = Store(names.REPORTS_PATH, self._report_times.parse, self._report_changed)
        self.pools = Store(names.POOLS_PATH, _stored_pool, self._pool_changed)
        self._config_maps = Store(names.CONFIG_MAPS_PATH, _own_data, self._config_map_changed)
        self._crds = Store(names.CRDS_PATH, _usable_crd, self._crd_changed)
        self._daemon_sets = Store(
            names.DAEMON_SETS_PATH, daemon_set_from_json, self._installers_may_change
        )
        self._modules = Store(names.MODULES_PATH, module_from_json, self._installers_may_change)
        self._namespaces = Store(names.NAMESPACES_PATH, _pod_security, self._installers_may_change)

        def informer(store: Store[Any], **options: Any) -> Informer[Any]:
            return Informer(cluster, clock, store, on_state=self._state_changed, **options)

        self.node_informer = informer(self.nodes, shape=NodeShape, on_gap=self.restart_timers)
        self.crd_informer = informer(self._crds, shape=MetadataShape)
        self._report_informer = informer(
            self.reports, shape=ReportShape, on_gap=self.restart_timers
        )
        self._config_map_informer = informer(self._config_maps)
        self._pool_informer = PoolInformer(
            cluster, clock, self.pools, pool_watcher, on_state=self._state_changed
        )
        choose = self._choose_installers
        self._optional = {
            DAEMON_SETS: informer(self._daemon_sets, optional=True, on_gap=choose),
            "namespaces": informer(
                self._namespaces, shape=MetadataShape, optional=True, on_gap=choose
            ),
            SLICES: informer(
                Store(SLICES_PATH, slice_from_json, self._slice_changed), optional=True
            ),
            MODULES: informer(self._modules, optional=True, installed=False, on_gap=choose),
        }
        # No write waits for this one: a burn-in pod that it lacks is read by itself.
        test_pods = Store(_BURN_IN_PODS, dict, self._test_pod_changed)
        self.test_pod_informer = Informer(cluster, clock, test_pods, shape=PodShape, optional=True)
        self.demand = GpuDemand(cluster, clock, queue, self.nodes.items)
        self.device_rules = RuleCache(cluster, clock, queue)
        self.informers = (
            self.crd_informer,
            self._pool_informer,
            self._config_map_informer,
            *self._optional.values(),
            self._report_informer,
            self.node_informer,
        )
        self.watching = False  # every kind is listed in full and is being watched

    @property
    def trusted(self) -> bool:
        """True if decisions may rest on the cache. Pools and reports also vanish with their CRD."""
        return self.watching and all(name in self._crds.items for name in _CRDS)

    @property
    def problem(self) -> str:
        """Why the cache is not trusted. Empty while nothing has gone wrong."""
        for informer in self.informers:
            if informer.problem:
                return f"{informer.store.path} cannot be watched: {informer.problem}"
        if self.watching and not self.trusted:
            return 'one of nodeward\'s CRDs is being deleted; run "nodeward install"'
        return ""

    @property
    def missing_right(self) -> str:
        """A kind that the operator may not read. Only what needs it waits."""
        optional = {**self._optional, "pods, for rollouts and retests": self.demand.informer}
        refused = (f"cannot watch {k}: {i.forbidden}" for k, i in optional.items() if i.forbidden)
        return next(refused, "")

    def node(self, name: str) -> Node:
        filed = self.reports.items.get(name)
        node = completed(self.nodes.items[name], self.world, filed, self.slices)
        if node.devices:
            node = replace(node, rule_problem=self.device_rules.problems.get(name, ""))
        load = self.demand.load_of(name)
        return node if load is None else replace(node, demand=self.demand.of(node), load=load)

    async def refresh(self, node: str, pools: Iterable[str]) -> bool:
        """Reads anew all that an eviction from this node rests on. False if the cache is behind."""
        answers = await asyncio.gather(
            self.node_informer.refresh(node),
            self._report_informer.refresh(node),
            self._config_map_informer.refresh(_LIMITS_KEY),
            *map(self._pool_informer.refresh, pools),
        )
        return all(answers)

    def note_replacements(self, body: Json) -> None:
        """Takes the answer to a write of their ConfigMap."""
        self._config_maps.observe(body)

    def restart_timers(self) -> None:
        """Starts every drift timer again, after a time in which a recovery may have been missed."""
        self._update(watching_since=self._clock.now())

    def prove_deleted(self, pool: str) -> None:
        self.vanished.pop(pool, None)
        self._update(deleted={*self.world.deleted, pool})

    def _update(self, **fields: Any) -> None:
        held = frozenset[str]().union(*self.vanished.values())
        world = replace(self.world, held_startup_taints=held, **fields)
        if world != self.world:
            self.world = world
            self._queue.add_all(self.nodes.items, Urgency.SWEEP)

    def _state_changed(self) -> None:
        was_down = self._down
        self._down = {each.store.path for each in self.informers if each.problem}
        for informer in self.informers:
            if informer.problem and informer.store.path not in was_down:
                path = informer.store.path
                log.warning("writing nothing until %s can be watched: %s", path, informer.problem)
        if was_down - self._down - {names.POOLS_PATH}:
            self._pool_informer.doubt()  # kopf's watch may have been down as well
        unread = {kind for kind in (DAEMON_SETS, SLICES, MODULES) if self._optional[kind].forbidden}
        self._update(unread=unread)
        self.watching = all(informer.current for informer in self.informers)
        self._changed.notify()

    def _crd_changed(self, name: str, _old: str | None, new: str | None) -> None:
        if name not in _CRDS:
            self._update(slurm=SLINKY_CRD in self._crds.items)
            self._optional[MODULES].set_installed(KMM_CRD in self._crds.items)
            return
        self.restart_timers()
        if self.crd_informer.current:
            self._pool_informer.doubt()
        self._changed.notify()

    def _pool_changed(self, name: str, old: StoredPool | None, new: StoredPool | None) -> None:
        if new:
            self.vanished.pop(name, None)
        elif old and (startup_taints := _startup_taints(old.pool)):
            self.vanished[name] = startup_taints
        if not (old and new and old.pool == new.pool):
            pools = {name: stored.pool for name, stored in sorted(self.pools.items.items())}
            self._update(pools=pools, deleted=self.world.deleted - pools.keys())
        self._changed.notify()

    def _config_map_changed(self, key: str, _old: Json | None, new: Json | None) -> None:
        if key == _REPLACEMENTS_KEY:
            self._update(replacements=None if new is None else replacements_from_data(new))
            return
        missing = missing_limits(self.world.limits)
        self._update(limits=missing if new is None else limits_from_data(new))
        self._choose_installers()
        self._changed.notify()

    def _installers_may_change(self, *_: object) -> None:
        stores = (self._daemon_sets, self._namespaces, self._modules)
        listing = any(each.listing for each in stores)  # its end chooses them
        if not listing and not self._installers_timer:
            self._installers_timer = asyncio.get_running_loop().call_later(
                _INSTALLERS_DELAY, self._choose_installers
            )

    def _choose_installers(self) -> None:
        self._installers_timer = None
        daemon_sets = (*self._daemon_sets.items.values(), *self._modules.items.values())
        namespaces = self._namespaces.items
        self._privileged = (self._privileged & namespaces.keys()) | privileged_namespaces(
            daemon_sets
        )
        pod_security = {name: level for name, level in namespaces.items() if level}
        installers = installers_among(
            daemon_sets, self.world.limits, pod_security, self._privileged
        )
        self._update(repair_daemon_sets=installers)

    def _parse_node(self, body: Json) -> Node:
        node = node_from_json(body)
        if node.held_until:
            known = self.held_since.get(node.name)
            self.held_since[node.name] = known or held_since(body) or self._clock.now()
        return node

    def _slice_changed(self, _name: str, old: GpuSlice | None, new: GpuSlice | None) -> None:
        if old:
            self.slices.remove(old)
            self._queue.add(old.node, Urgency.FAULT)
        if new:
            self.slices.add(new)
            self._queue.add(new.node, Urgency.SINGLE)

    def _test_pod_changed(self, _key: str, old: Json | None, new: Json | None) -> None:
        if node := (new or old or {}).get("spec", {}).get("nodeName"):
            self._queue.add(node, Urgency.SINGLE)

    def _node_changed(self, name: str, old: Node | None, new: Node | None) -> None:
        if not (new and new.held_until):
            self.held_since.pop(name, None)
        urgent = old and new and _health_signs(old) != _health_signs(new)
        self._queue.add(name, Urgency.FAULT if urgent else Urgency.SINGLE)

    def _report_changed(self, name: str, old: FiledReport | None, new: FiledReport | None) -> None:
        if new is None:
            self._report_times.forget(name)
        urgent = old and new and _has_new_finding(old, new)
        self._queue.add(name, Urgency.FAULT if urgent else Urgency.SINGLE)


def _health_signs(node: Node) -> object:
    return node.boot_id, node.held_until, node.conditions, node.gpu_resources


def _has_new_finding(old: FiledReport, new: FiledReport) -> bool:
    """True if a further check fails, or a fact has changed, since a pool may require any fact."""
    return new.report.facts != old.report.facts or bool(_failing(new) - _failing(old))


def _failing(filed: FiledReport) -> set[str]:
    return {check.name for check in filed.report.checks if check.status is Status.FAIL}


def _startup_taints(pool: Pool | UnreadablePool) -> frozenset[str]:
    return frozenset(pool.spec.startup_taints if isinstance(pool, Pool) else pool.startup_taints)


def _stored_pool(body: Json) -> StoredPool:
    metadata = body["metadata"]
    return StoredPool(
        pool_from_json(body), metadata["uid"], metadata["resourceVersion"], body.get("status", {})
    )


def _own_data(body: Json) -> Json | None:
    ours = body["metadata"]["name"] in (names.LIMITS_CONFIG_MAP, names.REPLACEMENTS_CONFIG_MAP)
    return dict(body.get("data", {})) if ours else None


def _usable_crd(body: Json) -> str | None:
    """The uid of one of nodeward's CRDs or of a neighbour's, unless it is being deleted."""
    metadata = body["metadata"]
    known = metadata["name"] in (*_CRDS, SLINKY_CRD, KMM_CRD)
    usable = known and not metadata.get("deletionTimestamp")
    return str(metadata["uid"]) if usable else None


def _pod_security(body: Json) -> str:
    return str(body["metadata"].get("labels", {}).get(POD_SECURITY_LABEL, ""))
