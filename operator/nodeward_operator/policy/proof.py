"""Keeps what belongs to the node and not to a pool: the checks that it has passed."""

from collections.abc import Iterable
from dataclasses import replace

from nodeward_api.checks import Status
from nodeward_api.record import NO_PROOF, Proof, Record
from nodeward_api.report import Report
from nodeward_api.status import Reason
from nodeward_operator.policy.checks import DEVICES, links_now
from nodeward_operator.policy.evidence import Evidence
from nodeward_operator.policy.membership import Membership

_MOST_PASSED = 128  # beyond this, what no pool names any more is forgotten
_LONGEST_SERIAL = 32
_ACCEPT_SLACK = 60  # seconds for the operator to first see a member of a pool that was just applied


def forget_the_earlier_node(record: Record) -> Record:
    """A record that was copied from an earlier Node proves nothing, but keeps this one closed."""
    old = record.proof
    proof = replace(old, passed=(), boot="") if record.faults else NO_PROOF
    return replace(record, pools={}, proof=proof, drain=None, repair=None)


def is_proven(key: str, member: Membership, evidence: Evidence) -> bool:
    """True if the node once passed this failing check, or the admin has accepted the pool."""
    if not member.admitted:
        return False
    if key in evidence.record.proof.passed or member.results[key].reason == Reason.FEWER_GPUS:
        return True
    pool = member.pool
    return (
        pool.accepted
        and evidence.node.created < pool.accepted_at
        and member.joined <= pool.accepted_at + _ACCEPT_SLACK
    )


def next_serials(known: str, report: Report | None) -> str:
    """A card that is merely missing or silent is remembered, since it may come back."""
    serials = (
        ["".join(gpu.serial.split())[:_LONGEST_SERIAL] for gpu in report.gpus] if report else []
    )
    if (text := " ".join(serials)) == known or not all(serials):
        return known
    return known if set(serials) <= set(known.split()) else text


def next_proof(evidence: Evidence, admitted: Iterable[Membership], now: float) -> Proof:
    """The proof after this report. Only pools that have admitted the node add to it."""
    old, count = evidence.record.proof, evidence.gpus
    passed, gpus, boot = set(old.passed), old.gpus, old.boot
    links, accepted = dict(old.links), old.accepted
    if evidence.report and evidence.node.accepts_links:
        links, accepted = {}, int(now)
    named = set[str]()
    for member in admitted:
        for key, result in member.results.items():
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
    serials = next_serials(old.serials, evidence.report) if named else old.serials
    new = Proof(tuple(sorted(passed)), gpus, boot, links, accepted, serials)
    return old if new == old else new
