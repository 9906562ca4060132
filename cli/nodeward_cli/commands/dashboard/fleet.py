"""The map: each pool's members and their states, small enough to send every two seconds."""

from collections import Counter
from collections.abc import Mapping

from nodeward_api.cluster import Json
from nodeward_api.pool import Pool
from nodeward_api.record import Record
from nodeward_api.repair import BurnInState
from nodeward_api.status import Reason, State
from nodeward_api.wait import WaitReason
from nodeward_cli.cluster.availability import caveat
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.commands.dashboard.mirror import LivePool
from nodeward_cli.commands.status.nodes import WORST_FIRST
from nodeward_cli.commands.status.overview import (
    pool_headline,
    pool_notes,
    pool_overview,
    pool_summary,
)
from nodeward_cli.terminal.output import count_of
from nodeward_operator.policy import Decision, Taint

_FINISHING = (WaitReason.JOBS, WaitReason.HOLDERS_UNKNOWN)
_OUTSIDE = "."
_LETTERS = {
    None: _OUTSIDE,
    State.READY: "R",
    State.PENDING: "P",
    State.REFUSED: "X",
    State.SUSPECT: "S",
    State.DRIFTED: "D",
}


def fleet_map(
    snapshot: Snapshot, decisions: Mapping[str, Decision], pools: Mapping[str, LivePool]
) -> Json:
    """The map's data. Each `states` has a letter for each node; the top one is its worst.

    A node that has no decision yet is shown as the operator has stored it.
    """
    records = {name: node.known_record for name, node in snapshot.nodes.items()}
    places = [(decisions.get(name) or record).pools for name, record in records.items()]
    rows = {
        name: "".join(_LETTERS[each[name].state] if name in each else _OUTSIDE for each in places)
        for name in snapshot.world.pools
    }
    order = "".join(_LETTERS[state] for state in WORST_FIRST) + _OUTSIDE
    columns = zip(_OUTSIDE * len(places), *rows.values(), strict=True)
    gpus = Counter[str]()
    for decision in decisions.values():
        gpus.update({name: s.gpus_in_service for name, s in decision.pools.items() if s.gpus})
    return {
        "operatorRunning": snapshot.operator_running,
        "nodes": list(records),
        "states": "".join(min(column, key=order.index) for column in columns),
        "caveats": {
            name: text for name in records if (text := caveat(snapshot, name, decisions.get(name)))
        },
        "remarks": {
            name: text
            for name, record in records.items()
            if (text := _remark(record, decisions.get(name)))
        },
        "pools": [_pool(pools[name], states, gpus[name]) for name, states in rows.items()],
    }


def _remark(record: Record, decision: Decision | None) -> str:
    """What is going on, in the few words that fit on a tile."""
    if record.wait and record.wait.reason in _FINISHING:
        return "jobs finish"
    if record.wait and record.wait.reason is WaitReason.DRAIN_SLOT:
        return "waits for a slot"
    if record.closed_gpus:
        return f"{count_of(len(record.closed_gpus), 'GPU')} closed"
    if record.retest and record.retest.state is BurnInState.RUNNING:
        return "retest"
    statuses = decision.pools.values() if decision else ()
    return "waived" if any(status.reason == Reason.WAIVED for status in statuses) else ""


def _pool(live: LivePool, states: str, gpus: int) -> Json:
    overview, spec = (
        pool_overview(live.body),
        live.pool.spec if isinstance(live.pool, Pool) else None,
    )
    return {
        "name": live.pool.name,
        "summary": pool_summary(overview),
        "headline": pool_headline(overview),
        "available": overview.get("available"),
        "held": overview.get("held"),
        "rollout": overview.get("rollout"),
        "notes": pool_notes(overview)[:4],
        "labels": {**spec.labels, **spec.member_labels} if spec else {},
        "taints": [str(Taint(t.key, t.value, t.effect)) for t in spec.taints] if spec else [],
        "gpus": gpus if spec and spec.asks_for_gpu else 0,
        "states": states,
    }
