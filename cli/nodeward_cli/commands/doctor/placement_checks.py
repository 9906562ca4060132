"""Checks of the labels and taints on nodes, against what has to run there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from nodeward_api.names import AUTOSCALER_STARTUP_PREFIX
from nodeward_api.pool import Pool
from nodeward_cli.cluster.daemon_sets import lost_to_drift, members_at_stake
from nodeward_cli.cluster.workloads import schedulable
from nodeward_cli.commands.doctor.observations import DoctorProblem, Observations
from nodeward_cli.scheduling.model import SchedulerNode
from nodeward_cli.scheduling.node_rules import label_obstacles, selects_node, untolerated_taints
from nodeward_cli.scheduling.offers import nearest
from nodeward_cli.scheduling.wording import toleration_for
from nodeward_operator.policy import OWN_TAINT_IDS, Decision, Node, Taint, is_control_plane

_BUILT_IN = "node.kubernetes.io/"  # Kubernetes' own taints, which come and go
_LOOKS_LIKE_STARTUP = re.compile(rf"^{re.escape(AUTOSCALER_STARTUP_PREFIX)}|unverified|nodeward")

_Groups = dict[tuple[str, str], list[str]]  # objects, by their message and its fix


def _problems(groups: _Groups) -> Iterator[DoctorProblem]:
    for (message, fix), objects in sorted(groups.items(), key=lambda each: -len(each[1])):
        yield DoctorProblem(message, fix, tuple(objects))


def control_plane(seen: Observations) -> Iterator[DoctorProblem]:
    """Finds control-plane nodes that any pod can land on."""
    nodes = seen.snapshot.nodes.values()
    if all(map(is_control_plane, nodes)):
        return  # with no workers, it is meant to run everything
    exposed = [
        node.name
        for node in filter(is_control_plane, nodes)
        if all(t.effect == "PreferNoSchedule" or t.key.startswith(_BUILT_IN) for t in node.taints)
    ]
    if exposed:
        fix = 'run "kubectl taint node NODE node-role.kubernetes.io/control-plane:NoSchedule"'
        message = "control-plane nodes have no taint, so any pod can land on them"
        yield DoctorProblem(message, fix, tuple(exposed))


def daemon_sets(seen: Observations) -> Iterator[DoctorProblem]:
    """Finds DaemonSets that nodeward's taints lock out, and installers that block a taint."""
    groups: _Groups = defaultdict(list)
    for name, node in seen.snapshot.nodes.items():
        statuses = seen.decisions[name].pools.values()
        for advice in {each.lockout for each in statuses if each.lockout}:
            groups[advice].append(name)
        ours = node.known_record.taints
        if not ours:
            continue
        place = schedulable(node)
        for daemon in seen.daemon_sets:
            barring = [
                t
                for t in untolerated_taints(daemon, place.taints)
                if not t.key.startswith(_BUILT_IN)
            ]
            if barring and all(t.id in ours for t in barring) and selects_node(daemon, place):
                message = f"DaemonSet {daemon} is locked out by {', '.join(map(str, barring))}"
                fix = (
                    f"add {', '.join(map(toleration_for, barring))} to its tolerations, "
                    "or leave these nodes out by its affinity"
                )
                groups[message, fix].append(name)
    yield from _problems(groups)


def daemon_sets_at_stake(seen: Observations) -> Iterator[str]:
    statuses = {name: decision.pools for name, decision in seen.decisions.items()}
    names = members_at_stake(seen.snapshot.world.pools.values(), statuses)
    return lost_to_drift(seen.daemon_sets, (schedulable(seen.snapshot.nodes[n]) for n in names))


def startup_taints(seen: Observations) -> Iterator[DoctorProblem]:
    """Finds startup taints that no pool will lift. An unlisted one is recognised by its key."""
    listing: dict[str, list[Pool]] = defaultdict(list)
    for pool in seen.snapshot.world.pools.values():
        if isinstance(pool, Pool):
            for key in pool.spec.startup_taints:
                listing[key].append(pool)
    keys = {taint.key for node in seen.snapshot.nodes.values() for taint in node.taints}
    unlisted = {key: _unlisted(key, listing) for key in keys - listing.keys()}
    groups: _Groups = defaultdict(list)
    for name, node in seen.snapshot.nodes.items():
        for taint in _foreign_taints(node):
            if taint.key in listing:
                stuck = _never_lifted(taint.key, listing[taint.key], seen.decisions[name])
            else:
                stuck = unlisted[taint.key]
            if stuck:
                groups[stuck].append(name)
    yield from _problems(groups)


def _foreign_taints(node: Node) -> list[Taint]:
    ours = OWN_TAINT_IDS.union(node.known_record.taints)
    return [taint for taint in node.taints if taint.id not in ours]


def _unlisted(key: str, listing: Mapping[str, list[Pool]]) -> tuple[str, str] | None:
    message = f"no pool lists the startup taint {key}"
    if near := nearest(key, listing):
        return message, f"did you mean {near}, which pool {listing[near][0].name} lifts?"
    if _LOOKS_LIKE_STARTUP.search(key):
        return message, "add it to a pool's startupTaints, unless another controller lifts it"
    return None


def _never_lifted(key: str, pools: list[Pool], decision: Decision) -> tuple[str, str] | None:
    """The problem and its fix, unless an enforcing pool lifts the taint once the node passes."""
    if all(taint.key != key for taint in decision.patch.taints):
        return None
    judging = [p for p in pools if (s := decision.pools.get(p.name)) is None or s.state]
    if any(pool.spec.mode == "Enforce" for pool in judging):
        return None
    if judging:
        message = (
            f"only pool {judging[0].name} would lift the startup taint {key}, and it is in Preview"
        )
        return message, "set mode: Enforce"
    names = ", ".join(pool.name for pool in pools)
    message = f"the pools that lift the startup taint {key} ({names}) do not select these nodes"
    return message, "widen a pool's nodeSelector, or register these nodes without the taint"


def leftover_taints(seen: Observations) -> Iterator[DoctorProblem]:
    """Finds Ready nodes that keep an adopted taint of a pool that they have left."""
    groups: _Groups = defaultdict(list)
    for name, decision in seen.decisions.items():
        for advice in {each.leftover for each in decision.pools.values() if each.leftover}:
            groups[advice].append(name)
    yield from _problems(groups)


def running_pods(seen: Observations) -> Iterator[DoctorProblem]:
    """Finds pods whose node no longer matches them, unless nodeward withdrew the label."""
    nodes = {name: _with_withdrawn_labels(node) for name, node in seen.snapshot.nodes.items()}
    fix = "restore the label, or delete the pods so that they are scheduled again"
    groups: _Groups = defaultdict(list)
    for pod in seen.pods:
        if pod.node in nodes and (found := list(label_obstacles(pod, nodes[pod.node]))):
            message = (
                f"pods run on nodes that do not satisfy their {found[0].rule}, "
                "so a restart of the kubelet would kill them"
            )
            groups[message, fix].append(f"{pod} on {pod.node}")
    yield from _problems(groups)


def _with_withdrawn_labels(node: Node) -> SchedulerNode:
    """The node as if it passed. Setting a failing node's label by hand would be the wrong fix."""
    marks = node.known_record.labels
    withdrawn = {key: mark.value for key, mark in marks.items() if mark.withdrawn}
    return replace(schedulable(node), labels={**withdrawn, **node.labels})
