"""Obstacles that nodeward put there, traced to the pool and the check behind them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from nodeward_api.facts import Facts
from nodeward_api.names import DRIFT_TAINTS, UNREADY_TAINTS
from nodeward_api.pool import Expression, Pool
from nodeward_api.status import State
from nodeward_cli.scheduling.amounts import is_device
from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.node_rules import selects_node, unmet, untolerated_taints
from nodeward_cli.scheduling.offers import KnownLabels, may_satisfy, pool_labels
from nodeward_cli.scheduling.wording import expression_text
from nodeward_cli.terminal.output import count_of
from nodeward_operator.policy import MemberStatus, render


@dataclass(frozen=True, slots=True)
class PoolStates:
    """The pools, and each node's state in them. Empty where nodeward is not installed."""

    pools: tuple[Pool, ...] = ()
    statuses: Mapping[str, Mapping[str, MemberStatus]] = field(default_factory=dict)  # node, pool
    facts: Mapping[str, Facts] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Cause:
    pool: str
    state: str
    reason: str
    nodes: tuple[str, ...]
    message: str


@dataclass(frozen=True, slots=True)
class _CauseKey:
    """What nodes must have in common to share one sentence."""

    pool: str
    state: str
    reason: str
    effect: tuple[str, str] = ("", "")  # the middle of the sentence, for one node and for several


def find_causes(
    pod: SchedulerPod, fleet: Fleet, pools: PoolStates, offers: KnownLabels
) -> tuple[Cause, ...]:
    """The pools and checks that keep the pod off nodes, those with the most nodes first."""
    promising = {each: offers.providers(each) for each in pod.required_expressions}
    groups: dict[_CauseKey, dict[str, str]] = defaultdict(dict)
    for node in fleet.nodes.values():
        if not _could_fit(pod, node, promising):
            continue
        for link, why in _causes_on(pod, node, pools, promising):
            groups[link][node.name] = why
    causes = [
        Cause(
            link.pool,
            link.state,
            link.reason,
            tuple(whys),
            _sentence(link.effect, whys),
        )
        for link, whys in groups.items()
    ]
    causes.sort(key=lambda cause: -len(cause.nodes))
    return (*causes, *_empty_pools(promising, pools))


def _could_fit(
    pod: SchedulerPod, node: SchedulerNode, promising: Mapping[Expression, list[Pool]]
) -> bool:
    """False if no repair would help: the node is too small, or lacks a label that no pool gives."""
    for name, asked in pod.requests.items():
        # A repair can bring devices back, so their count proves nothing.
        if asked > node.allocatable.get(name, 0) and not is_device(name):
            return False

    def may_be_met(term: tuple[Expression, ...]) -> bool:
        return all(promising[each] for each in unmet(term, node))

    return may_be_met(pod.node_selector) and any(map(may_be_met, pod.node_affinity or [()]))


def _sentence(effect: tuple[str, str], whys: Mapping[str, str]) -> str:
    node, why = next(iter(whys.items()))
    if len(set(whys.values())) > 1:
        why = f"on {node}, for one, {why}"
    return f"{count_of(len(whys), 'node')} {effect[len(whys) > 1]}: {why}"


def _causes_on(
    pod: SchedulerPod,
    node: SchedulerNode,
    pools: PoolStates,
    promising: Mapping[Expression, list[Pool]],
) -> Iterator[tuple[_CauseKey, str]]:
    statuses = pools.statuses.get(node.name, {})
    selected = selects_node(pod, node)
    for pool in pools.pools:
        status = statuses.get(pool.name)
        if status is None or status.state is None:
            continue
        link = _CauseKey(pool.name, status.state, status.reason)
        place = f"{status.state} in pool {pool.name}"
        if selected:
            if taints := _closing_taints(pod, node, pool, status):
                rest = f"{taints}, being {place}"
                effect = (
                    f"that the pod selects carries {rest}",
                    f"that the pod selects carry {rest}",
                )
                yield replace(link, effect=effect), status.explanation
            continue
        asked = [each for each in unmet(promising, node) if pool in promising[each]]
        if gained := _promised(pool, asked, pools.facts.get(node.name, {})):
            would = f"{'would' if status.member else 'might'} be {gained}, but"
            if status.state in (State.READY, State.SUSPECT):  # it should have the label
                unset = f"{would} pool {pool.name} has not set it"
                yield replace(link, effect=(unset, unset)), _withheld(pool, status)
            else:
                effect = f"{would} is {place}", f"{would} are {place}"
                yield replace(link, effect=effect), status.explanation


def _promised(pool: Pool, asked: list[Expression], facts: Facts) -> str:
    """The labels among `asked` that the pool would give a node with these facts."""
    labels = {k: render(value, facts) or value for k, value in pool_labels(pool).items()}
    return ",".join(expression_text(each) for each in asked if may_satisfy(labels, each))


def _withheld(pool: Pool, status: MemberStatus) -> str:
    """Why a member lacks a label that its state should give it."""
    if pool.spec.mode == "Preview":
        return "the pool is in Preview; set mode: Enforce"
    return (
        status.conflict
        or status.explanation
        or 'the operator has not labelled it yet; if this lasts, run "nodeward doctor"'
    )


def _closing_taints(
    pod: SchedulerPod, node: SchedulerNode, pool: Pool, status: MemberStatus
) -> str:
    if not status.message:
        return ""
    keys: tuple[str, ...] = (*UNREADY_TAINTS, *DRIFT_TAINTS)
    if status.state in (State.PENDING, State.REFUSED):
        keys = pool.spec.startup_taints
    taints = [str(taint) for taint in untolerated_taints(pod, node.taints) if taint.key in keys]
    return " and ".join(f"the taint {taint}" for taint in taints)


def _empty_pools(promising: Mapping[Expression, list[Pool]], pools: PoolStates) -> Iterator[Cause]:
    if not pools.statuses:
        return
    for expression, providers in promising.items():
        for pool in providers:
            statuses = (each.get(pool.name) for each in pools.statuses.values())
            if not any(status and status.state for status in statuses):
                message = (
                    f"Pool {pool.name} gives {expression_text(expression)}, but no node is in it; "
                    '"nodeward status" says why'
                )
                yield Cause(pool.name, "", "NoMembers", (), message)
