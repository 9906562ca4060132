"""The obstacles that can be seen on one node alone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from nodeward_api.pool import Expression, Operator
from nodeward_cli.scheduling.amounts import format_amount, is_device
from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import HostPort, SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.obstacle import Obstacle, ObstacleKind
from nodeward_cli.scheduling.wording import expression_text, label_found
from nodeward_cli.terminal.output import some_of
from nodeward_operator.policy import NAME_FIELD, Taint, Toleration, selects, tolerates

CORDON_TAINT = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_NO_MATCH = "node(s) didn't match Pod's node affinity/selector"


@lru_cache(maxsize=4096)
def scheduler_tolerates(tolerations: tuple[Toleration, ...], taint: Taint) -> bool:
    """True if a toleration matches the taint. The scheduler ignores tolerationSeconds."""
    return tolerates((replace(each, seconds=None) for each in tolerations), taint)


def untolerated_taints(pod: SchedulerPod, taints: Iterable[Taint]) -> list[Taint]:
    """The taints that keep the pod from being scheduled."""
    return [
        t
        for t in taints
        if t.effect != "PreferNoSchedule" and not scheduler_tolerates(pod.tolerations, t)
    ]


def unmet(term: Iterable[Expression], node: SchedulerNode) -> list[Expression]:
    """The expressions that the node does not satisfy."""
    name = {NAME_FIELD: node.name}
    return [e for e in term if not selects((e,), name if e.key == NAME_FIELD else node.labels)]


def matches_term(term: tuple[Expression, ...], node: SchedulerNode) -> bool:
    return bool(term) and not unmet(term, node)  # an empty term matches no node


def selects_node(pod: SchedulerPod, node: SchedulerNode) -> bool:
    """Whether the node satisfies both the nodeSelector and the required node affinity."""
    return selects(pod.node_selector, node.labels) and _has_affinity_for(pod, node)


def _has_affinity_for(pod: SchedulerPod, node: SchedulerNode) -> bool:
    return pod.node_affinity is None or any(matches_term(t, node) for t in pod.node_affinity)


def named_nodes(pod: SchedulerPod) -> frozenset[str] | None:
    """The nodes that the pod's affinity names, as a DaemonSet's does; None if any may do."""
    names: set[str] = set()
    for term in pod.node_affinity or [()]:
        lists = [set(e.values) for e in term if e.key == NAME_FIELD and e.operator is Operator.IN]
        if not lists:
            return None
        names |= set.intersection(*lists)
    return frozenset(names)


def taint_obstacles(pod: SchedulerPod, node: SchedulerNode) -> Iterator[Obstacle]:
    if node.cordoned and not scheduler_tolerates(pod.tolerations, CORDON_TAINT):
        yield Obstacle(ObstacleKind.CORDON, "cordoned", "", "node(s) were unschedulable")
    for taint in untolerated_taints(pod, node.taints):
        if not (node.cordoned and taint == CORDON_TAINT):
            yield Obstacle(
                ObstacleKind.TAINT, f"taint {taint}", "", "node(s) had untolerated taint(s)"
            )


def label_obstacles(pod: SchedulerPod, node: SchedulerNode) -> Iterator[Obstacle]:
    for expression in unmet(pod.node_selector, node):
        rule = f"nodeSelector {expression_text(expression)}"
        yield Obstacle(
            ObstacleKind.NODE_SELECTOR, rule, label_found(expression.key, node.labels), _NO_MATCH
        )
    if _has_affinity_for(pod, node):
        return
    terms = pod.node_affinity or ((),)
    if len(terms) == 1 and terms[0]:
        for expression in unmet(terms[0], node):
            rule = f"node affinity {expression_text(expression)}"
            found = label_found(expression.key, node.labels)
            yield Obstacle(ObstacleKind.NODE_AFFINITY, rule, found, _NO_MATCH)
        return
    # Meeting any one term would do, so together they are one obstacle.
    texts = (",".join(map(expression_text, term)) or "an empty term" for term in terms)
    misses = (
        f"term {number} misses {','.join(map(expression_text, unmet(term, node)))}"
        for number, term in enumerate(terms, 1)
        if term
    )
    rule = f"node affinity {' or '.join(texts)}"
    yield Obstacle(ObstacleKind.NODE_AFFINITY, rule, "; ".join(misses), _NO_MATCH)


def room_obstacles(pod: SchedulerPod, node: SchedulerNode, fleet: Fleet) -> Iterator[Obstacle]:
    """Yields the host ports and resources that the node has no room for."""
    residents, used = fleet.residents[node.name], fleet.used[node.name]
    if pod.node == node.name:
        own = next((each for each in residents if str(each) == str(pod)), None)
        residents, used = tuple(each for each in residents if each is not own), used.copy()
        used.subtract(own.requests if own else {})
    for port in pod.ports:
        if holder := next((each for each in residents if _holds(each, port)), None):
            says = "node(s) didn't have free ports for the requested pod ports"
            yield Obstacle(ObstacleKind.HOST_PORT, f"host port {port}", f"taken by {holder}", says)
    if len(residents) >= (most := node.allocatable.get("pods", 0)):
        found = f"runs {len(residents)} of {most}"
        yield Obstacle(ObstacleKind.RESOURCE, "no room for another pod", found, "Too many pods")
    for name, asked in pod.requests.items():
        total = node.allocatable.get(name, 0)
        if asked > (free := total - used[name]):
            amounts = (format_amount(name, amount) for amount in (max(free, 0), total))
            found = "{} of {} free".format(*amounts) if total else "has none"
            if is_device(name) and (holders := [str(p) for p in residents if name in p.requests]):
                found += f"; held by {some_of(holders, 2)}"
            rule = f"needs {format_amount(name, asked)} {name}"
            yield Obstacle(ObstacleKind.RESOURCE, rule, found, f"Insufficient {name}")


def _holds(resident: SchedulerPod, wanted: HostPort) -> bool:
    return any(
        (port.number, port.protocol) == (wanted.number, wanted.protocol)
        and (port.address == wanted.address or not port.address or not wanted.address)
        for port in resident.ports
    )
