"""Keeps the objects that the policy asks for on a node's behalf, and says how they are doing."""

import logging

from nodeward_api.api_errors import ApiError
from nodeward_api.clock import Clock
from nodeward_api.cluster import Cluster, Json
from nodeward_api.record import Errand
from nodeward_operator.leader.gate import Gate
from nodeward_operator.policy import ErrandState, ErrandStatus, Node
from nodeward_operator.reconcile.attempt import NodeAttempt, Stepper
from nodeward_operator.reconcile.errands.burn_in import BurnInPods
from nodeward_operator.reconcile.errands.hand_off import HandOffs
from nodeward_operator.reconcile.errands.kind import BlockedError, ErrandKind

log = logging.getLogger(__name__)


class Errands:
    """Reads, creates and deletes errands. The caller holds a turn of the gate."""

    def __init__(self, cluster: Cluster, clock: Clock, gate: Gate, stepper: Stepper) -> None:
        self._cluster, self._gate, self._stepper = cluster, gate, stepper
        self._burn_in, self._hand_off = BurnInPods(cluster, clock), HandOffs(cluster)
        self._seen: dict[str, str] = {}  # by node: the errand that this process has seen to exist

    async def run(self, attempt: NodeAttempt) -> None:
        """Creates or deletes the decision's errand as needed, and decides again with its status."""
        decision, errand = attempt.decision, attempt.decision.errand
        if errand is None:
            return
        # An object is deleted only once the record says so, or it might be made a second time.
        if decision.errand_wanted or attempt.changes:
            status = await self._inspect(attempt.node, errand)
            if decision.errand_wanted and status.state is ErrandState.GONE:
                status = await self._make(attempt, errand)
        else:
            status = await self._remove(attempt.node, errand)
        attempt.errand = status
        self._stepper.again(attempt)

    def _kind(self, errand: Errand) -> ErrandKind:
        return self._burn_in if errand.kind == "PodTemplate" else self._hand_off

    async def _inspect(self, node: Node, errand: Errand) -> ErrandStatus:
        """How the object is doing, or GONE. One that can never succeed is deleted for a new try."""
        kind = self._kind(errand)
        try:
            if (body := await kind.find(node, errand)) is None:
                self._seen.pop(node.name, None)
                return ErrandStatus(errand.name, ErrandState.GONE, "")
            self._seen[node.name] = errand.name
            if "deletionTimestamp" in body["metadata"]:
                return ErrandStatus(errand.name, ErrandState.PENDING, "it is being deleted")
            if kind.is_spent(body):
                await self._delete(errand, body)
            return ErrandStatus(errand.name, *kind.state_of(body))
        except (ApiError, BlockedError) as error:
            return _blocked(errand, error)

    async def _make(self, attempt: NodeAttempt, errand: Errand) -> ErrandStatus:
        kind = self._kind(errand)
        try:
            path, body = await kind.path(errand), await kind.build(attempt.node, errand)
        except (ApiError, BlockedError) as error:
            return _blocked(errand, error)
        await self._stepper.check_live(attempt)
        if attempt.decision.errand != errand or not attempt.decision.errand_wanted:
            return ErrandStatus(errand.name, ErrandState.GONE)
        return await self._create(attempt.node, errand, path, body)

    async def _create(self, node: Node, errand: Errand, path: str, body: Json) -> ErrandStatus:
        owner = {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.uid}
        metadata = {**body["metadata"], "ownerReferences": [owner]}
        self._gate.check()
        try:
            await self._cluster.create(path, {**body, "metadata": metadata})
        except ApiError as error:
            if error.status == 409:
                message = f"someone else has made {metadata['name']} in {path}; it is left alone"
                return ErrandStatus(errand.name, ErrandState.BLOCKED, message)
            return _blocked(errand, error)
        self._seen[node.name] = errand.name
        fields = {"node": node.name, "errand": errand.name}
        log.info(
            "node %s: created %s/%s", node.name, path, metadata["name"], extra={"fields": fields}
        )
        return ErrandStatus(errand.name, ErrandState.PENDING, "")

    async def _remove(self, node: Node, errand: Errand) -> ErrandStatus:
        """Deletes the object. The state is GONE once it no longer exists."""
        kind = self._kind(errand)
        try:
            body = await kind.find(node, errand)
            if body and "deletionTimestamp" not in body["metadata"]:
                await self._delete(errand, body)
                body = await kind.find(node, errand)
        except (ApiError, BlockedError) as error:
            blocked = _blocked(errand, error)
            if self._seen.get(node.name) == errand.name:
                return blocked
            body = None  # without the kind, or the right to read it, none was ever made
        if body:
            return ErrandStatus(errand.name, ErrandState.PENDING, "it is being deleted")
        self._seen.pop(node.name, None)
        return ErrandStatus(errand.name, ErrandState.GONE, "")

    async def _delete(self, errand: Errand, body: Json) -> None:
        path, metadata = await self._kind(errand).path(errand), body["metadata"]
        self._gate.check()
        options = {"preconditions": {"uid": metadata["uid"]}}
        await self._cluster.delete(f"{path}/{metadata['name']}", options)


def _blocked(errand: Errand, error: ApiError | BlockedError) -> ErrandStatus:
    """The status for an error that lasts. One that a retry may cure is raised again."""
    message = str(error)
    if isinstance(error, ApiError):
        if not (error.denied or error.from_webhook or error.status == 404):
            raise error
        if "cannot" in message and error.status == 403:
            message += "; give the operator that right"
    return ErrandStatus(errand.name, ErrandState.BLOCKED, message)
