"""Which tolerations and selector a new pod gets from a pool."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass

from nodeward_api.names import NAMESPACE
from nodeward_api.pool import Pool
from nodeward_operator.policy.marks import OWN_TAINT_IDS
from nodeward_operator.policy.selectors import tolerates
from nodeward_operator.policy.world import Taint, Toleration

SPARED_NAMESPACES = ("kube-system", NAMESPACE)


@dataclass(frozen=True, slots=True)
class Applicant:
    """A pod that is being created."""

    named_pool: str
    resources: Set[str]
    selector: Mapping[str, str]
    tolerations: tuple[Toleration, ...]
    pinned: bool = False  # to one node, where a new selector could only keep it from running
    injected: bool = False


@dataclass(frozen=True, slots=True)
class Injection:
    selector: Mapping[str, str]
    tolerate: tuple[Taint, ...]


def injecting(pools: Iterable[object]) -> list[Pool]:
    """The pools that inject, in the order in which they are offered a pod."""
    found = (pool for pool in pools if isinstance(pool, Pool) and injects(pool))
    return sorted(found, key=lambda pool: (-pool.spec.priority, pool.name))


def injects(pool: Pool) -> bool:
    return pool.spec.inject is not None and pool.spec.mode == "Enforce"


def inject(pool: Pool, pod: Applicant) -> Injection | None:
    """What the pool adds to the pod, if anything.

    A pod that one pool has injected is left alone: two pools' selectors would rule out every node.
    """
    if not injects(pool) or pod.injected or pod.pinned:
        return None
    spec = pool.spec
    by_resource = not pod.named_pool and not pod.resources.isdisjoint(spec.injected_resources)
    if pod.named_pool != pool.name and not by_resource:
        return None
    selector = {key: value for key, value in spec.labels.items() if "{" not in value}
    if any(pod.selector.get(key, value) != value for key, value in selector.items()):
        return None  # it asks for other nodes
    taints = (Taint(taint.key, taint.value, taint.effect) for taint in spec.taints)
    return Injection(
        {key: value for key, value in selector.items() if key not in pod.selector},
        tuple(t for t in taints if t.id not in OWN_TAINT_IDS and not tolerates(pod.tolerations, t)),
    )
