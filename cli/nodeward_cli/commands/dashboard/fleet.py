"""The map: each pool's members and their states, small enough to send every two seconds."""

from collections import Counter
from collections.abc import Mapping

from nodeward_api.cluster import Json
from nodeward_api.pool import Pool
from nodeward_api.status import Reason, State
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
from nodeward_operator.policy import Decision, Taint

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
    """The map's data. Each `states` has a letter for each node; the top one is its worst."""
    statuses = [decisions[name].pools for name in snapshot.nodes]
    rows = {
        name: "".join(_LETTERS[each[name].state] if name in each else _OUTSIDE for each in statuses)
        for name in snapshot.world.pools
    }
    order = "".join(_LETTERS[state] for state in WORST_FIRST) + _OUTSIDE
    columns = zip(_OUTSIDE * len(statuses), *rows.values(), strict=True)
    gpus = Counter[str]()
    for each in statuses:
        gpus.update({name: s.gpus for name, s in each.items() if s.gpus and s.state is State.READY})
    return {
        "operatorRunning": snapshot.operator_running,
        "nodes": list(snapshot.nodes),
        "states": "".join(min(column, key=order.index) for column in columns),
        "caveats": {
            name: text
            for name in snapshot.nodes
            if (text := caveat(snapshot, name, decisions[name]))
        },
        "waived": [
            name
            for name, each in zip(snapshot.nodes, statuses, strict=True)
            if any(status.reason == Reason.WAIVED for status in each.values())
        ],
        "pools": [_pool(pools[name], states, gpus[name]) for name, states in rows.items()],
    }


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
        "notes": pool_notes(overview)[:4],
        "labels": {**spec.labels, **spec.member_labels} if spec else {},
        "taints": [str(Taint(t.key, t.value, t.effect)) for t in spec.taints] if spec else [],
        "gpus": gpus if spec and spec.asks_for_gpu else 0,
        "states": states,
    }
