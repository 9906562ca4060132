"""Brings one node in line with the policy: decide, patch, drain, and say when to look again."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nodeward_api.cluster import ApiError, Cluster
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH
from nodeward_api.pool import Pool
from nodeward_api.record import Record
from nodeward_api.retry import is_transient, retrying
from nodeward_api.status import Reason, State
from nodeward_operator.cache.cache import LIMITS_KEY, Cache
from nodeward_operator.cache.deletions import Deletions
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.leader.gate import ClosedError, Gate
from nodeward_operator.metrics.counters import measured_patch
from nodeward_operator.policy.budget import Ledger
from nodeward_operator.policy.decide import decide
from nodeward_operator.policy.decision import Decision, Standing
from nodeward_operator.policy.world import Node, Pod
from nodeward_operator.reconcile.decision_log import note_decision
from nodeward_operator.reconcile.evictions import evict, pods_on
from nodeward_operator.reconcile.patch import node_patch
from nodeward_operator.status.events import Events, node_events
from nodeward_operator.status.node_condition import show_readiness
from nodeward_operator.status.pools import Statuses
from nodeward_operator.work.queue import Urgency, WorkQueue

log = logging.getLogger(__name__)

_SOON = 0.25
_AFTER_AN_OUTAGE = 1.0
_AFTER_A_REJECTION = 15.0


@dataclass
class Reconciler:
    cluster: Cluster
    cache: Cache
    gate: Gate
    queue: WorkQueue
    ledger: Ledger
    statuses: Statuses
    events: Events
    deletions: Deletions
    node_condition: bool
    _waiting_for_budget: dict[str, None] = field(default_factory=dict)  # longest first

    async def work(self) -> None:
        while True:
            await self.gate.wait()
            name = await self.queue.take()
            try:
                await self._reconcile(name)
            except ClosedError:
                self.queue.add(name, Urgency.SINGLE)
            except NodewardError as error:
                log.warning("node %s: %s", name, error)
                transient = is_transient(error)
                self.queue.add_after(name, _AFTER_AN_OUTAGE if transient else _AFTER_A_REJECTION)
            except Exception:  # a fault of ours on one node must not hold up the others
                log.exception("node %s could not be decided", name)
                self.queue.add_after(name, _AFTER_A_REJECTION)
            finally:
                self.queue.done(name)
            await asyncio.sleep(0)  # a sweep that writes nothing would starve the watches

    async def wake_the_waiting(self) -> None:
        seen = -1
        while True:
            await asyncio.sleep(_SOON)
            if self.gate.open and not self.gate.caught_up:
                await self._catch_up()
            if seen != self.ledger.revision and self.queue.idle:
                seen = self.ledger.revision
                self.queue.add_all(self._waiting_for_budget, Urgency.SINGLE)

    async def _catch_up(self) -> None:
        try:
            await retrying()(self.cache.nodes.relist, self.cluster)
        except NodewardError as error:
            log.warning("no node drifts until the Nodes can be listed: %s", error)
        else:
            self.queue.add_all(self.cache.nodes.items, Urgency.SWEEP)

    async def _reconcile(self, name: str) -> None:
        if not self.gate.open:
            raise ClosedError
        if name not in self.cache.nodes.items:
            self._forget(name)
            return
        node, decision = self._decide(name, None)
        pods = None
        if decision.needs_pods and not decision.marking.changes(node):
            pods = await pods_on(self.cluster, name)
            if not await self._cache_is_current(name, decision):
                self.queue.add_after(name, _SOON)
                return
            node, decision = self._decide(name, pods)
        if decision.marking.changes(node) and not await self._patch(node, decision):
            return
        enforced = self._publish(node, await self._drain(name, decision))
        if self.node_condition:
            await show_readiness(self.cluster, self.cache, self.gate, name, enforced)
        again = decision.needs_pods and pods is None
        self.queue.add_after(name, 0 if again else decision.wake_at - time.time())

    def _forget(self, name: str) -> None:
        self.ledger.forget(name)
        self.statuses.put(name, {})
        self._waiting_for_budget.pop(name, None)
        self.queue.add_after(name, float("inf"))

    def _decide(self, name: str, pods: tuple[Pod, ...] | None) -> tuple[Node, Decision]:
        """Nothing is awaited between reading the budget and entering the result in it."""
        node, filed = self.cache.nodes.items[name], self.cache.reports.items.get(name)
        budget = self.ledger.budget(name, complete=self.queue.counted and self.gate.caught_up)
        decision = decide(self.cache.world, node, filed, now=time.time(), budget=budget, pods=pods)
        self.ledger.enter(node, decision.share)
        if decision.needs_budget:
            self._waiting_for_budget.setdefault(name)
            self.ledger.revision += not budget.complete  # so that it is asked again
        else:
            self._waiting_for_budget.pop(name, None)
        for pool in node.record.pools if isinstance(node.record, Record) else ():
            self.deletions.notice(pool)
        return node, decision

    async def _cache_is_current(self, name: str, decision: Decision) -> bool:
        """An eviction cannot be undone, so it does not rest on a watch that may be lagging."""
        cache = self.cache
        pools = [pool for pool, standing in decision.standings.items() if standing.tally.failing]
        answers = await asyncio.gather(
            cache.nodes.is_current(self.cluster, name),
            cache.reports.is_current(self.cluster, name),
            cache.limits.is_current(self.cluster, LIMITS_KEY),
            *(cache.pools.is_current(self.cluster, pool) for pool in pools),
        )
        return all(answers) and name in cache.nodes.items

    async def _patch(self, node: Node, decision: Decision) -> bool:
        path, marking = f"{NODES_PATH}/{node.name}", decision.marking
        try:
            async with self.gate.writing():
                with measured_patch():
                    answer = await self.cluster.merge(path, node_patch(node, marking))
        except ApiError as error:
            if error.status not in (404, 409):
                self.statuses.put(node.name, _unwritten(node, decision, error))
                raise
            if latest := await self.cluster.find(path):
                self.cache.nodes.observe(latest)
                self.queue.add(node.name, Urgency.FAULT)  # decide again, before anything else
            return False
        note_decision(node, decision)
        written = node_from_json(answer)
        self.cache.nodes.confirm(node.name, written.version, written)
        self.ledger.enter(written, decision.share)
        if marking.labels != written.labels or marking.taints != written.taints:
            self.queue.add(node.name, Urgency.SINGLE)  # an admission webhook had its say
        return True

    async def _drain(self, name: str, decision: Decision) -> Mapping[str, Standing]:
        standings = dict(decision.standings)
        for pool, pods in decision.drain.items():
            obstacles = []
            for pod in pods:
                if self.queue.is_waiting(name):  # there is news, perhaps a recovery or a hold
                    break
                obstacles.append(await evict(self.cluster, self.gate, pod))
            blocked = next(filter(None, obstacles), "")
            standings[pool] = replace(standings[pool], eviction_blocked=blocked)
        return standings

    def _publish(self, node: Node, standings: Mapping[str, Standing]) -> dict[str, Standing]:
        """Returns the node's standings as a member of the pools that are in force."""
        before, pools = self.statuses.put(node.name, standings), self.cache.world.pools
        enforced = {
            name: standing
            for name, standing in standings.items()
            if standing.member
            and isinstance(pool := pools.get(name), Pool)
            and pool.spec.mode == "Enforce"
        }
        if isinstance(node.record, Record):
            for event in node_events(node, before, enforced, time.time()):
                self.events.post(event)
        return enforced


def _unwritten(node: Node, decision: Decision, error: ApiError) -> dict[str, Standing]:
    """Status must not claim a state that is not on the Node."""
    recorded = node.record.pools if isinstance(node.record, Record) else {}
    return {
        pool: replace(
            standing,
            state=recorded[pool].state if pool in recorded else State.PENDING,
            reason=Reason.PATCH_FAILED,
            message=f"the API server refused the node's patch: {error}",
            outlook="",
        )
        if standing.member
        else standing
        for pool, standing in decision.standings.items()
    }
