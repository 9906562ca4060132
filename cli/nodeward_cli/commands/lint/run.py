"""Runs every rule over every document."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from nodeward_api.names import BURN_IN_NAMESPACE
from nodeward_api.pool import Pool
from nodeward_cli.commands.lint import label_rules, taint_rules
from nodeward_cli.commands.lint.admission import admitted
from nodeward_cli.commands.lint.context import LintContext, runtime_class_from_json
from nodeward_cli.commands.lint.demands import demands_of
from nodeward_cli.commands.lint.finding import Finding, Flaw, Level, Rule, located
from nodeward_cli.commands.lint.job_rules import counted_disruptions, unknown_drain
from nodeward_cli.commands.lint.pool_rules import pool_flaws
from nodeward_cli.commands.lint.repair_rules import repair_flaws
from nodeward_cli.commands.lint.workloads import FileWorkload, checked_workload, workload_kind
from nodeward_cli.files import Document
from nodeward_cli.files.schema.metadata import LABELS, METADATA, opened
from nodeward_cli.files.schema.pod import TOLERATIONS
from nodeward_cli.files.schema.pool import checked_pool, is_pool
from nodeward_cli.files.schema.validation import Violation, validate
from nodeward_cli.terminal.progress import Advance, counted, unseen

_ANY_OBJECT = opened({"apiVersion": {}, "kind": {}}, "apiVersion", "kind")
_NAMED = {"metadata": {**METADATA, "required": ["name"]}}
_NAMESPACE = opened(_NAMED, "metadata")
_SCHEDULING = opened({"nodeSelector": LABELS, "tolerations": TOLERATIONS})
_RUNTIME_CLASS = opened({**_NAMED, "scheduling": _SCHEDULING}, "metadata")


@dataclass(frozen=True, slots=True)
class LintResult:
    findings: tuple[Finding, ...]
    pools: int
    workloads: int
    others: int  # objects of other kinds
    notes: tuple[str, ...]
    unreadable: tuple[str, ...] = ()  # what is wrong with each file that was not checked


def lint_documents(
    documents: Sequence[Document], cluster: LintContext | None = None, advance: Advance = unseen
) -> LintResult:
    """Checks the documents. A pool in a file replaces the cluster's pool of that name."""
    pool_documents = list(filter(is_pool, documents))
    context, findings = _with_pools(
        _with_templates(cluster or LintContext(), documents), pool_documents
    )
    others = [each for each in documents if not is_pool(each) and not workload_kind(each)]
    context, more = _with_others(context, others)
    findings += more
    for document in counted(documents, "Checking", advance):
        for line, message in document.remarks:
            flaw = Flaw(Level.WARNING, Rule.YAML, (), message)
            findings.append(located(flaw, document, line=line))
        if kind := workload_kind(document):
            workload, violations = checked_workload(kind, document)
            findings += _rejections(violations, document)
            if workload:
                flaws = _workload_flaws(workload, context)
                findings += (located(flaw, document, under=workload.root) for flaw in flaws)
                for flaw in counted_disruptions(workload):
                    findings.append(located(flaw, document, under=workload.root[:-1]))
    order = {source: n for n, source in enumerate(dict.fromkeys(d.source for d in documents))}
    findings.sort(key=lambda each: (order[each.file], each.line))
    workloads = len(documents) - len(pool_documents) - len(others)
    notes = tuple(_notes(context, workloads))
    return LintResult(tuple(findings), len(pool_documents), workloads, len(others), notes)


def _rejections(violations: Iterable[Violation], document: Document) -> Iterator[Finding]:
    for each in violations:
        rule = Rule.INVALID if each.meant is None else Rule.UNQUOTED
        yield located(Flaw(Level.ERROR, rule, each.path, each.message), document)


