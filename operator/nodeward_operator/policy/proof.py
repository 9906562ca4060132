"""Keeps what belongs to the node and not to a pool: what it has passed, and what it fails."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from nodeward_api.checks import CHECKS, REQUIRE, Check, Status
from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    ACCEPT_LINKS_ANNOTATION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
)
from nodeward_api.pool import Pool
from nodeward_api.record import NO_PROOF, Proof, Record
from nodeward_api.status import Reason
from nodeward_operator.policy.case import Case
from nodeward_operator.policy.checks import DEVICES, check_result, links_now
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.marks import UNREADY_IDS
from nodeward_operator.policy.vendors import NVIDIA
from nodeward_operator.policy.world import FiledReport, World

_MOST_PASSED = 128  # beyond this, what no pool names any more is forgotten
_ACCEPT_SLACK = 60  # seconds for the operator to first see a member of a pool that was just applied
_PASSING = (Status.PASS, Status.SKIPPED)


def migrate(record: Record, world: World, filed: FiledReport | None) -> Record:
    """Reads the proof in a record from 0.1.0, which kept one hash of a spec for each pool."""
    entries = record.pools.values()
    if record.proof != NO_PROOF or not any(entry.spec for entry in entries):
        return record
    specs = {p.spec.fingerprint: p.spec for p in world.pools.values() if isinstance(p, Pool)}
    passed = {key for each in entries if each.spec in specs for key in specs[each.spec].proof_keys}
    gpus = max(entry.gpus for entry in entries)
    vendor = filed.report.facts.get("gpu.vendor") if filed else None
    if vendor not in (None, NVIDIA.name):
        passed -= CHECKS.keys() - {"gpu.driver"}  # 0.1.0 skipped all others for such GPUs
    if filed and not any(entry.fault for entry in entries):
        passed -= {each.name for each in filed.report.checks if each.status is Status.SKIPPED}
    pools = {name: replace(each, spec="", gpus=0, boot="") for name, each in record.pools.items()}
    proof = Proof(tuple(sorted(passed)), gpus, max(entry.boot for entry in entries))
    return replace(record, pools=pools, proof=proof)


def forget_the_earlier_node(record: Record) -> Record:
    """A record that was copied from an earlier Node proves nothing, but keeps this one closed."""
    old = record.proof
    proof = Proof(gpus=old.gpus, links=old.links) if record.failing else NO_PROOF
    return replace(record, pools={}, proof=proof, repair=None)


def can_evict(key: str, case: Case, evidence: Evidence, joined: int) -> bool:
    """True if the node once passed this failing check, or the admin has accepted the pool."""
    if key in evidence.record.proof.passed or case.results[key].reason == Reason.FEWER_GPUS:
        return True
    pool = case.pool
    return (
        pool.accepted
        and evidence.node.created < pool.accepted_at
        and joined <= pool.accepted_at + _ACCEPT_SLACK
    )


def failed_twice(key: str, check: Check, evidence: Evidence) -> bool:
    """True if this result is from another run than the one in which the check first failed."""
    return evidence.record.failing.get(key, "") not in ("", evidence.run_of(check))


def next_proof(evidence: Evidence, admitted: Iterable[Case]) -> Proof:
    """The proof after this report. Only pools that have admitted the node add to it."""
    old, count = evidence.record.proof, evidence.gpus
    passed, gpus, boot = set(old.passed), old.gpus, old.boot
    links = {} if evidence.report and evidence.node.accepts_links else dict(old.links)
    named = set[str]()
    for case in admitted:
        for key, result in case.results.items():
            named.add(key)
            boot = evidence.node.boot_id or boot
            if result.status is Status.PASS:
                passed.add(key)
                links.update(links_now(key, evidence))
    if count is not None:
        if count == evidence.node.accepted_gpus:
            gpus = min(gpus, count)
        if DEVICES in named:
            gpus = max(gpus, count)
    if len(passed) > _MOST_PASSED:
        passed &= named
    return Proof(tuple(sorted(passed)), gpus, boot, links)


def spent_requests(evidence: Evidence) -> list[str]:
    """The admin's annotations that have done their job, and must not count a second time."""
    node, count = evidence.node, evidence.gpus
    spent = [ACCEPT_LINKS_ANNOTATION] if node.accepts_links and evidence.report else []
    if node.accepted_gpus is not None and count is not None and count > node.accepted_gpus:
        spent.append(ACCEPT_ANNOTATION)
    if node.repair_request is not None:
        spent.append(REPAIR_ANNOTATION)
    if node.release is not None:
        spent.append(RELEASE_ANNOTATION)
    return spent


def still_failing(evidence: Evidence, cases: Mapping[str, Case]) -> dict[str, str]:
    """Those of the checks that closed the node which have not passed since."""
    node, record = evidence.node, evidence.record
    failing = record.failing
    unrecorded = any(t.id in UNREADY_IDS and t.id not in record.taints for t in node.taints)
    if unrecorded or (node.own_cordon and node.cordoned and record.cordon is None):
        # Its record was lost, so any check may be the one that closed it.
        failing = {key: "" for case in cases.values() for key in case.results} | failing
    return {key: run for key, run in failing.items() if not _passes(key, evidence, cases)}


def _passes(key: str, evidence: Evidence, cases: Mapping[str, Case]) -> bool:
    if not key.startswith(f"{REQUIRE}:"):
        return check_result(key, evidence).status in _PASSING
    results = (case.results[key] for case in cases.values() if key in case.results)
    return any(result.status in _PASSING for result in results)
