"""Makes a plan, by comparing the forecasts with and without the change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations

from nodeward_api.pool import Pool
from nodeward_api.status import State
from nodeward_cli.cluster.conditions import inverted_conditions
from nodeward_cli.cluster.daemon_sets import lost_to_drift, members_at_stake
from nodeward_cli.cluster.fact_values import unmatched_facts
from nodeward_cli.cluster.leader import FIND_THE_OPERATOR
from nodeward_cli.cluster.overlaps import override
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.cluster.workloads import Workloads, schedulable
from nodeward_cli.commands.plan.placement import (
    DaemonSetEffect,
    LabelLoss,
    Stranded,
    daemon_set_effects,
    label_losses,
    stranded_pods,
)
from nodeward_cli.forecast.fleet import (
    FinishingPod,
    Forecast,
    NodeDrift,
    NodeRepair,
    PodEviction,
    When,
    forecast,
)
from nodeward_cli.scheduling.node_rules import CORDON_TAINT
from nodeward_cli.terminal.output import count_of
from nodeward_cli.terminal.progress import Advance, unseen
from nodeward_operator.policy import CONTRACTS, MemberStatus, Node, World, missing_setup, summarise

_NOWHERE = MemberStatus(None)


@dataclass(frozen=True, slots=True)
class Proposal:
    pools: Mapping[str, Pool] = field(default_factory=dict)
    deletions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PoolChange:
    name: str
    action: str  # create, update, keep or delete
    nodes_before: int
    nodes: int = 0
    ready: int = 0
    pending: int = 0
    refused: int = 0
    suspect: int = 0
    drifted: int = 0


@dataclass(frozen=True, slots=True)
class Marks:
    labels: Mapping[str, str]
    taints: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class NodeChange:
    node: str
    gains: Marks
    loses: Marks


@dataclass(frozen=True, slots=True)
class Refusal:
    node: str
    pool: str
    state: State
    reason: str
    message: str
    outlook: str
    anyway: bool  # it is so without the change too


@dataclass(frozen=True, slots=True)
class NodeNote:
    node: str
    pool: str
    message: str
    anyway: bool


@dataclass(frozen=True, slots=True)
class Reopening:
    """A node that would take new pods again, though it still fails."""

    node: str
    checks: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    pools: tuple[PoolChange, ...]
    nodes: tuple[NodeChange, ...]
    refused: tuple[Refusal, ...]
    drifting: tuple[NodeDrift, ...]
    evicted: tuple[PodEviction, ...]
    stranded: tuple[Stranded, ...]
    daemon_sets: tuple[DaemonSetEffect, ...]
    conflicts: tuple[NodeNote, ...]
    repair_blocked: tuple[NodeNote, ...]
    if_enforced: tuple[NodeNote, ...]  # for pools in Preview
    notes: tuple[str, ...]
    reopened: tuple[Reopening, ...]
    labels_lost: tuple[LabelLoss, ...]
    overridden: tuple[NodeNote, ...]  # the pool is the gentler one
    repairs: tuple[NodeRepair, ...]
    finishing: tuple[FinishingPod, ...]
    unguarded: tuple[str, ...]  # the nodes from which a proposed pool's dedicated taint is withheld

    @property
    def has_finding(self) -> bool:
        troubles = (
            self.refused,
            self.evicted,
            self.conflicts,
            self.repair_blocked,
            self.overridden,
        )
        return (
            bool(self.drifting or self.reopened or self.labels_lost or self.repairs)
            or any(not each.fits_elsewhere for each in self.stranded)
            or bool(self.unguarded)
            or any(not each.anyway for found in troubles for each in found)
            or any(each.locked_out for each in self.daemon_sets)
        )


def make_plan(
    snapshot: Snapshot, workloads: Workloads, proposal: Proposal, advance: Advance = unseen
) -> Plan:
    without = forecast(snapshot, [snapshot.world], workloads, title="Deciding", advance=advance)
    worlds = _worlds(snapshot.world, proposal)
    then = forecast(
        snapshot, worlds, workloads, accepting=proposal.pools, title="Planning", advance=advance
    )
    after = {name: schedulable(node) for name, node in then.nodes.items()}
    changes = [
        _change(snapshot.nodes[name], node)
        for name, node in then.nodes.items()
        if _change(without.nodes[name], node)
    ]
    changed = {c.node: (schedulable(snapshot.nodes[c.node]), after[c.node]) for c in changes if c}
    evicted = tuple(_evictions(without, then))
    gone = {each.pod for each in evicted if each.when is When.NOW}
    finishing = {each.pod for each in without.finishing}
    news = list(_troubles(without, then))

    def remarks(field: str) -> tuple[NodeNote, ...]:
        return tuple(
            NodeNote(node, pool, text, text == getattr(old, field))
            for node, pool, old, new in news
            if (text := getattr(new, field))
            and (pool in proposal.pools or text != getattr(old, field))
        )

    # Every trouble of a proposed pool is listed. Of the other pools, only those that are new.
    expected = set(without.drifts)
    return Plan(
        pools=tuple(_pool_changes(snapshot.world, proposal, without, then)),
        nodes=tuple(filter(None, changes)),
        refused=tuple(
            Refusal(
                node,
                pool,
                new.state,
                new.reason,
                new.message,
                new.next_step,
                new.state is old.state,
            )
            for node, pool, old, new in news
            if new.state
            and new.state is not State.READY
            and (pool in proposal.pools or new.state is not old.state)
        ),
        drifting=tuple(each for each in then.drifts if each not in expected),
        evicted=evicted,
        stranded=tuple(stranded_pods(changed, after, workloads, gone)),
        daemon_sets=tuple(daemon_set_effects(changed, workloads, evicted)),
        conflicts=remarks("conflict"),
        repair_blocked=remarks("repair_blocked"),
        if_enforced=remarks("change"),
        notes=(
            *proposal.notes,
            *_notes(snapshot, proposal, without, then),
            *lost_to_drift(
                workloads.daemon_sets.values(),
                (after[n] for n in members_at_stake(proposal.pools.values(), then.statuses)),
            ),
            *(
                f"not taken into account: the {what} ({why})"
                for what, why in workloads.unread.items()
            ),
        ),
        reopened=tuple(
            Reopening(node, tuple(dict.fromkeys(map(_check_name, keys))))
            for node, keys in sorted(then.reopened.items())
            if node not in without.reopened
        ),
        repairs=tuple(each for each in then.repairs if each not in without.repairs),
        finishing=tuple(replace(each, anyway=each.pod in finishing) for each in then.finishing),
        unguarded=tuple(
            dict.fromkeys(n for n, pool, _, new in news if new.unguarded and pool in proposal.pools)
        ),
        labels_lost=tuple(label_losses(changed, workloads, gone)),
        overridden=tuple(_overridden(snapshot.world, worlds[-1], proposal, without, then)),
    )


def _check_name(key: str) -> str:
    """A requirement's key is `require:` and a hash, which would tell the reader nothing."""
    return key.partition(":")[0]


