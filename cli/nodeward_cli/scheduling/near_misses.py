"""What a pod asks for that nothing has, and what it probably meant."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from nodeward_api.pool import Pool
from nodeward_cli.scheduling.amounts import format_amount, is_device
from nodeward_cli.scheduling.fleet import Fleet
from nodeward_cli.scheduling.model import SchedulerPod
from nodeward_cli.scheduling.node_rules import scheduler_tolerates, selects_node, untolerated_taints
from nodeward_cli.scheduling.offers import KnownLabels, nearest
from nodeward_cli.scheduling.wording import expression_text, toleration_for
from nodeward_cli.terminal.output import count_of
from nodeward_operator.policy import OWN_TAINT_IDS, Taint, Toleration

_COMMON_DEVICES = ("nvidia.com/gpu", "amd.com/gpu", "gpu.intel.com/i915", "habana.ai/gaudi")


def near_misses(pod: SchedulerPod, fleet: Fleet, offers: KnownLabels) -> Iterator[str]:
    if not fleet.nodes:
        return
    preferred = (expression for _, term in pod.preferred_nodes for expression in term)
    for expression in dict.fromkeys((*pod.required_expressions, *preferred)):
        text = expression_text(expression)
        if offers.lacks(expression):
            yield _sentence(f"No node or pool has {text}", offers.advice(expression))
        elif not offers.has(expression) and offers.providers(expression):
            near = offers.near_miss(expression)
            yield from [_sentence(f"No node has {text}", near)] if near else ()
    for key in dict.fromkeys(pod.topology_keys):
        if key not in offers.values:
            yield _sentence(f"No node has the topologyKey {key}", _ask(offers.near_key(key)))
    yield from _impossible_requests(pod, fleet)
    yield from _missing_tolerations(pod, fleet, offers.pools)


def _impossible_requests(pod: SchedulerPod, fleet: Fleet) -> Iterator[str]:
    """Yields a hint for each request that even an empty node could not meet."""
    for name, asked in pod.requests.items():
        if name not in fleet.largest:
            yield _sentence(f"No node offers {name}", _resource_advice(name, fleet.largest))
        elif asked > fleet.largest[name]:
            wanted, most = format_amount(name, asked), format_amount(name, fleet.largest[name])
            yield f"No node has {wanted} {name}; the largest has {most}"


def _resource_advice(name: str, offered: Collection[str]) -> str:
    vendor = name.partition("/")[0]
    if near := nearest(name, offered):
        return _ask(near)
    if siblings := sorted(each for each in offered if each.startswith(f"{vendor}/")):
        return _ask(" or ".join(siblings[:4]))
    if name not in _COMMON_DEVICES and (near := nearest(name, _COMMON_DEVICES)):
        return f"{_ask(near)} No node offers that either"
    return "is its device plugin running?" if is_device(name) else ""


def _ask(near: str | None) -> str:
    return f"did you mean {near}?" if near else ""


def _sentence(finding: str, advice: str) -> str:
    return f"{finding}; {advice}" if advice else finding


def _missing_tolerations(pod: SchedulerPod, fleet: Fleet, pools: Collection[Pool]) -> Iterator[str]:
    """Yields a hint for each taint that the pod nearly tolerates, or whose nodes it selects."""
    every = dict.fromkeys(taint for node in fleet.nodes.values() for taint in node.taints)
    idle = [
        t for t in pod.tolerations if not any(scheduler_tolerates((t,), taint) for taint in every)
    ]
    chosen = [node for node in fleet.nodes.values() if selects_node(pod, node)]
    barring = Counter(taint for node in chosen for taint in node.taints)
    for taint in untolerated_taints(pod, every):
        if not is_meant_to_be_tolerated(taint, pools):
            continue
        everywhere = bool(pod.required_expressions) and 0 < barring[taint] == len(chosen)
        tries = (each for each in idle if everywhere or has_similar_value(each, taint))
        if flaw := toleration_flaw(tries, taint):
            yield f"A toleration misses the taint {taint}, as {flaw}; write {toleration_for(taint)}"
        elif everywhere:
            yield (
                f"The pod selects {count_of(len(chosen), 'node')} with the taint {taint}; "
                f"if it belongs there, add the toleration {toleration_for(taint)}"
            )


def is_meant_to_be_tolerated(taint: Taint, pools: Collection[Pool]) -> bool:
    """False for a taint that says that a node is unfit or unverified."""
    return not (
        taint.key.startswith("node.kubernetes.io/")
        or taint.id in OWN_TAINT_IDS
        or any(taint.key in pool.spec.startup_taints for pool in pools)
    )


def has_similar_value(toleration: Toleration, taint: Taint) -> bool:
    return toleration.value in ("", taint.value) or bool(nearest(toleration.value, [taint.value]))


def toleration_flaw(tolerations: Iterable[Toleration], taint: Taint) -> str:
    """How the closest of these fails to match the taint. Empty where none comes close."""
    for each in sorted(tolerations, key=lambda each: each.key != taint.key):
        if each.key != taint.key:
            # Kubernetes' own keys differ by a word, and every pod is given two of them.
            if not each.key.startswith("node.kubernetes.io/") and nearest(each.key, [taint.key]):
                return f"its key is {each.key}"
        elif not each.exists and each.value != taint.value:
            if not each.value:
                return "it has no value, and its operator is not Exists"
            return f"its value is {each.value}"
        elif each.effect not in ("", taint.effect):
            return f"its effect is {each.effect}"
    return ""
