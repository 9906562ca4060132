"""Answers the page's requests. Each is worked out on demand, in a thread."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Json
from nodeward_api.errors import NodewardError
from nodeward_api.incident import read_incidents
from nodeward_cli.cluster.decisions import FleetDecisions
from nodeward_cli.cluster.pool_states import pools_of
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.cluster.workloads import completed, workloads_of
from nodeward_cli.commands.dashboard.fleet import fleet_map
from nodeward_cli.commands.dashboard.mirror import Mirror
from nodeward_cli.commands.dashboard.past import history_view
from nodeward_cli.commands.dashboard.pending import pending_pods
from nodeward_cli.commands.explain.account import NodeExplanation
from nodeward_cli.commands.explain.history import summaries
from nodeward_cli.commands.explain.reading import read_explanation
from nodeward_cli.commands.plan.changes import make_plan
from nodeward_cli.commands.plan.proposal import propose
from nodeward_cli.commands.plan.view import headline, sections
from nodeward_cli.files import documents_from_text
from nodeward_cli.files.pools import file_notes, pools_in
from nodeward_operator.policy import Decision, World

_PASTED = "the pasted text"
_HISTORY_LASTS = 30  # seconds; incidents are listed, not watched, so that none is kept in memory
_REST = 4  # after explaining Pending pods, wait this many times as long as that took


class Board:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._decider, self._world = FleetDecisions(), World({})
        self._deciding, self._explaining, self._planning = (asyncio.Lock() for _ in range(3))
        self._map: tuple[object, Json] = (None, {})
        self._decided = 0  # how often a decision has been made again
        self._history: Json = {}
        self._history_due, self._summing = 0.0, asyncio.Lock()
        self._pending: Json = {}
        self._pending_as_of, self._pending_due = -1, 0.0

    async def fleet(self) -> Json:
        if self._mirror.complete.is_set():
            snapshot, decisions = await self._decide()
        else:
            snapshot, decisions = self._mirror.snapshot(), {}
        pools = dict(self._mirror.pools.items)
        if pools.keys() != snapshot.world.pools.keys():  # one came or went meanwhile
            return await self.fleet()
        as_of = self._decided or -self._mirror.revision
        key = (as_of, pools, snapshot.operator_running)
        if key != self._map[0]:
            self._map = (key, await asyncio.to_thread(fleet_map, snapshot, decisions, pools))
        self._mirror.wanted.set()
        server = self._mirror.cluster.configuration.host
        trouble = snapshot.leader.trouble
        return {
            "operatorTrouble": trouble,
            "server": server,
            "problems": list(filter(None, [self._mirror.problem])),
            **self._map[1],
        }

    async def node(self, name: str) -> NodeExplanation | Json:
        cluster = self._mirror.cluster
        if name not in self._mirror.nodes.items:
            with suppress(ApiError):
                if incidents := [each async for each in read_incidents(cluster, node=name)]:
                    return {"deleted": True, "incidents": summaries(incidents)}
        return await read_explanation(cluster, name)

    async def pending(self) -> Json:
        mirror = self._mirror
        await self._need("pods")
        async with self._explaining:
            if self._pending_as_of != mirror.revision and time.monotonic() > self._pending_due:
                revision, pools = mirror.revision, pools_of(*await self._decide())
                began = time.monotonic()
                self._pending = await asyncio.to_thread(
                    pending_pods,
                    [each.placement for each in mirror.pods.items.values()],
                    [node for _, node in mirror.nodes.items.values()],
                    dict(mirror.namespaces.items),
                    pools,
                )
                self._pending_as_of = revision
                self._pending_due = time.monotonic() + _REST * (time.monotonic() - began)
        return self._pending

    async def history(self) -> Json:
        cluster = self._mirror.cluster
        async with self._summing:
            if time.monotonic() > self._history_due:
                incidents = [each async for each in read_incidents(cluster)]
                self._history = await asyncio.to_thread(
                    history_view, incidents, cluster.clock.now()
                )
                self._history_due = time.monotonic() + _HISTORY_LASTS
        return self._history

    async def plan(self, text: str, deletions: Sequence[str]) -> Json:
        mirror = self._mirror
        await self._need("pods", "DaemonSets")
        documents = documents_from_text(text, _PASTED)
        written = [] if deletions else pools_in(documents, _PASTED)
        async with self._planning:
            live = {name: each.body for name, each in mirror.pools.items.items()}
            daemons = (daemon for _, daemon in mirror.daemon_sets.items.values())
            snapshot = mirror.snapshot()
            workloads = workloads_of(mirror.pods.items.values(), daemons)
            plan = await asyncio.to_thread(
                make_plan,
                snapshot,
                await completed(mirror.cluster, workloads, snapshot),
                propose(written, deletions, live),
            )
        notes = (*file_notes(documents), *plan.notes)
        return {"headline": headline(plan), "sections": sections(plan), "notes": notes}

    async def _need(self, *kinds: str) -> None:
        await self._mirror.complete.wait()
        for kind in kinds:
            if error := self._mirror.forbidden.get(kind):
                raise NodewardError(error)

    async def _decide(self) -> tuple[Snapshot, Mapping[str, Decision]]:
        """Decides again the nodes that have changed or whose timer is due, and returns all."""
        async with self._deciding:
            snapshot, stale = self._mirror.snapshot(), self._mirror.take_stale_nodes()
            decisions = self._decider.decisions
            if snapshot.world != self._world:
                stale |= snapshot.nodes.keys()
                self._decided += 1
            stale |= {name for name, each in decisions.items() if each.requeue_at <= snapshot.now}
            if stale:
                await asyncio.to_thread(self._decider.update, snapshot, stale)
                self._decided += 1
            self._world = snapshot.world
            return snapshot, dict(decisions)
