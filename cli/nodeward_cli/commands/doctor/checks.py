"""The table of checks."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from nodeward_api.checks import Status
from nodeward_cli.commands.doctor import placement_checks as placement
from nodeward_cli.commands.doctor import setup_checks as setup
from nodeward_cli.commands.doctor.observations import Observations, Problem, Result
from nodeward_cli.terminal.output import count_of


class _Check(NamedTuple):
    find: Callable[[Observations], Iterator[Problem]]
    passes: str
    needs_nodeward: bool = True


CHECKS = {
    "installation": _Check(setup.installation, "the CRDs and admission policies are there", False),
    "operator": _Check(setup.operator, "an operator holds the Lease"),
    "settings": _Check(setup.settings, "every pool can be read, and evictions are not paused"),
    "agents": _Check(setup.agents, "every node that needs a report has a fresh one"),
    "rbac": _Check(setup.rbac, "the operator and the agent have their rights"),
    "karpenter": _Check(setup.karpenter, "Karpenter's nodepools are not installed", False),
    "control-plane": _Check(
        placement.control_plane, "no control-plane node lacks its taint", False
    ),
    "daemonsets": _Check(placement.daemon_sets, "no pool's taint locks a DaemonSet out"),
    "startup-taints": _Check(placement.startup_taints, "each has a pool to lift it", False),
    "running-pods": _Check(
        placement.running_pods, "each node satisfies its pods' selectors", False
    ),
}


def run_checks(seen: Observations, ignored: Collection[str] = ()) -> list[Result]:
    return [
        Result(name, Status.SKIPPED, "ignored") if name in ignored else _run(name, seen)
        for name in CHECKS
    ]


def _run(name: str, seen: Observations) -> Result:
    check = CHECKS[name]
    if check.needs_nodeward and not seen.installed:
        return Result(name, Status.SKIPPED, "nodeward is not installed")
    try:
        problems = tuple(check.find(seen))
    except setup.NotAllowedError as error:
        return Result(name, Status.UNKNOWN, f"to check this, you need the right to {error}")
    if problems:
        return Result(name, Status.FAIL, count_of(len(problems), "problem"), problems)
    return Result(name, Status.PASS, check.passes)
