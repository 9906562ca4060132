"""Finds the workload that people know a pod by."""

import re
from collections import OrderedDict

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import METADATA, Cluster
from nodeward_api.retry import is_transient
from nodeward_operator.cache.parse import controller_of
from nodeward_operator.policy.world import Owner

_REMEMBERED = 1000
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,252}")


class Owners:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._found = OrderedDict[Owner, Owner]()

    async def workload(self, namespace: str, owner: Owner | None) -> Owner | None:
        """A ReplicaSet's own controller, where that can be read. Any other owner is itself."""
        if owner is None or (owner.api_version, owner.kind) != ("apps/v1", "ReplicaSet"):
            return owner
        if known := self._found.get(owner):
            return known
        if not _NAME.fullmatch(owner.name):  # a pod's author may write anything there
            return owner
        path = f"/apis/apps/v1/namespaces/{namespace}/replicasets/{owner.name}"
        try:
            metadata = (await self._cluster.get(path, accept=METADATA)).get("metadata", {})
        except ApiError as error:
            if is_transient(error):
                raise
            metadata = {}
        found = controller_of(metadata) if metadata.get("uid") == owner.uid else None
        self._found[owner] = workload = found or owner
        if len(self._found) > _REMEMBERED:
            self._found.popitem(last=False)
        return workload
