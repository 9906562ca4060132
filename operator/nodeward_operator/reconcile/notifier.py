"""Tells a node's agent to report afresh, and to look at its Node for a repair request."""

import logging
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster
from nodeward_api.names import REPORTS_PATH, REQUEST_ANNOTATION
from nodeward_operator.cache.cache import Cache

log = logging.getLogger(__name__)


@dataclass
class AgentNotifier:
    """Annotates the report, which the agent watches anyway. A request itself is on the Node."""

    cluster: Cluster
    cache: Cache

    def is_news(self, node: str, notice: str) -> bool:
        filed = self.cache.reports.items.get(node)
        return bool(notice) and filed is not None and filed.notice != notice

    async def notify(self, node: str, notice: str) -> None:
        patch = {"metadata": {"annotations": {REQUEST_ANNOTATION: notice}}}
        try:
            self.cache.reports.observe(await self.cluster.merge(f"{REPORTS_PATH}/{node}", patch))
        except ApiError as error:
            if not error.outdated:
                raise
        fields = {"node": node, "request": notice}
        log.info("node %s: notified its agent of %s", node, notice, extra={"fields": fields})