def _overridden(
    before: World, after: World, proposal: Proposal, without: Forecast, then: Forecast
) -> Iterator[NodeNote]:
    """Yields each node on which one pool's action would override a gentler pool's."""

    def overrides(world: World, outcome: Forecast) -> Iterator[tuple[str, str, str, str]]:
        pools = [pool for pool in world.pools.values() if isinstance(pool, Pool)]
        for strong, gentle in permutations(pools, 2):
            if message := override(strong, gentle):
                for node, statuses in outcome.statuses.items():
                    if statuses[strong.name].member and statuses[gentle.name].member:
                        yield node, strong.name, gentle.name, message

    known = set(overrides(before, without))
    for found in overrides(after, then):
        node, strong, gentle, message = found
        if found not in known or strong in proposal.pools or gentle in proposal.pools:
            yield NodeNote(node, gentle, message, anyway=found in known)


def _worlds(world: World, proposal: Proposal) -> list[World]:
    """The worlds that the operator will see, in order. A deleted pool is frozen at first."""
    pools = {**world.pools, **proposal.pools}
    kept = {name: pool for name, pool in sorted(pools.items()) if name not in proposal.deletions}
    applied = replace(world, pools=kept, deleted=world.deleted - kept.keys())
    released = replace(applied, deleted={*applied.deleted, *proposal.deletions})
    return [applied, released] if proposal.deletions else [released]


def _change(old: Node, new: Node) -> NodeChange | None:
    def only_in(one: Node, other: Node) -> Marks:
        theirs = _taints(other)
        return Marks(
            {key: value for key, value in one.labels.items() if other.labels.get(key) != value},
            tuple(text for text in _taints(one) if text not in theirs),
        )

    if old is new:
        return None
    if old.labels == new.labels and set(_taints(old)) == set(_taints(new)):
        return None
    return NodeChange(new.name, only_in(new, old), only_in(old, new))


