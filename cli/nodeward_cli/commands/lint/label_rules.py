"""Finds selectors that ask for a label that nothing provides."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from nodeward_api.names import POOL_LABEL
from nodeward_api.pool import Expression, Operator
from nodeward_cli.commands.lint.admission import may_serve
from nodeward_cli.commands.lint.context import LintContext
from nodeward_cli.commands.lint.demands import Demand
from nodeward_cli.commands.lint.finding import Flaw, Level, Rule
from nodeward_cli.commands.lint.workloads import FileWorkload
from nodeward_cli.scheduling.node_rules import selects_node
from nodeward_cli.scheduling.offers import KnownLabels, asks_for_a_label, nearest
from nodeward_cli.scheduling.wording import expression_text
from nodeward_operator.policy import NAME_FIELD, injects

# Every node has these. Where values are listed, there are no others.
_STANDARD = KnownLabels(
    {
        "kubernetes.io/os": ("linux", "windows"),
        "kubernetes.io/arch": ("amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64"),
        "kubernetes.io/hostname": (),
        "node.kubernetes.io/instance-type": (),
        "topology.kubernetes.io/region": (),
        "topology.kubernetes.io/zone": (),
    },
    (),
)
# Kubernetes, the clouds and the GPU vendors set these, so offline their absence proves nothing.
_SET_BY_OTHERS = re.compile(
    r"(?!.*node-restriction)([^/]*\.)?(kubernetes\.io|k8s\.io|k8s\.aws|karpenter\.sh"
    r"|amazonaws\.com|google\.com|gke\.io|azure\.com|nvidia\.com|amd\.com|intel\.com)/"
)


def unknown_labels(demands: Iterable[Demand], context: LintContext) -> Iterator[Flaw]:
    for demand in demands:
        expression, level = demand.expression, Level.ERROR if demand.firm else Level.WARNING
        if message := _impossible(expression):
            yield Flaw(level, Rule.UNKNOWN_LABEL, demand.path, message)
        elif context.broken_pools:
            continue
        elif not asks_for_a_label(expression):
            if message := _excludes_nothing(expression, context.offers):
                yield Flaw(Level.WARNING, Rule.UNKNOWN_LABEL, demand.path, message)
        elif not context.offers.lacks(expression):
            continue
        elif context.nodes is not None:
            advice = context.offers.advice(expression) or "correct it, or add a pool that gives it"
            message = f"no node or pool has {expression_text(expression)}; {advice}"
            yield Flaw(level, Rule.UNKNOWN_LABEL, demand.path, message)
        elif message := _missing_offline(expression, context):
            yield Flaw(Level.WARNING, Rule.UNKNOWN_LABEL, demand.path, message)


def _impossible(expression: Expression) -> str:
    if expression.operator in (Operator.GT, Operator.LT):
        if not re.fullmatch(r"[0-9]+", expression.values[0]):
            return f"{expression.operator} compares whole numbers only, so no node can match"
    elif _STANDARD.values.get(expression.key) and _STANDARD.lacks(expression):
        return f"no node has {expression_text(expression)}; {_STANDARD.advice(expression)}"
    return ""


def _excludes_nothing(expression: Expression, offers: KnownLabels) -> str:
    """Reports a NotIn value in the wrong case. Any other may be meant for future nodes."""
    known = offers.values.get(expression.key, ())
    for value in expression.values:
        if value not in known and (near := nearest(value, known) or "").lower() == value.lower():
            text = expression_text(expression)
            return f"{text} rules no node out; did you mean {near}? Case matters" if near else ""
    return ""


def _missing_offline(expression: Expression, context: LintContext) -> str:
    text, key = expression_text(expression), expression.key
    selected_on = (e.key for p in context.pools.values() for e in p.spec.node_selector.expressions)
    if key == NAME_FIELD or key in _STANDARD.values or key in selected_on:
        return ""
    if key not in context.offers.values:
        if near := _standard_key_like(key):
            return f"{key} is no standard label; did you mean {near}?"
        if _SET_BY_OTHERS.match(key):
            return ""
    if not context.pools:
        return ""
    advice = context.offers.advice(expression)
    advice = advice or "if your nodes get it some other way, lint with --cluster"
    return f"no pool in these files gives {text}; {advice}"


def _standard_key_like(key: str) -> str | None:
    """The standard key that this one misspells. topology.gke.io/zone is no misspelling."""
    prefix, known = key.rpartition("/")[0], {each.partition("/")[0] for each in _STANDARD.values}
    return _STANDARD.near_key(key) if get_close_matches(prefix, known, cutoff=0.92) else None


def unmatched_combination(workload: FileWorkload, context: LintContext) -> Iterator[Flaw]:
    """Reports a pod whose labels each exist on some node, but not together on one."""
    pod = workload.pod
    if not context.nodes or not pod.required_expressions or context.broken_pools:
        return
    providers = (
        pool for each in pod.required_expressions for pool in context.offers.providers(each)
    )
    if not any(providers) and not any(selects_node(pod, node) for node in context.nodes):
        field = "nodeSelector" if pod.node_affinity is None else "affinity"
        message = "no one node meets all of the selector and required affinity; loosen them"
        yield Flaw(Level.ERROR, Rule.UNKNOWN_LABEL, ("spec", field), message)


def unknown_pool(workload: FileWorkload, context: LintContext) -> Iterator[Flaw]:
    name = workload.named_pool
    if not name or context.broken_pools or not (context.pools or context.nodes is not None):
        return
    if (pool := context.pools.get(name)) is None:
        near = nearest(name, context.pools)
        message = f"there is no pool {name}; {f'did you mean {near}?' if near else 'add it'}"
    elif not injects(pool):
        message = f"pool {name} injects nothing; give it inject, in mode Enforce"
    elif not may_serve(pool, workload.namespace, context):
        message = f"pool {name} does not inject in {workload.namespace}; see its namespaceSelector"
    else:
        return
    where = "labels" if POOL_LABEL in workload.pod.labels else "annotations"
    yield Flaw(Level.WARNING, Rule.UNKNOWN_POOL, ("metadata", where, POOL_LABEL), message)
