"""Tells from the Lease whether an operator is running."""

import time
from dataclasses import dataclass

from nodeward_api.cluster import ApiError, Cluster
from nodeward_api.names import LEASE, LEASES_PATH, NAMESPACE
from nodeward_api.units import parse_time

_SILENT_AFTER = 60  # generous, because this machine's clock is not the operator's

FIND_THE_OPERATOR = f'see "kubectl get pods -n {NAMESPACE}"'


@dataclass(frozen=True, slots=True)
class Leader:
    running: bool | None = None  # None where the caller may not read the Lease
    since: float = 0.0


async def read_leader(cluster: Cluster) -> Leader:
    try:
        lease = await cluster.find(f"{LEASES_PATH}/{LEASE}")
    except ApiError as error:
        if error.status == 403:
            return Leader()
        raise
    spec = lease.get("spec", {}) if lease else {}
    renewed, acquired = (
        parse_time(spec[key]) if spec.get(key) else 0.0 for key in ("renewTime", "acquireTime")
    )
    running = bool(spec.get("holderIdentity")) and time.time() - renewed < _SILENT_AFTER
    return Leader(running, acquired)