def _with_templates(context: LintContext, documents: Sequence[Document]) -> LintContext:
    written = [each.metadata for each in documents if each.kind == ("v1", "PodTemplate")]
    if not written:
        return context
    here = (each for each in written if each.get("namespace") in (None, BURN_IN_NAMESPACE))
    return replace(
        context, templates={*(context.templates or ()), *(str(each.get("name")) for each in here)}
    )


def _with_pools(
    context: LintContext, documents: Sequence[Document]
) -> tuple[LintContext, list[Finding]]:
    findings: list[Finding] = []
    read: list[tuple[Pool, Document]] = []
    last: dict[str, Document] = {}
    for document in documents:
        pool, violations = checked_pool(document)
        findings += _rejections(violations, document)
        if pool is None:
            continue
        if earlier := last.get(pool.name):
            message = f"it replaces the pool at {earlier.source}:{earlier.place.line}; rename one"
            flaw = Flaw(Level.WARNING, Rule.DUPLICATE_POOL, ("metadata", "name"), message)
            findings.append(located(flaw, document))
        last[pool.name] = document
        read.append((pool, document))
    context = replace(
        context,
        pools={**context.pools, **{pool.name: pool for pool, _ in read}},
        unapplied=last.keys(),
        broken_pools=len(read) < len(documents),
    )
    for pool, document in read:
        flaws = (*pool_flaws(pool, context), *repair_flaws(pool, context.templates))
        findings += (located(flaw, document) for flaw in flaws)
    return context, findings


def _with_others(
    context: LintContext, documents: Sequence[Document]
) -> tuple[LintContext, list[Finding]]:
    """Adds Namespaces and RuntimeClasses, which decide what admission adds to a pod."""
    namespaces, classes = dict(context.namespaces), dict(context.runtime_classes)
    findings: list[Finding] = []
    for document in documents:
        is_namespace = document.kind == ("v1", "Namespace")
        is_class = document.kind == ("node.k8s.io/v1", "RuntimeClass")
        schema = _NAMESPACE if is_namespace else _RUNTIME_CLASS if is_class else _ANY_OBJECT
        body, violations = validate(schema, document)
        findings += _rejections(violations, document)
        if any(each.meant is None for each in violations):
            continue
        if is_namespace:
            name, labels = body["metadata"]["name"], body["metadata"].get("labels", {})
            namespaces[name] = {**namespaces.get(name, {}), **labels}
        elif is_class:
            classes[body["metadata"]["name"]] = runtime_class_from_json(body)
    return replace(context, namespaces=namespaces, runtime_classes=classes), findings


def _workload_flaws(workload: FileWorkload, context: LintContext) -> list[Flaw]:
    """Runs the rules for a workload. A later rule skips what an earlier one explains."""
    pod, demands = admitted(workload, context), list(demands_of(workload.spec))
    labels = list(label_rules.unknown_labels(demands, context))
    labels = labels or list(label_rules.unmatched_combination(workload, context))
    flaws = [*labels, *label_rules.unknown_pool(workload, context), *unknown_drain(workload)]
    if not pod.node:  # with nodeName, NoSchedule taints do not apply
        flaws += taint_rules.missing_tolerations(workload, pod, demands, context)
    reported = {flaw.path for flaw in flaws}
    flaws += (f for f in taint_rules.idle_tolerations(workload, context) if f.path not in reported)
    if not workload.daemon:  # a DaemonSet tolerates in order to run everywhere
        flaws += taint_rules.wide_tolerations(workload)
        if not labels and not pod.node and not context.broken_pools:
            flaws += taint_rules.missing_selectors(workload, pod, context)
    return flaws


def _notes(context: LintContext, workloads: int) -> Iterator[str]:
    for what, why in context.unread.items():
        yield f"The cluster's {what} were not read: {why}"
    if workloads and context.broken_pools:
        yield "Selectors were not checked, because a pool is invalid"
    elif workloads and context.nodes is None and not context.pools:
        yield "Selectors were not checked against any pool; add the pools' files, or --cluster"
