"""Tells from the Lease whether an operator is running, and whether it reports trouble."""

import re
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster
from nodeward_api.names import (
    CLOCK_SKEW_ANNOTATION,
    LEASE,
    LEASES_PATH,
    NAMESPACE,
    TROUBLE_ANNOTATION,
)
from nodeward_api.units import parse_time

FIND_THE_OPERATOR = f'see "kubectl get pods -n {NAMESPACE}"'


@dataclass(frozen=True, slots=True)
class Leader:
    running: bool | None = None  # None where the caller may not read the Lease
    since: float = 0.0
    trouble: str = ""  # why it is failing to act, in its own words
    clock_skew: int = 0  # the seconds by which its clock is ahead of the API server's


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
    expires = renewed + spec.get("leaseDurationSeconds", 0)
    running = bool(spec.get("holderIdentity")) and cluster.clock.now() < expires
    said = lease["metadata"].get("annotations", {}) if lease and running else {}
    skew = said.get(CLOCK_SKEW_ANNOTATION, "")
    seconds = int(skew) if re.fullmatch(r"-?[0-9]{1,12}", skew) else 0
    return Leader(running, acquired, said.get(TROUBLE_ANNOTATION, ""), seconds)
