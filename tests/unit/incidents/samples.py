"""Incidents for the tests and the benchmark of the commands."""

from datetime import UTC, datetime

from nodeward_api.incident import (
    Incident,
    IncidentEnding,
    IncidentPhase,
    IncidentSpec,
    IncidentStatus,
)

HOUR, DAY = 3600, 86400
MIDNIGHT = 20_000 * DAY


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def incident(node, start, hours=None, *, gpus=8, product="H100", **status):
    """It lasted that many hours, or is still open."""
    usual = {"phase": IncidentPhase.OPEN, "pools": ("gpu",), "reason": "FatalXid"}
    if hours is not None:
        ended = {"ended": at(start + hours * HOUR), "ending": IncidentEnding.REOPENED}
        usual |= {"phase": IncidentPhase.RESOLVED, **ended}
    spec = IncidentSpec(node, f"uid-{node}", at(start), product=product, gpus=gpus)
    return Incident(spec, IncidentStatus(**usual | status))
