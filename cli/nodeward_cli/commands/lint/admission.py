"""A workload's pod as the scheduler will see it, after its RuntimeClass and injection."""

from dataclasses import replace

from nodeward_api.pool import Expression, Pool
from nodeward_cli.commands.lint.context import LintContext
from nodeward_cli.commands.lint.workloads import FileWorkload
from nodeward_cli.scheduling.fleet import NAMESPACE_NAME_LABEL
from nodeward_cli.scheduling.model import SchedulerPod
from nodeward_cli.scheduling.parse import equalities
from nodeward_operator.policy import (
    SPARED_NAMESPACES,
    Applicant,
    Toleration,
    inject,
    injecting,
    selects,
)


def admitted(workload: FileWorkload, context: LintContext) -> SchedulerPod:
    """The pod with the selector and tolerations of its RuntimeClass and injecting pool."""
    pod = workload.pod
    if added := context.runtime_classes.get(workload.runtime_class):
        pod = _with(pod, added.selector, added.tolerations)
    applicant = Applicant(
        named_pool=workload.named_pool,
        resources=pod.requests.keys(),
        selector={each.key: each.values[0] for each in pod.node_selector},
        tolerations=pod.tolerations,
        pinned=workload.daemon or bool(pod.node),
    )
    for pool in injecting(context.pools.values()):
        if may_serve(pool, workload.namespace, context) and (given := inject(pool, applicant)):
            return _with(
                pod,
                equalities(given.selector),
                tuple(Toleration(t.key, False, t.value, t.effect) for t in given.tolerate),
            )
    return pod


def _with(
    pod: SchedulerPod, selector: tuple[Expression, ...], tolerations: tuple[Toleration, ...]
) -> SchedulerPod:
    return replace(
        pod, node_selector=pod.node_selector + selector, tolerations=pod.tolerations + tolerations
    )


def may_serve(pool: Pool, namespace: str, context: LintContext) -> bool:
    """True if the pool may inject in this namespace. Labels that are unknown count as matching."""
    if pool.spec.inject is None or namespace in SPARED_NAMESPACES:
        return False
    expressions = pool.spec.inject.namespace_selector.expressions
    if namespace not in context.namespaces:
        expressions = tuple(e for e in expressions if namespace and e.key == NAMESPACE_NAME_LABEL)
    labels = {**context.namespaces.get(namespace, {}), NAMESPACE_NAME_LABEL: namespace}
    return selects(expressions, labels)
