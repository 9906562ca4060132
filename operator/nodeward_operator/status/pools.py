"""Keeps each pool's status equal to the standings of its nodes, writing only what has changed."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict

from nodeward_api.cluster import ApiError, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import POOLS_PATH
from nodeward_api.pool import Pool, UnreadablePool
from nodeward_api.report import MAX_MESSAGE
from nodeward_api.sharing import shared
from nodeward_api.status import MAX_PROBLEMS, Condition, ConditionType, PoolStatus
from nodeward_api.units import format_time
from nodeward_operator.cache.cache import Cache, StoredPool
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.policy.budget import CLUSTER, NOTHING, Halt, Ledger, halt
from nodeward_operator.policy.decision import Standing
from nodeward_operator.policy.summary import PROGRESSING, progressing, summarise, unreadable_status
from nodeward_operator.status.events import Event, Events, Subject
from nodeward_operator.work.queue import WorkQueue

log = logging.getLogger(__name__)

_EVERY = 0.2
_PROGRESS_EVERY = 1.0
_COUNTS = (
    "nodes",
    "ready",
    "pending",
    "refused",
    "suspect",
    "drifted",
    "gpus",
    "available",
    "held",
)


class Statuses:
    def __init__(
        self,
        cluster: Cluster,
        cache: Cache,
        gate: Gate,
        queue: WorkQueue,
        ledger: Ledger,
        events: Events,
    ) -> None:
        self._cluster, self._cache, self._gate = cluster, cache, gate
        self._queue, self._ledger, self._events = queue, ledger, events
        self._by_pool: dict[str, dict[str, Standing]] = defaultdict(dict)
        self._settled: dict[str, tuple[str, Halt | None]] = {}  # what each status was made from
        self._progress_due: dict[str, float] = {}

    def standings(self, pool: str) -> Mapping[str, Standing]:
        return self._by_pool.get(pool, {})

    def put(self, node: str, standings: Mapping[str, Standing]) -> dict[str, Standing]:
        """Returns the standings that these replace."""
        before = {}
        for pool in {*self._by_pool, *standings}:
            nodes, new = self._by_pool[pool], standings.get(pool)
            if (old := nodes.get(node)) is not None:
                before[pool] = old
            if old is new or old == new:
                continue
            self._settled.pop(pool, None)
            if new is not None:
                nodes[node] = shared(new)
            elif nodes.pop(node) and not nodes:
                del self._by_pool[pool]
        return before

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_EVERY)
            for name in list(self._cache.pools.items):
                stored = self._cache.pools.items.get(name)
                if not (stored and self._gate.open):
                    continue
                if self._queue.swept:
                    self._progress_due.pop(name, None)
                    await self._refresh(name, stored)
                elif _is_rolling_out(stored):
                    await self._show_progress(name, stored)

    async def _show_progress(self, name: str, stored: StoredPool) -> None:
        """Half a sweep gives half the counts, so only a pool that has changed shows them."""
        due = self._progress_due.setdefault(name, time.time() + _PROGRESS_EVERY)
        if time.time() >= due and isinstance(stored.pool, Pool):
            del self._progress_due[name]
            self._settled.pop(name, None)
            status = summarise(stored.pool, self.standings(name), self._halt(stored))
            await self._write(name, stored, progressing(status))

    def _halt(self, stored: StoredPool) -> Halt | None:
        pool, totals = stored.pool, self._ledger.totals
        if isinstance(pool, UnreadablePool) or not pool.spec.can_fail:
            return None
        limits = self._cache.world.limits
        return halt(pool, limits, totals.get(pool.name, NOTHING), totals.get(CLUSTER, NOTHING))

    async def _refresh(self, name: str, stored: StoredPool) -> None:
        halted = self._halt(stored)
        if self._settled.get(name) == (stored.version, halted):
            return
        self._settled[name] = (stored.version, halted)
        if isinstance(stored.pool, UnreadablePool):
            status = unreadable_status(stored.pool)
        else:
            status = summarise(stored.pool, self.standings(name), halted)
        await self._write(name, stored, status)

    async def _write(self, name: str, stored: StoredPool, status: PoolStatus) -> None:
        old = {each["type"]: each for each in stored.status.get("conditions", ())}
        body = _status_to_json(status, old, time.time())
        if all(stored.status.get(key) == value for key, value in body.items()):
            await asyncio.sleep(0)  # a large pool takes a while, and faults must get a turn
            return
        patch = {"metadata": {"resourceVersion": stored.version}, "status": body}
        try:
            async with self._gate.writing():
                answer = await self._cluster.merge(f"{POOLS_PATH}/{name}/status", patch)
        except (NodewardError, ClosedError) as error:
            self._settled.pop(name, None)
            if isinstance(error, ApiError) and error.status not in (404, 409):
                log.warning("cannot write the status of pool %s: %s", name, error)
                await asyncio.sleep(1)
            return
        self._cache.pools.observe(answer)
        self._announce(stored, status, old)

    def _announce(self, stored: StoredPool, status: PoolStatus, old: Mapping[str, Json]) -> None:
        for condition in status.conditions:
            new = condition.holds and old.get(condition.type, {}).get("status") != "True"
            if new and condition.type not in (ConditionType.READY, ConditionType.RECONCILING):
                name, kind, message = stored.pool.name, condition.type.value, condition.message
                fields = {"pool": name, "condition": kind, "reason": condition.reason}
                log.warning("pool %s: %s: %s", name, kind, message, extra={"fields": fields})
                about = Subject("NodePool", name, stored.uid)
                self._events.post(Event(about, True, kind, condition.reason, message, time.time()))


def _is_rolling_out(stored: StoredPool) -> bool:
    seen = stored.status.get("observedGeneration") == stored.pool.generation
    return not seen or stored.status.get("summary") == PROGRESSING


def _status_to_json(status: PoolStatus, old: Mapping[str, Json], now: float) -> Json:
    def condition(each: Condition) -> Json:
        before = old.get(each.type, {})
        unchanged = before.get("status") == str(each.holds) and before.get("lastTransitionTime")
        return {
            "type": each.type.value,
            "status": str(each.holds),
            "reason": each.reason,
            "message": each.message[:MAX_MESSAGE],
            "lastTransitionTime": unchanged or format_time(now),
            "observedGeneration": status.observed_generation,
        }

    preview = None
    if status.preview is not None:
        shown = status.preview[:MAX_PROBLEMS]
        changes = [{"node": node, "change": change[:MAX_MESSAGE]} for node, change in shown]
        preview = {"nodes": len(status.preview), "changes": changes}
    return {
        "observedGeneration": status.observed_generation,
        "summary": status.summary,
        "headline": status.headline,
        **{count: getattr(status, count) for count in _COUNTS},
        "conditions": [condition(each) for each in status.conditions],
        "problems": [asdict(p) | {"message": p.message[:MAX_MESSAGE]} for p in status.problems],
        "preview": preview,
    }
