"""Leader election on a Lease, so that of several replicas only one writes.

No replica trusts another's clock. A standby takes the Lease once it has seen it unchanged for
`DURATION`; the leader stops writing `DEADLINE` after it began its last successful renewal. (The
Kubernetes client's own elector sets no timeout on its calls, so a leader could outlive its term.)
"""

import asyncio
import logging
import socket
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime

from nodeward_api.cluster import ApiError, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import LEASE, LEASES_PATH

log = logging.getLogger(__name__)

DURATION = 15
DEADLINE = 10
_RENEW_EVERY = 2.0
_LOOK_EVERY = 1.0
_CALL_TIMEOUT = 3.0
_PATH = f"{LEASES_PATH}/{LEASE}"


class Elector:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        self._until = 0.0
        self._seen = ("", 0.0)  # a version of someone else's Lease, and since when
        self._complaint = ""
        self.elected_at = 0.0  # the start of this unbroken term
        self.answered_at = 0.0  # when the API server last answered

    @property
    def leading(self) -> bool:
        return time.monotonic() < self._until

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_EVERY if self.leading else _LOOK_EVERY)
            await self.campaign()

    async def campaign(self) -> None:
        began, was_leading = time.monotonic(), self.leading
        try:
            async with asyncio.timeout(_CALL_TIMEOUT):
                won = await self._acquire()
        except (NodewardError, TimeoutError) as error:
            complaint = str(error) or "no answer in time"
            if complaint != self._complaint:
                log.warning("cannot use the Lease %s: %s", LEASE, complaint)
            self._complaint = complaint
            return
        self._complaint, self.answered_at = "", time.time()
        if won and not self.leading:
            self.elected_at = time.time()
            log.info("leading, as %s", self._identity)
        elif was_leading and not won:
            log.warning("another replica leads now")
        self._until = began + DEADLINE if won else 0.0

    async def resign(self) -> None:
        """Call once nothing is being written. The standby then need not wait out the term."""
        self._until = 0.0
        with suppress(NodewardError, TimeoutError):
            async with asyncio.timeout(_CALL_TIMEOUT):
                lease = await self._cluster.get(_PATH)
                if lease["spec"].get("holderIdentity") == self._identity:
                    lease["spec"]["holderIdentity"] = ""
                    await self._cluster.replace(_PATH, lease)

    async def _acquire(self) -> bool:
        lease = await self._cluster.find(_PATH)
        if not self._may_take(lease):
            return False
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = lease.get("spec", {}) if lease else {}
        if spec.get("holderIdentity") != self._identity:
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec |= {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": DURATION,
            "renewTime": now,
        }
        try:
            if lease is None:
                await self._cluster.create(LEASES_PATH, {"metadata": {"name": LEASE}, "spec": spec})
            else:
                await self._cluster.replace(_PATH, {**lease, "spec": spec})
        except ApiError as error:
            if error.status == 409:
                return False
            raise
        return True

    def _may_take(self, lease: Json | None) -> bool:
        if lease is not None:
            if lease.get("spec", {}).get("holderIdentity", "") in ("", self._identity):
                self._seen = ("", 0.0)
                return True
            if (version := lease["metadata"]["resourceVersion"]) != self._seen[0]:
                self._seen = (version, time.monotonic())
        # Deleting the Lease does not end its holder's term.
        return not self._seen[0] or time.monotonic() - self._seen[1] >= DURATION
