"""Leader election on a Lease, so that of several replicas only one writes.

No replica trusts another's clock. A standby takes the Lease once it has seen it unchanged for
`DURATION`; the leader stops writing `DEADLINE` after it began its last successful renewal. (The
Kubernetes client's own elector sets no timeout on its calls, so a leader could outlive its term.)
"""

import asyncio
import logging
import socket
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from math import inf

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import LEASE, LEASES_PATH
from nodeward_operator.work.signal import Signal

log = logging.getLogger(__name__)

DURATION = 15
DEADLINE = 10
_RENEW_EVERY = 2.0
_READ_EVERY = 1.0  # the operator has no right to watch Leases
_CALL_TIMEOUT = 5.0
_PATH = f"{LEASES_PATH}/{LEASE}"

Annotations = Mapping[str, str | None]  # None removes one


class Elector:
    """Campaigns for the Lease. Its times are on the monotonic clock."""

    def __init__(
        self, cluster: Cluster, clock: Clock, changed: Signal, on_elected: Callable[[], None]
    ) -> None:
        self._cluster, self._clock = cluster, clock
        self._changed, self._on_elected = changed, on_elected
        self._identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        self._until = -inf
        self._written: Json | None = None  # the Lease as the last renewal left it
        self._seen_version, self._seen_since = "", 0.0  # of another replica's Lease
        self.elected_at = -inf  # the start of this unbroken term
        self.answered_at = -inf  # when a campaign last got its answers
        self.problem = ""  # why the last one did not

    @property
    def leading(self) -> bool:
        return self._clock.monotonic() < self._until

    async def run(self, annotations: Callable[[], Annotations]) -> None:
        """Each renewal also writes what `annotations` returns on the Lease."""
        began = self._clock.monotonic()
        while True:
            every = _RENEW_EVERY if self._written else _READ_EVERY
            await asyncio.sleep(began + every - self._clock.monotonic())
            began = self._clock.monotonic()
            await self.campaign(annotations())

    async def campaign(self, annotations: Annotations) -> None:
        """Takes or renews the Lease if it may. A renewal is one call, so a slow server can lead."""
        was_leading, lease, self._written = self.leading, self._written, None
        try:
            if lease is None:
                async with asyncio.timeout(_CALL_TIMEOUT):
                    lease = await self._cluster.find(_PATH)
            if self._may_take(lease):
                await self._take(lease, annotations)
            else:
                self._until = -inf
        except (NodewardError, TimeoutError) as error:
            problem = f"cannot use the Lease {LEASE}: {str(error) or 'no answer in time'}"
            if problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
        else:
            self.problem, self.answered_at = "", self._clock.monotonic()
            if was_leading and not self.leading:
                log.warning("another replica leads now")
        self._changed.notify()

    async def resign(self) -> None:
        """Hands the Lease back, so that a standby need not wait. Nothing may be in flight."""
        self._until = -inf
        with suppress(NodewardError, TimeoutError):
            async with asyncio.timeout(_CALL_TIMEOUT):
                lease = await self._cluster.get(_PATH)
                if lease["spec"].get("holderIdentity") == self._identity:
                    lease["spec"]["holderIdentity"] = ""
                    await self._cluster.replace(_PATH, lease)

    async def _take(self, lease: Json | None, annotations: Annotations) -> None:
        began, body = self._clock.monotonic(), self._claimed(lease, annotations)
        try:
            async with asyncio.timeout(_CALL_TIMEOUT):
                if lease is None:
                    self._written = await self._cluster.create(LEASES_PATH, body)
                else:
                    self._written = await self._cluster.replace(_PATH, body)
        except ApiError as error:
            if error.status in (404, 409):  # someone changed it; the next read shows who holds it
                return
            raise
        newly_elected = not self.leading
        self._until = began + DEADLINE
        if newly_elected:
            self.elected_at = self._clock.monotonic()
            log.info("leading, as %s", self._identity)
            self._on_elected()

    def _claimed(self, lease: Json | None, annotations: Annotations) -> Json:
        """The Lease with this replica as its holder."""
        lease = lease or {"metadata": {"name": LEASE}}
        now = datetime.fromtimestamp(self._clock.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = lease.get("spec", {})
        if spec.get("holderIdentity") != self._identity:
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        held = {"holderIdentity": self._identity, "leaseDurationSeconds": DURATION}
        merged = {**lease["metadata"].get("annotations", {}), **annotations}
        kept = {key: value for key, value in merged.items() if value is not None}
        return {
            **lease,
            "metadata": {**lease["metadata"], "annotations": kept},
            "spec": {**spec, **held, "renewTime": now},
        }

    def _may_take(self, lease: Json | None) -> bool:
        now = self._clock.monotonic()
        if lease is not None:
            if lease.get("spec", {}).get("holderIdentity", "") in ("", self._identity):
                self._seen_version = ""
                return True
            if (version := lease["metadata"]["resourceVersion"]) != self._seen_version:
                self._seen_version, self._seen_since = version, now
        # Deleting the Lease does not end its holder's term.
        return not self._seen_version or now - self._seen_since >= DURATION
