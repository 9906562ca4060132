"""Writes this node's NodeReport."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any

from nodeward_api.cluster import ApiError, Cluster, Json, NotInstalledError
from nodeward_api.errors import NodewardError
from nodeward_api.names import API_VERSION, NODES_PATH, REPORTS_PATH
from nodeward_api.report import Report, report_to_json

_JSON_PATCH = "application/json-patch+json"
_ATTEMPTS = 3


class Publisher:
    def __init__(self, cluster: Cluster, node: str) -> None:
        self._cluster = cluster
        self._node = node
        self._path = f"{REPORTS_PATH}/{node}"

    async def publish(self, report: Report) -> None:
        """Writes the report, owned by the Node, which may have been registered anew."""
        node = await self._cluster.find(f"{NODES_PATH}/{self._node}")
        if node is None:
            raise NodewardError(
                f'there is no Node named "{self._node}"; check --node against "kubectl get nodes"'
            )
        owners = [
            {"apiVersion": "v1", "kind": "Node", "name": self._node, "uid": node["metadata"]["uid"]}
        ]
        # The status goes first, so that an earlier Node's evidence never passes for this one's.
        written = await self._write_or_create(report, owners)
        if written["metadata"].get("ownerReferences") != owners:
            await self._cluster.merge(self._path, {"metadata": {"ownerReferences": owners}})

    async def losses(self) -> AsyncIterator[None]:
        """Yields whenever the report is found to be gone, until the server ends the watch."""
        selector = f"metadata.name={self._node}"
        listed = await self._cluster.get(REPORTS_PATH, fieldSelector=selector)
        if not listed["items"]:
            yield
        version = listed["metadata"]["resourceVersion"]
        async for event in self._cluster.watch(
            REPORTS_PATH, fieldSelector=selector, resourceVersion=version
        ):
            if event["type"] == "DELETED":
                yield

    async def _write_or_create(self, report: Report, owners: list[Json]) -> Json:
        for _ in range(_ATTEMPTS):
            try:
                return await self._write_status(report)
            except ApiError as error:
                if error.status != 404 or isinstance(error, NotInstalledError):
                    raise
            await self._create(owners)
        return await self._write_status(report)

    async def _write_status(self, report: Report) -> Json:
        """Replaces the whole status, in one call that needs no resourceVersion."""
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        patch: Any = [
            {"op": "add", "path": "/status", "value": {**report_to_json(report), "time": time}}
        ]
        return await self._cluster.call(
            "PATCH", f"{self._path}/status", patch, content_type=_JSON_PATCH
        )

    async def _create(self, owners: list[Json]) -> None:
        metadata = {"name": self._node, "ownerReferences": owners}
        try:
            await self._cluster.create(
                REPORTS_PATH,
                {"apiVersion": API_VERSION, "kind": "NodeReport", "metadata": metadata},
            )
        except ApiError as error:
            if error.status != 409:
                raise
