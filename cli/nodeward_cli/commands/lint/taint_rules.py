"""Finds pods that have only one half of the selector and toleration that a pool needs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nodeward_api.names import DRIFT_TAINT, UNREADY_TAINT
from nodeward_api.pool import Expression, Pool
from nodeward_cli.commands.lint.context import LintContext, pool_taints
from nodeward_cli.commands.lint.demands import Demand
from nodeward_cli.commands.lint.finding import Flaw, Level, Rule
from nodeward_cli.commands.lint.workloads import FileWorkload
from nodeward_cli.files import Path
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.near_misses import has_similar_value, toleration_flaw
from nodeward_cli.scheduling.node_rules import scheduler_tolerates, selects_node, untolerated_taints
from nodeward_cli.scheduling.offers import asks_for_a_label, may_satisfy, pool_labels
from nodeward_cli.scheduling.wording import expression_text, toleration_for
from nodeward_operator.policy import Taint, Toleration, tolerates

GPU = "nvidia.com/gpu"
_DRIFT = Taint(DRIFT_TAINT, "", "NoExecute")
_UNREADY = Taint(UNREADY_TAINT, "", "NoSchedule")


def _toleration_path(index: int) -> Path:
    return ("spec", "tolerations", index)


def missing_tolerations(
    workload: FileWorkload, pod: SchedulerPod, demands: Sequence[Demand], context: LintContext
) -> Iterator[Flaw]:
    """Reports taints that keep the pod off the nodes that it selects. `pod` is after admission."""
    reported = set()
    for taint, level, path, lead in _taints_in_the_way(pod, demands, context):
        if taint in reported:
            continue
        reported.add(taint)
        fix = f"add the toleration {toleration_for(taint)}"
        for index, toleration in enumerate(workload.pod.tolerations):
            if _is_idle(toleration, context) and (flaw := toleration_flaw([toleration], taint)):
                path = _toleration_path(index)
                fix = f"this toleration misses it, as {flaw}; write {toleration_for(taint)}"
        if taint.key in pod.requests:
            level, fix = Level.WARNING, f"{fix}, unless ExtendedResourceToleration is on"
        yield Flaw(level, Rule.MISSING_TOLERATION, path, f"{lead} the taint {taint}; {fix}")


def _taints_in_the_way(
    pod: SchedulerPod, demands: Sequence[Demand], context: LintContext
) -> Iterator[tuple[Taint, Level, Path, str]]:
    chosen = _chosen_nodes(pod, context)
    barred = [
        untolerated_taints(pod, filter(context.is_dedicating, node.taints)) for node in chosen
    ]
    has_an_open_node = not all(barred)
    required = [demand for demand in demands if demand.required]
    for demand in required:
        pools = context.offers.providers(demand.expression)
        if has_an_open_node and demand.firm and not context.unapplied & {p.name for p in pools}:
            continue
        lead = f"it selects {expression_text(demand.expression)}"
        level = Level.ERROR if demand.firm else Level.WARNING
        for pool, taint in _closed(pod, pools):
            yield taint, level, demand.path, f"{lead}, and the nodes of pool {pool.name} have"
    if chosen and not has_an_open_node and (required or GPU in pod.requests):
        path = required[0].path if required else ("spec", "containers")
        taint, _ = Counter(taint for taints in barred for taint in taints).most_common(1)[0]
        yield taint, Level.ERROR, path, "every node that it can use is closed to it, most by"
    elif GPU in pod.requests and not chosen and not pod.required_expressions:
        gpu_pools = [pool for pool in context.pools.values() if pool.spec.asks_for_gpu]
        if closed := _closed(pod, gpu_pools):
            pool, taint = closed[0]
            lead = f"it requests {GPU}, and the GPU nodes of pool {pool.name} have"
            yield taint, Level.WARNING, ("spec", "containers"), lead


def _chosen_nodes(pod: SchedulerPod, context: LintContext) -> list[SchedulerNode]:
    return [
        node
        for node in context.nodes or ()
        if selects_node(pod, node) and (GPU not in pod.requests or GPU in node.allocatable)
    ]


def _closed(pod: SchedulerPod, pools: Sequence[Pool]) -> list[tuple[Pool, Taint]]:
    """The taints that keep the pod out of the most open of these pools. None if one is open."""
    each = (
        [(pool, taint) for taint in untolerated_taints(pod, pool_taints(pool))] for pool in pools
    )
    return min(each, key=len, default=[])


def _is_idle(toleration: Toleration, context: LintContext) -> bool:
    return not any(scheduler_tolerates((toleration,), taint) for taint in context.taints)


def idle_tolerations(workload: FileWorkload, context: LintContext) -> Iterator[Flaw]:
    """Reports tolerations that nearly match a taint. Others may be for a temporary taint."""
    for index, toleration in enumerate(workload.pod.tolerations):
        if not _is_idle(toleration, context):
            continue
        for taint in filter(context.is_dedicating, context.taints):
            if has_similar_value(toleration, taint) and (
                flaw := toleration_flaw([toleration], taint)
            ):
                message = f"it misses the taint {taint}, as {flaw}; write {toleration_for(taint)}"
                yield Flaw(Level.WARNING, Rule.IDLE_TOLERATION, _toleration_path(index), message)
                break


def missing_selectors(
    workload: FileWorkload, pod: SchedulerPod, context: LintContext
) -> Iterator[Flaw]:
    """Reports a pod that tolerates a pool's taint, but does not select the pool."""
    dedicated = [pool for pool in context.pools.values() if _hard_taints(pool)]
    asked = (*pod.required_expressions, *(e for _, term in pod.preferred_nodes for e in term))
    # Pools overlap, so a pod that is tied to one may need the tolerations of others.
    if any(_ties_to(pool, expression) for pool in dedicated for expression in asked):
        return
    chosen = [node for node in context.nodes or () if selects_node(pod, node)]
    for index, toleration in enumerate(workload.pod.tolerations):
        for pool in dedicated:
            taint = next(
                (t for t in _hard_taints(pool) if scheduler_tolerates((toleration,), t)), None
            )
            label = next((f'{k}: "{v}"' for k, v in pool_labels(pool).items() if "{" not in v), "")
            tied = asked and chosen and all(taint in node.taints for node in chosen)
            if toleration.key and taint and label and not tied:
                message = (
                    f"it tolerates the taint {taint} of pool {pool.name}, but does not select "
                    f"the pool, so it can land elsewhere; add the nodeSelector {{{label}}}"
                )
                yield Flaw(Level.WARNING, Rule.MISSING_SELECTOR, _toleration_path(index), message)
                break


def _hard_taints(pool: Pool) -> list[Taint]:
    return [taint for taint in pool_taints(pool) if taint.effect == "NoSchedule"]


def _ties_to(pool: Pool, expression: Expression) -> bool:
    return may_satisfy(pool_labels(pool), expression) or (
        asks_for_a_label(expression) and expression in pool.spec.node_selector.expressions
    )


def wide_tolerations(workload: FileWorkload) -> Iterator[Flaw]:
    """Reports tolerations that have no key, and so also tolerate nodeward's taints."""
    tolerations = workload.pod.tolerations
    for index, toleration in enumerate(tolerations):
        if toleration.key:
            continue
        if tolerates([toleration], _DRIFT) and tolerates(tolerations, _DRIFT):
            harm = f"{_DRIFT}, so drift eviction leaves the pod on a broken node"
        elif tolerates([toleration], _UNREADY):
            harm = f"{_UNREADY}, so the pod can land on a failing node"
        else:
            continue
        message = f"with no key it also tolerates {harm}; name the keys that it needs"
        yield Flaw(Level.WARNING, Rule.WIDE_TOLERATION, _toleration_path(index), message)
