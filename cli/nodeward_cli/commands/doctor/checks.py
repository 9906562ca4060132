"""The table of checks."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from nodeward_api.checks import Status
from nodeward_cli.commands.doctor import neighbour_checks as neighbours
from nodeward_cli.commands.doctor import placement_checks as placement
from nodeward_cli.commands.doctor import setup_checks as setup
from nodeward_cli.commands.doctor.observations import DoctorProblem, DoctorResult, Observations
from nodeward_cli.terminal.output import count_of


class _DoctorCheck(NamedTuple):
    find: Callable[[Observations], Iterator[DoctorProblem]]
    passes: str
    needs_nodeward: bool = True
    notes: Callable[[Observations], Iterable[str]] = lambda _: ()


CHECKS = {
    "installation": _DoctorCheck(
        setup.installation, "the CRDs and admission policies are there", False
    ),
    "operator": _DoctorCheck(setup.operator, "an operator holds the Lease, and reports no trouble"),
    "clock": _DoctorCheck(setup.clock, "the operator reports no clock skew"),
    "settings": _DoctorCheck(
        setup.settings, "every pool can be read, and evictions are not paused"
    ),
    "agents": _DoctorCheck(setup.agents, "every node that needs a report has a fresh one"),
    "remedies": _DoctorCheck(setup.remedies, "every agent can do the remedies that it allows"),
    "facts": _DoctorCheck(setup.fact_annotations, "every fact annotation names a fact", False),
    "rbac": _DoctorCheck(setup.rbac, "the operator and the agent have their rights"),
    "karpenter": _DoctorCheck(setup.karpenter, "Karpenter's nodepools are not installed", False),
    "neighbours": _DoctorCheck(
        neighbours.problems, "no other controller stands in the way", False, neighbours.found
    ),
    "control-plane": _DoctorCheck(
        placement.control_plane, "no control-plane node lacks its taint", False
    ),
    "daemonsets": _DoctorCheck(
        placement.daemon_sets,
        "no pool's taint locks a DaemonSet out",
        notes=placement.daemon_sets_at_stake,
    ),
    "startup-taints": _DoctorCheck(placement.startup_taints, "each has a pool to lift it", False),
    "leftover-taints": _DoctorCheck(
        placement.leftover_taints, "no node has the taint of a pool that it is not in"
    ),
    "running-pods": _DoctorCheck(
        placement.running_pods, "each node satisfies its pods' selectors", False
    ),
}


def run_checks(seen: Observations, ignored: Collection[str] = ()) -> list[DoctorResult]:
    return [
        DoctorResult(name, Status.SKIPPED, "ignored") if name in ignored else _run(name, seen)
        for name in CHECKS
    ]


def _run(name: str, seen: Observations) -> DoctorResult:
    check = CHECKS[name]
    if check.needs_nodeward and not seen.installed:
        return DoctorResult(name, Status.SKIPPED, "nodeward is not installed")
    try:
        problems = tuple(check.find(seen))
    except setup.NotAllowedError as error:
        return DoctorResult(name, Status.UNKNOWN, f"to check this, you need the right to {error}")
    notes = tuple(check.notes(seen))
    if problems:
        return DoctorResult(name, Status.FAIL, count_of(len(problems), "problem"), problems, notes)
    return DoctorResult(name, Status.PASS, check.passes, notes=notes)