def _taints(node: Node) -> list[str]:
    """The node's taints, with its cordon as the taint that Kubernetes adds for it."""
    taints = [str(taint) for taint in node.taints if taint.id != CORDON_TAINT.id]
    return [*taints, str(CORDON_TAINT)] if node.cordoned else taints


def _troubles(
    without: Forecast, then: Forecast
) -> Iterator[tuple[str, str, MemberStatus, MemberStatus]]:
    """Yields each node and pool with something to report, without the change and with it."""
    for node, statuses in then.statuses.items():
        for pool, new in statuses.items():
            if new.message or new.conflict or new.repair_blocked or new.change:
                yield node, pool, without.statuses[node].get(pool, _NOWHERE), new


def _evictions(without: Forecast, then: Forecast) -> Iterator[PodEviction]:
    order = list(When)
    expected = {each.pod: order.index(each.when) for each in without.evictions}
    for each in then.evictions:
        was, now = (outcome.protected_until.get(each.pod, 0) for outcome in (without, then))
        no_sooner = expected.get(each.pod, len(order)) <= order.index(each.when) and was <= now
        yield replace(each, anyway=no_sooner)


def _in_pool(outlook: Forecast, pool: str) -> dict[str, MemberStatus]:
    return {node: each[pool] for node, each in outlook.statuses.items() if pool in each}


def _pool_changes(
    world: World, proposal: Proposal, without: Forecast, then: Forecast
) -> Iterator[PoolChange]:
    def members(name: str) -> int:
        return sum(status.member for status in _in_pool(without, name).values())

    for name, pool in proposal.pools.items():
        live = world.pools.get(name)
        action = "create" if live is None else "keep" if live == pool else "update"
        status = summarise(pool, _in_pool(then, name), None)
        counts = (status.ready, status.pending, status.refused, status.suspect, status.drifted)
        yield PoolChange(name, action, members(name), status.nodes, *counts)
    for name in proposal.deletions:
        yield PoolChange(name, "delete", members(name))


def _notes(
    snapshot: Snapshot, proposal: Proposal, without: Forecast, then: Forecast
) -> Iterator[str]:
    for name, pool in proposal.pools.items():
        status = summarise(pool, _in_pool(then, name), None)
        if not status.nodes:
            yield f"pool {name}: {status.conditions[0].message}"
            reported = [filed.report.facts for filed in snapshot.reports.values()]
            yield from (f"pool {name}: {text}" for text in unmatched_facts(pool.spec, reported))
        yield from _notes_on_the_spec(pool)
        conditions = [node.conditions for node in snapshot.nodes.values()]
        yield from (
            f"pool {name}: {text}" for _, text in inverted_conditions(pool.spec, conditions)
        )
        if pool.spec.repair and (provider := pool.spec.repair.replace):
            yield f"when pool {name} has a node replaced, {CONTRACTS[provider].destroys}"
            if missing := missing_setup(provider, snapshot.world):
                yield f"pool {name} replaces no node yet, as {missing}"
        if name in then.halts:
            yield f"pool {name} evicts nothing more: {then.halts[name].message}"
        elif name in then.halts_if_accepted:
            halt = then.halts_if_accepted[name]
            yield f"if pool {name} is accepted, its evictions halt: {halt.message}"
    for name in proposal.deletions:
        live = snapshot.world.pools[name]
        if isinstance(live, Pool) and live.spec.on_delete == "Retain":
            yield f"pool {name} has onDelete: Retain, so its labels and dedicated taints stay"
    evicted = {each.pod for each in without.evictions if each.node not in then.reopened}
    if spared := evicted - {each.pod for each in then.evictions}:
        yield f"this spares {count_of(len(spared), 'pod')} that would otherwise be evicted"
    if behind := sum(bool(_change(snapshot.nodes[n], node)) for n, node in without.nodes.items()):
        yield f"the operator has yet to patch {count_of(behind, 'node')}, with or without this"
    if snapshot.operator_running is False:
        yield f"no operator is running, so nothing happens until one is; {FIND_THE_OPERATOR}"


def _notes_on_the_spec(pool: Pool) -> Iterator[str]:
    name = pool.name
    if pool.spec.mode == "Preview":
        yield f"pool {name} is in Preview, so it changes nothing"
    if pool.spec.inject:
        yield f"pool {name} injects its toleration into new pods, which is not counted here"
    if test := pool.spec.burn_in:
        yield f"pool {name} admits a new node only once it has passed the burn-in {test.template}"
