"""A workload's pod as the scheduler will see it, after its RuntimeClass and injection."""

from dataclasses import replace

from nodeward_api.pool import Expression, Pool
from nodeward_cli.commands.lint.setting import Setting
from nodeward_cli.commands.lint.workloads import Workload
from nodeward_cli.scheduling.fleet import NAMESPACE_NAME_LABEL
from nodeward_cli.scheduling.model import Pod
from nodeward_cli.scheduling.parse import equalities
from nodeward_operator.policy.injection import SPARED_NAMESPACES, Applicant, inject, injecting
from nodeward_operator.policy.selectors import selects
from nodeward_operator.policy.world import Toleration


def admitted(workload: Workload, setting: Setting) -> Pod:
    pod = workload.pod
    if added := setting.runtime_classes.get(workload.runtime_class):
        pod = _with(pod, added.selector, added.tolerations)
    applicant = Applicant(
        named_pool=workload.named_pool,
        resources=pod.requests.keys(),
        selector={each.key: each.values[0] for each in pod.node_selector},
        tolerations=pod.tolerations,
        pinned=workload.daemon or bool(pod.node),
    )
    for pool in injecting(setting.pools.values()):
        if may_serve(pool, workload.namespace, setting) and (given := inject(pool, applicant)):
            return _with(
                pod,
                equalities(given.selector),
                tuple(Toleration(t.key, False, t.value, t.effect) for t in given.tolerate),
            )
    return pod


def _with(pod: Pod, selector: tuple[Expression, ...], tolerations: tuple[Toleration, ...]) -> Pod:
    return replace(
        pod, node_selector=pod.node_selector + selector, tolerations=pod.tolerations + tolerations
    )


def may_serve(pool: Pool, namespace: str, setting: Setting) -> bool:
    """A namespace gets the benefit of the doubt, as far as it or its labels are unknown."""
    if pool.spec.inject is None or namespace in SPARED_NAMESPACES:
        return False
    expressions = pool.spec.inject.namespace_selector.expressions
    if namespace not in setting.namespaces:
        expressions = tuple(e for e in expressions if namespace and e.key == NAMESPACE_NAME_LABEL)
    labels = {**setting.namespaces.get(namespace, {}), NAMESPACE_NAME_LABEL: namespace}
    return selects(expressions, labels)
