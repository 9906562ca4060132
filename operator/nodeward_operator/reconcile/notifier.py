"""Tells a node's agent to report afresh, and to look at its Node for a repair request."""

import logging
from dataclasses import dataclass

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster
from nodeward_api.names import REPORTS_PATH, REQUEST_ANNOTATION
from nodeward_operator.cache.cache import Cache
from nodeward_operator.leader.gate import Gate
from nodeward_operator.reconcile.attempt import NodeAttempt, OutdatedError, Stepper

log = logging.getLogger(__name__)


@dataclass
class AgentNotifier:
    """Annotates the report, which the agent watches anyway. A request itself is on the Node."""

    cluster: Cluster
    cache: Cache
    gate: Gate
    stepper: Stepper

    async def run(self, attempt: NodeAttempt) -> None:
        node, notice = attempt.node.name, attempt.decision.notice
        filed, repair = self.cache.reports.items.get(node), attempt.decision.record.repair
        if not notice or filed is None or filed.notice == notice:
            return
        if repair and repair.request and repair.request.id == notice:
            # The agent can see neither a pod that has just landed, nor a pause or a halt.
            await self.stepper.read_pods(attempt, latest=True)
            await self.stepper.check_live(attempt)
            if attempt.changes or attempt.decision.notice != notice:
                raise OutdatedError
        self.gate.check()
        patch = {"metadata": {"annotations": {REQUEST_ANNOTATION: notice}}}
        try:
            self.cache.reports.observe(await self.cluster.merge(f"{REPORTS_PATH}/{node}", patch))
        except ApiError as error:
            if not error.outdated:
                raise
        fields = {"node": node, "request": notice}
        log.info("node %s: notified its agent of %s", node, notice, extra={"fields": fields})
