"""Judges one node against one pool: whether it is a member, and what it passes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from nodeward_api.checks import Check, Status
from nodeward_api.pool import Pool, Spec
from nodeward_api.status import Reason
from nodeward_operator.policy.checks import DEVICES, check_result, requirement_result, unknown_fact
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.matching import holds, matches
from nodeward_operator.policy.selectors import selects
from nodeward_operator.policy.templates import gaps


@dataclass(slots=True)
class Case:
    """The evidence on a node that is, or may be, a member of a pool."""

    pool: Pool
    spec: Spec
    member: bool  # False for a newcomer whose facts cannot be read
    results: Mapping[str, Check]  # by check name or requirement key
    failures: Mapping[str, Check]  # these count even beside an Unknown, which they often cause
    unknown: Check | None  # freezes an admitted node
    unread_fact: Check | None  # in `match` or a label's template: only blocks admission

    @property
    def finding(self) -> Check | None:
        """The result that best says why the node does not pass."""
        if self.failures:
            return next(iter(self.failures.values()))
        return self.unknown or self.unread_fact

    def with_result(self, key: str, result: Check) -> "Case":
        """The same case with one more result, which is not a pass."""
        failed = result.status is Status.FAIL
        return replace(
            self,
            results={**self.results, key: result},
            failures={**self.failures, key: result} if failed else self.failures,
            unknown=self.unknown or (None if failed else result),
        )


def judge(pool: Pool, evidence: Evidence) -> Case | Reason:
    """The node's case in this pool, or the reason why it is no member."""
    spec = pool.spec
    if evidence.control_plane and not spec.include_control_plane:
        return Reason.CONTROL_PLANE
    if not selects(spec.node_selector.expressions, evidence.labels):
        return Reason.NOT_SELECTED
    recorded = pool.name in evidence.record.pools
    matched = _match(spec, evidence, recorded=recorded)
    if matched is False:
        return Reason.NO_MATCH
    doubt = None if matched is True else matched

    unknown = evidence.missing if spec.needs_report else None
    if not (spec.can_fail or spec.templated_facts):
        return Case(pool, spec, recorded or doubt is None, {}, {}, unknown, doubt)
    results = {name: check_result(name, evidence) for name in spec.check_names}
    if DEVICES in results and evidence.lost_gpus:
        results = {DEVICES: results[DEVICES]} | results  # the cause comes before its effects
    for requirement in spec.require:
        results[requirement.key] = requirement_result(requirement, evidence)
    return Case(
        pool,
        spec,
        member=recorded or doubt is None,
        results=results,
        failures={key: each for key, each in results.items() if each.status is Status.FAIL},
        unknown=unknown or next((r for r in results.values() if r.status is Status.UNKNOWN), None),
        unread_fact=doubt or next(_template_gaps(spec, evidence), None),
    )


def _match(spec: Spec, evidence: Evidence, *, recorded: bool) -> bool | Check:
    """Whether the node's facts match, or why that is unknown."""
    if not (spec.match or spec.match_any):
        return True
    if evidence.missing:
        return evidence.missing
    facts, failed_probes = evidence.facts, evidence.failed_probes
    if DEVICES in spec.check_names and evidence.lost_gpus:
        # Losing a card is a fault, not a way out of the pool: judge the node as it was admitted.
        if recorded:
            facts = {name: value for name, value in facts.items() if not name.startswith("gpu.")}
        facts = {**facts, "gpu.count": evidence.record.proof.gpus}
    matched = matches(spec, facts, failed_probes)
    if matched is None:
        unread = (r.fact for r in spec.requirements if holds(r, facts, failed_probes) is None)
        return unknown_fact("match", next(unread))
    return matched


def _template_gaps(spec: Spec, evidence: Evidence) -> Iterator[Check]:
    if spec.templated_facts:
        for template in spec.labels.values():
            for fact in gaps(template, evidence.facts):
                yield unknown_fact("labels", fact)
