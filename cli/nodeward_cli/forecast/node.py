"""Foretells what happens to one failing node and to each of its pods."""

from collections.abc import Sequence

from nodeward_cli.cluster.snapshot import Snapshot
from nodeward_cli.forecast.drift import NodeOutcome, foretell
from nodeward_cli.forecast.node_pods import NodePod
from nodeward_cli.forecast.repair import with_repair
from nodeward_operator.policy import Decision, Ledger


def is_failing(decision: Decision) -> bool:
    """True if the node's future depends on its pods and on the budget."""
    record = decision.marking.record
    failures = (each.failure for each in decision.standings.values())
    return decision.needs_pods or any(failures) or bool(record and record.repair)


def outcome_of(
    snapshot: Snapshot, name: str, ledger: Ledger, pods: Sequence[NodePod]
) -> NodeOutcome | None:
    """None if neither a drift timer nor a repair runs. `ledger` counts the other nodes."""
    return with_repair(foretell(snapshot, name, ledger, pods), snapshot, name, ledger, pods)
