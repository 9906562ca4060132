"""Finds the DaemonSets that NoExecute would take off a failing node, such as a log shipper."""

from collections.abc import Iterable, Iterator, Mapping

from nodeward_api.names import DRIFT_TAINT
from nodeward_api.pool import Action, Pool
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.node_rules import selects_node, untolerated_taints
from nodeward_operator.policy import MemberStatus, Taint

_DRIFT = (Taint(DRIFT_TAINT, "", "NoExecute"),)


def members_at_stake(
    pools: Iterable[object], statuses: Mapping[str, Mapping[str, MemberStatus]]
) -> list[str]:
    """The nodes that one of these pools may taint NoExecute."""
    evicting = [
        pool.name
        for pool in pools
        if isinstance(pool, Pool)
        and pool.spec.can_fail
        and pool.spec.on_drift.action is Action.EVICT
    ]
    return [
        node
        for node, its in statuses.items()
        if any(name in its and its[name].member for name in evicting)
    ]


def lost_to_drift(daemons: Iterable[SchedulerPod], nodes: Iterable[SchedulerNode]) -> Iterator[str]:
    places = list(nodes)
    for daemon in daemons:
        if untolerated_taints(daemon, _DRIFT) and any(
            selects_node(daemon, node) and not untolerated_taints(daemon, node.taints)
            for node in places
        ):
            yield (
                f"DaemonSet {daemon} loses its pod on a node that drifts; to keep it there, add "
                f"{{key: {DRIFT_TAINT}, operator: Exists}} to its tolerations"
            )
