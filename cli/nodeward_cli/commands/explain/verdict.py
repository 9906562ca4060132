"""What is wrong with a node, and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodeward_api.checks import Check, Status
from nodeward_api.units import format_time
from nodeward_api.wait import Wait, WaitFor
from nodeward_cli.cluster.leader import FIND_THE_OPERATOR
from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.commands.explain.pools import PlaceInPool
from nodeward_operator.policy import wait_command

_LATE_AFTER = 120  # seconds past a timer's end


@dataclass(frozen=True, slots=True)
class Verdict:
    problems: tuple[str, ...]
    command: str  # ends the wait; empty if none does
    fix: str
    stale: str  # why what the operator stored may be out of date


def verdict_of(
    snapshot: Snapshot,
    name: str,
    wait: Wait | None,
    checks: Sequence[Check],
    places: Sequence[PlaceInPool],
) -> Verdict:
    failing = [check for check in checks if check.status is Status.FAIL]
    problems = [f"{check.name} fails ({check.reason}): {check.message}" for check in failing]
    if retired := snapshot.nodes[name].known_record.retired:
        problems.insert(0, f"it is retired: {retired}")
    command = wait_command(wait, name) if wait else ""
    return Verdict(
        tuple(problems or dict.fromkeys(text for place in places for text in place.problems)),
        "" if command.startswith("nodeward explain") else command,
        next((check.hint for check in failing if check.hint), ""),
        _stale(snapshot, wait),
    )


def _stale(snapshot: Snapshot, wait: Wait | None) -> str:
    if snapshot.operator_running is False:
        return f"no operator is running, so nothing happens until one is; {FIND_THE_OPERATOR}"
    if snapshot.leader.trouble:
        return f"the operator is failing to act, so this may be late: {snapshot.leader.trouble}"
    if wait and wait.reason.kind is WaitFor.TIMER and 0 < wait.until < snapshot.now - _LATE_AFTER:
        return f'this wait was to end at {format_time(wait.until)}; run "nodeward doctor"'
    return ""
