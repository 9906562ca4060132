"""Finds a rolling update that waits for itself."""

from collections.abc import Iterator

from nodeward_cli.scheduling.filtering import find_obstacles
from nodeward_cli.scheduling.fleet import Fleet, fleet_of
from nodeward_cli.scheduling.model import SchedulerPod
from nodeward_cli.terminal.output import some_of

_REVISION = "pod-template-hash"


def blocked_rollout(pod: SchedulerPod, fleet: Fleet) -> Iterator[str]:
    """Yields a hint if the pod would fit but for its own Deployment's pods of another revision."""
    if not pod.deployment or pod.node:
        return

    def is_old(other: SchedulerPod) -> bool:
        same = (other.namespace, other.deployment) == (pod.namespace, pod.deployment)
        return same and other.labels[_REVISION] != pod.labels[_REVISION] and not other.terminating

    placed = [other for _, other in fleet.others(pod)]
    if not (old := list(filter(is_old, placed))):
        return
    rest = (other for other in placed if not is_old(other))
    obstacles = find_obstacles(pod, fleet_of(fleet.nodes.values(), rest, fleet.namespaces))
    if holders := [str(other) for other in old if not obstacles[other.node]]:
        yield (
            f"It would fit in place of {some_of(holders)}, of the same Deployment "
            f"{pod.deployment}, whose rolling update keeps old pods until new ones are ready; "
            "set strategy.rollingUpdate to {maxSurge: 0, maxUnavailable: 1}, "
            "or strategy.type to Recreate"
        )
