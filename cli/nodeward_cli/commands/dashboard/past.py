"""The history view: faults and GPU-hours lost by day, and the costliest nodes."""

from collections.abc import Sequence

from nodeward_api.cluster import Json
from nodeward_api.incident import Incident
from nodeward_cli.cluster.history import totals, totals_by, totals_by_day, within

DAYS = 30
_MOST_NODES = 10


def history_view(incidents: Sequence[Incident], now: float) -> Json:
    since = now - DAYS * 86400  # as for `nodeward incidents`
    recent = within(incidents, since, now)
    worst = list(totals_by(recent, "node", since, now).items())[:_MOST_NODES]
    return {
        "totals": totals(recent, since, now),
        "days": [
            {"day": day.isoformat(), "faults": sums.faults, "gpuHours": sums.gpu_hours}
            for day, sums in totals_by_day(recent, since, now).items()
        ],
        "nodes": [{"node": node, "totals": sums} for node, sums in worst],
    }
