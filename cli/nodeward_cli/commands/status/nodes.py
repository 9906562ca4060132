"""`status --nodes`: one row for each node, with its pools and its worst state."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from nodeward_api.checks import Status
from nodeward_api.status import Phase, State
from nodeward_cli.cluster.availability import caveat
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.forecast.node import current_wait
from nodeward_cli.terminal.output import print_table
from nodeward_operator.policy import Decision, wait_message, wait_to_json

WORST_FIRST = (State.DRIFTED, State.SUSPECT, State.REFUSED, State.PENDING, State.READY)


@dataclass(frozen=True, slots=True)
class NodeRow:
    name: str
    pools: Mapping[str, State]
    state: State | None  # None if it is in no pool
    available: bool  # Ready in all its pools, and able to take a pod
    caveat: str
    message: str
    phase: Phase | None
    wait: Mapping[str, str] | None
    next: str  # that wait in words


def node_rows(
    snapshot: Snapshot, decisions: Mapping[str, Decision], only: Collection[str] = ()
) -> list[NodeRow]:
    """Every node, or the nodes of the pools in `only`."""
    rows = []
    for name in snapshot.nodes:
        statuses = decisions[name].pools
        states = {pool: each.state for pool, each in statuses.items() if each.state}
        if only and states.keys().isdisjoint(only):
            continue
        worst = min(states, key=lambda pool: WORST_FIRST.index(states[pool]), default="")
        wait = current_wait(snapshot, name, decisions[name])
        rows.append(
            NodeRow(
                name,
                states,
                states.get(worst),
                bool(states) and all(statuses[pool].available for pool in states),
                caveat(snapshot, name, decisions[name]),
                (statuses[worst].message if worst else "") or _unwatched_failure(snapshot, name),
                None if decisions[name].record.empty else decisions[name].phase,
                wait_to_json(wait, name) if wait else None,
                wait_message(wait, name) if wait else "",
            )
        )
    return rows


def _unwatched_failure(snapshot: Snapshot, name: str) -> str:
    filed = snapshot.reports.get(name)
    failing = (c for c in (filed.report.checks if filed else ()) if c.status is Status.FAIL)
    return "; ".join(f"{c.name} fails, and no pool acts on it: {c.message}" for c in failing)


def print_nodes(rows: Sequence[NodeRow]) -> None:
    cells = (
        [
            row.name,
            ",".join(row.pools) or "-",
            row.state or "-",
            "yes" if row.available else "no" if row.pools else "-",
            "; ".join(filter(None, (row.caveat, row.message, row.next))),
        ]
        for row in rows
    )
    print_table(["NODE", "POOLS", "STATE", "AVAILABLE", "NOTE"], cells)
