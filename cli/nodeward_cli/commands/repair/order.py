"""Which nodes can be repaired, in which order, and what each would wait for in its turn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nodeward_api.checks import Remedy
from nodeward_api.errors import NodewardError
from nodeward_api.pool import Pool, RepairSpec
from nodeward_api.repair import RepairOrder
from nodeward_api.status import ConditionType
from nodeward_api.wait import WaitFor, WaitReason
from nodeward_cli.cluster.leader import FIND_THE_OPERATOR
from nodeward_cli.cluster.snapshot import Snapshot, condition
from nodeward_cli.selection import Selection
from nodeward_cli.terminal.output import some_of
from nodeward_operator import policy
from nodeward_operator.policy import Fleet, Node, Pod, load_of, wait_message

_BLOCKS = (WaitFor.HALT, WaitFor.HOLD, WaitFor.NEIGHBOUR, WaitFor.BUDGET, WaitFor.PERSON)
_FOR_A_REPORT = 3  # seconds of the forecast, in which the agent answers
_BLOCKERS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Turn:
    node: str
    jobs: int  # that finish first
    moves: int  # pods that are moved at once
    wait: str
    blocked: bool  # by more than its jobs


@dataclass(frozen=True, slots=True)
class RepairPlan:
    remedy: str
    rollout: int
    turns: Sequence[Turn]
    boots: Mapping[str, str]  # in the same order
    skipped: Mapping[str, str]  # each node, with why
    remarks: Sequence[str]

    @property
    def blocked(self) -> dict[str, str]:
        return {turn.node: turn.wait for turn in self.turns if turn.blocked}

    def data(self) -> dict[str, object]:
        more = {"skipped": self.skipped, "blocked": self.blocked}
        return {"nodes": list(self.boots), "remedy": self.remedy, **more}

    def notes(self) -> Iterator[str]:
        yield from (f"Skipped: {each}" for each in _by_cause(self.skipped))
        blockers = _by_cause(self.blocked)
        yield from (f"Blocked: {each}" for each in blockers[:_BLOCKERS_SHOWN])
        if more := blockers[_BLOCKERS_SHOWN:]:
            yield f"Blocked: {len(more)} more"
        yield from self.remarks


def plan_repairs(
    snapshot: Snapshot,
    nodes: Sequence[Node],
    pods: Mapping[str, Sequence[Pod]],
    selection: Selection,
    remedy: str,
) -> RepairPlan:
    """The same command given twice joins the rollout under way, and repeats no node."""
    records = (node.known_record for node in nodes)
    begun = (r.rollout for r in records if r.repair and r.in_rollout and r.repair.remedy == remedy)
    rollout = max(begun, default=0) or int(snapshot.now)
    skipped = {n.name: why for n in nodes if (why := _obstacle(snapshot, n, remedy))}
    for node in () if selection.names else nodes:
        if node.known_record.rollout == rollout and not node.known_record.in_rollout:
            skipped.setdefault(node.name, "done already, in the rollout that is under way")
        elif selection.pool and node.cordoned_by_others:
            skipped.setdefault(node.name, "someone has cordoned it, so name it to repair it")
    taken = [node for node in nodes if node.name not in skipped]
    if not taken:
        raise NodewardError(
            f"nothing was asked for, because of {'; and '.join(_by_cause(skipped))}"
        )
    taken.sort(key=lambda node: (load_of(pods.get(node.name, ()))[:2], node.name))
    turns = [_turn(snapshot, node, tuple(pods.get(node.name, ())), remedy) for node in taken]
    turns.sort(key=lambda turn: turn.blocked)
    boots = {turn.node: snapshot.nodes[turn.node].boot_id for turn in turns}
    return RepairPlan(remedy, rollout, turns, boots, skipped, tuple(_remarks(snapshot, taken)))


def _obstacle(snapshot: Snapshot, node: Node, remedy: str) -> str:
    record, filed = node.known_record, snapshot.reports.get(node.name)
    if not record.pools:
        return "not a member of an enforcing pool, whose budget a repair needs"
    if record.retired:
        return "retired"
    if record.repair and (record.repair.slot or record.repair.request or record.repair.tried):
        return "a repair is already under way"
    if filed is None or not node.boot_id:
        return 'no report from an agent, so run "nodeward doctor"'
    if remedy not in filed.report.remedies:
        return f"the agent's config does not have {remedy} in repair.allow"
    if obstacle := filed.report.obstacles.get(Remedy(remedy)):
        return f"{remedy} cannot work there: {obstacle}"
    return ""


def _turn(snapshot: Snapshot, node: Node, pods: tuple[Pod, ...], remedy: str) -> Turn:
    name, jobs = node.name, load_of(pods).jobs
    if "pools" in snapshot.unread:
        return Turn(name, jobs, 0, "", blocked=False)
    asked = {name: replace(node, repair_request=str(RepairOrder(remedy, node.boot_id)))}
    filed, budget = {name: snapshot.reports[name]}, snapshot.ledger_for(None)
    fleet = Fleet(snapshot.world, asked, filed, {name: pods}, snapshot.now, budget)
    future = policy.simulate(fleet, until=snapshot.now + _FOR_A_REPORT)
    moves = sum(len(change.decision.evict) for change in future.changes)
    wait = future.decisions[name].wait
    if wait is None or wait.reason.kind is WaitFor.REMEDY:
        return Turn(name, jobs, moves, "", blocked=False)
    stuck = (WaitReason.DO_NOT_EVICT, WaitReason.FRESH_REPORT)
    blocked = wait.reason.kind in _BLOCKS or wait.reason in stuck
    return Turn(name, jobs, moves, wait_message(wait, name), blocked)


def _remarks(snapshot: Snapshot, nodes: Sequence[Node]) -> Iterator[str]:
    pools = {name for node in nodes for name in node.known_record.pools}
    for name in sorted(pools):
        if stop := condition(snapshot.statuses.get(name, {}), ConditionType.REPAIR_BLOCKED):
            yield f"Pool {name} reports RepairBlocked {stop['message']}"
    specs = (
        pool.spec for name in pools if isinstance(pool := snapshot.world.pools.get(name), Pool)
    )
    if len(nodes) > 1 and not snapshot.unread:
        limits = {str(spec.repair.max_concurrent) for spec in specs if spec.repair}
        most = " or ".join(sorted(limits)) or RepairSpec().max_concurrent
        yield f"At a time: {most} of a pool's nodes (repair.maxConcurrent)."
    if snapshot.operator_running is False:
        yield f"No operator is running, so nothing happens until one is; {FIND_THE_OPERATOR}"
    for what, why in snapshot.unread.items():
        yield f"Not taken into account: the {what} ({why})"


def _by_cause(causes: Mapping[str, str]) -> list[str]:
    nodes = defaultdict(list)
    for node, cause in causes.items():
        nodes[cause].append(node)
    return [f"{some_of(those, 20)}: {cause}" for cause, those in nodes.items()]
