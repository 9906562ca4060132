"""Keeps each pool's status equal to the statuses of its nodes, writing only what has changed."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import POOLS_PATH
from nodeward_api.pool import Pool, UnreadablePool
from nodeward_api.sharing import shared
from nodeward_api.status import ConditionType, PoolStatus, Reason
from nodeward_operator.cache.cache import Cache, StoredPool
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.policy.budget import Halt, Ledger
from nodeward_operator.policy.member_status import MemberStatus
from nodeward_operator.policy.summary import PROGRESSING, progressing, summarise, unreadable_status
from nodeward_operator.status.events import Event, Events, Subject
from nodeward_operator.status.pool_json import blind_status, conditions_by_type, status_to_json
from nodeward_operator.work.backoff import Backoff
from nodeward_operator.work.queue import WorkQueue
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

_GATHER = 0.2  # a burst of changes costs one write
_PROGRESS_EVERY = 1.0
_BLIND_AFTER = 10.0
_NO_EVENT = (ConditionType.READY, ConditionType.RECONCILING, ConditionType.DEGRADED)


@dataclass(slots=True)
class _FailedWrite:
    message: str = ""
    backoff: Backoff = field(default_factory=lambda: Backoff(1.0, 30.0))


@dataclass
class Statuses:
    cluster: Cluster
    clock: Clock
    cache: Cache
    gate: Gate
    queue: WorkQueue
    ledger: Ledger
    events: Events
    changed: Signal
    _by_pool: dict[str, dict[str, MemberStatus]] = field(default_factory=lambda: defaultdict(dict))
    _made_from: dict[str, tuple[str, Halt | None]] = field(default_factory=dict)
    _progress_due: dict[str, float] = field(default_factory=dict)
    _newly_failing: set[str] = field(default_factory=set)  # pools with a patch that has failed
    _failed: dict[str, _FailedWrite] = field(default_factory=dict)

    @property
    def problem(self) -> str:
        """A sentence about a status that cannot be written. Empty if there is none."""
        lasting = (
            f"cannot write the status of pool {name}: {failed.message}"
            for name, failed in self._failed.items()
            if failed.backoff.failures > 2 and name in self.cache.pools.items
        )
        return next(lasting, "")

    def statuses(self, pool: str) -> Mapping[str, MemberStatus]:
        return self._by_pool.get(pool, {})

    def put(self, node: str, statuses: Mapping[str, MemberStatus]) -> dict[str, MemberStatus]:
        """Replaces a node's statuses, and returns the old ones."""
        before = {}
        for pool in {*self._by_pool, *statuses}:
            nodes, new = self._by_pool[pool], statuses.get(pool)
            if (old := nodes.get(node)) is not None:
                before[pool] = old
            if old is new or old == new:
                continue
            self._made_from.pop(pool, None)
            if new is None:
                del nodes[node]
                if not nodes:
                    del self._by_pool[pool]
                continue
            nodes[node] = shared(new)
            if new.reason == Reason.PATCH_FAILED:
                self._newly_failing.add(pool)
                self.changed.notify()
        return before

    async def run(self) -> None:
        while True:
            await self.changed.until(self._outdated)
            await asyncio.sleep(_GATHER)
            for name in self._outdated():
                if stored := self.cache.pools.items.get(name):
                    await self._update(name, stored)
                    await asyncio.sleep(0)  # a large pool takes a while, and faults must get a turn

    async def show_blindness(self) -> None:
        """Marks every pool Degraded while the leader cannot watch the cluster."""

        def blind() -> bool:
            return self.gate.leading and bool(self.cache.problem)

        while True:
            await self.changed.until(blind)
            if await self.changed.until(lambda: not blind(), within=_BLIND_AFTER):
                continue
            for name, stored in list(self.cache.pools.items.items()):
                generation, now = stored.pool.generation, self.clock.now()
                body = blind_status(self.cache.problem, generation, stored.status, now)
                with suppress(NodewardError):  # the Lease and /readyz say it too
                    async with self.gate.turn():
                        if blind() and not _is_stored(body, stored):
                            await self._send(name, stored, body)

    def _outdated(self) -> list[str]:
        if not self.gate.open:
            return []
        now = self.clock.monotonic()
        return [
            name
            for name, stored in self.cache.pools.items.items()
            if self._made_from.get(name) != (stored.version, self._halt(stored))
            and not (name in self._failed and self._failed[name].backoff.due > now)
        ]

    async def _update(self, name: str, stored: StoredPool) -> None:
        """Half a sweep gives half the counts, so most pools wait for its end."""
        if self.queue.swept:
            self._progress_due.pop(name, None)
            self._made_from[name] = (stored.version, self._halt(stored))
            await self._write(name, stored, self._summarise(stored))
        elif _is_rolling_out(stored) or name in self._newly_failing:
            now = self.clock.monotonic()
            due = self._progress_due.setdefault(name, now + _PROGRESS_EVERY)
            if now >= due and isinstance(stored.pool, Pool):
                del self._progress_due[name]
                await self._write(name, stored, progressing(self._summarise(stored)))

    def _summarise(self, stored: StoredPool) -> PoolStatus:
        self._newly_failing.discard(stored.pool.name)
        if isinstance(stored.pool, UnreadablePool):
            return unreadable_status(stored.pool)
        return summarise(stored.pool, self.statuses(stored.pool.name), self._halt(stored))

    def _halt(self, stored: StoredPool) -> Halt | None:
        return self.ledger.halt(stored.pool, self.cache.world.limits)

    async def _write(self, name: str, stored: StoredPool, status: PoolStatus) -> None:
        body = status_to_json(status, stored.status, self.clock.now())
        try:
            if not _is_stored(body, stored):
                async with self.gate.writing():
                    await self._send(name, stored, body)
                self._announce(stored, status)
        except ClosedError:
            self._made_from.pop(name, None)
        except NodewardError as error:
            self._made_from.pop(name, None)
            self._back_off(name, error)
        else:
            self._failed.pop(name, None)

    async def _send(self, name: str, stored: StoredPool, body: Json) -> None:
        patch = {"metadata": {"resourceVersion": stored.version}, "status": body}
        self.cache.pools.observe(await self.cluster.merge(f"{POOLS_PATH}/{name}/status", patch))

    def _back_off(self, name: str, error: NodewardError) -> None:
        if isinstance(error, ApiError) and error.outdated:
            return  # the pool has changed, and the watch is about to say so
        log.warning("cannot write the status of pool %s: %s", name, error)
        failed = self._failed.setdefault(name, _FailedWrite())
        failed.message = str(error)
        wait = failed.backoff.fail(self.clock.monotonic())
        asyncio.get_running_loop().call_later(wait, self.changed.notify)

    def _announce(self, stored: StoredPool, status: PoolStatus) -> None:
        """Logs each condition that has just become true, and posts an Event for it."""
        old, name = conditions_by_type(stored.status), stored.pool.name
        for condition in status.conditions:
            new = condition.holds and old.get(condition.type, {}).get("status") != "True"
            if new and condition.type not in _NO_EVENT:
                kind, message = condition.type.value, condition.message
                fields = {"pool": name, "condition": kind, "reason": condition.reason}
                log.warning("pool %s: %s: %s", name, kind, message, extra={"fields": fields})
                about, now = Subject("NodePool", name, stored.uid), self.clock.now()
                self.events.post(Event(about, True, kind, condition.reason, message, now))


def _is_stored(body: Json, stored: StoredPool) -> bool:
    return all(stored.status.get(key) == value for key, value in body.items())


def _is_rolling_out(stored: StoredPool) -> bool:
    seen = stored.status.get("observedGeneration") == stored.pool.generation
    return not seen or stored.status.get("summary") == PROGRESSING
