"""Keeps the Secret's certificate valid, and one webhook registered for each pool that opts in.

The API server applies each pool's namespace selector, so it calls for no other pod. While no pool
opts in, it calls for none.
"""

import hashlib
import logging
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import UTC, datetime

from yarl import URL

from nodeward_api import names
from nodeward_api.cluster import Cluster, Json
from nodeward_api.pool import Pool
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import Gate
from nodeward_operator.policy.injection import SPARED_NAMESPACES, injecting
from nodeward_operator.webhook.certificate import issue, needs_renewal, public_part

log = logging.getLogger(__name__)

SECRET_PATH = f"{names.SECRETS_PATH}/{names.WEBHOOK_SECRET}"
CONFIGURATION_PATH = f"{names.WEBHOOKS_PATH}/{names.WEBHOOK_CONFIGURATION}"
_SERVED, _PREVIOUS = "server.pem", "previous.crt"
_SPARED = {
    "key": "kubernetes.io/metadata.name",
    "operator": "NotIn",
    "values": list(SPARED_NAMESPACES),
}
_POD_CREATION = {
    "operations": ["CREATE"],
    "apiGroups": [""],
    "apiVersions": ["v1"],
    "resources": ["pods"],
    "scope": "Namespaced",
}


@dataclass
class Registration:
    cluster: Cluster
    cache: Cache
    gate: Gate
    url: str | None  # where the API server finds an operator that runs outside the cluster

    async def refresh(self) -> bytes:
        """Returns the certificate and key to serve with. Empty until the leader has made them."""
        secret = await self.cluster.get(SECRET_PATH)
        data = secret.get("data", {})
        served, previous = (b64decode(data.get(key, "")) for key in (_SERVED, _PREVIOUS))
        if self.gate.open:
            now = datetime.fromtimestamp(self.cluster.clock.now(), UTC)
            host = URL(self.url or f"//{names.WEBHOOK_SERVICE}.{names.NAMESPACE}.svc").host or ""
            if renewing := needs_renewal(served, host, now):
                served, previous = issue(host, now), public_part(served)
            # Both are trusted before either replica switches, so no call fails in between.
            await self._register(public_part(served) + previous)
            if renewing:
                data = {_SERVED: _base64(served), _PREVIOUS: _base64(previous)}
                async with self.gate.writing():
                    await self.cluster.replace(SECRET_PATH, {**secret, "data": data})
                log.info("made a new certificate for the webhook")
        return served if public_part(served) else b""

    async def _register(self, trusted: bytes) -> None:
        configuration = await self.cluster.get(CONFIGURATION_PATH)
        pools = injecting(self.cache.world.pools.values())
        wanted = [self._webhook(pool, trusted) for pool in pools]
        found = configuration.get("webhooks", [])
        if len(found) != len(wanted) or any(
            old | new != old for old, new in zip(found, wanted, strict=True)
        ):
            async with self.gate.writing():
                await self.cluster.replace(
                    CONFIGURATION_PATH, {**configuration, "webhooks": wanted}
                )

    def _webhook(self, pool: Pool, trusted: bytes) -> Json:
        service = {"namespace": names.NAMESPACE, "name": names.WEBHOOK_SERVICE, "port": 443}
        where = (
            {"url": f"{self.url.rstrip('/')}/{pool.name}"}
            if self.url
            else {"service": {**service, "path": f"/{pool.name}"}}
        )
        selected = pool.spec.inject.namespace_selector.expressions if pool.spec.inject else ()
        expressions = [each.model_dump(mode="json", exclude_defaults=True) for each in selected]
        digest = hashlib.sha256(pool.name.encode()).hexdigest()[:12]  # a pool's name may be long
        return {
            "name": f"pool-{digest}.{names.GROUP}",
            "clientConfig": {**where, "caBundle": _base64(trusted)},
            "namespaceSelector": {"matchExpressions": [*expressions, _SPARED]},
            "rules": [_POD_CREATION],
            "failurePolicy": "Ignore",
            "timeoutSeconds": 3,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }


def _base64(data: bytes) -> str:
    return b64encode(data).decode()
