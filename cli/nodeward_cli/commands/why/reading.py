"""Reads the cluster around a pod, as far as the caller's rights allow."""

from dataclasses import replace

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import NAMESPACES_PATH, PODS_PATH
from nodeward_cli.cluster.decisions import decide_all
from nodeward_cli.cluster.namespaces import read_namespaces
from nodeward_cli.cluster.pod_history import history_from_json
from nodeward_cli.cluster.pool_states import pools_of
from nodeward_cli.cluster.snapshot import ALL_BUT_NODES, read_snapshot, together, visit_all
from nodeward_cli.commands.why.answer import NODES, Answer
from nodeward_cli.commands.why.evictions import eviction_event
from nodeward_cli.commands.why.missing import missing_objects
from nodeward_cli.commands.why.subject import NOT_CREATED, PodSubject
from nodeward_cli.scheduling.causes import PoolStates
from nodeward_cli.scheduling.explanation import Explainer
from nodeward_cli.scheduling.fleet import fleet_of
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.parse import node_from_json, pod_from_json
from nodeward_cli.terminal.progress import Advance


async def read_answer(cluster: Cluster, subject: PodSubject, advance: Advance) -> Answer:
    pod, reading = pod_from_json(subject.body), _Surroundings(cluster, advance)
    await together(reading.read_nodes(), reading.read_pods(pod.namespace))
    namespaces = await read_namespaces(cluster)
    if namespaces is None:
        reading.unread["labels of namespaces"] = "you may not list namespaces"
    explainer = Explainer(fleet_of(reading.nodes, reading.pods, namespaces), reading.pools)
    owners = [each["name"] for each in subject.body["metadata"].get("ownerReferences", ())]
    notes = subject.notes
    if past := await eviction_event(cluster, pod.namespace, [pod.name, pod.deployment, *owners]):
        notes += (f"at {past.time}, {past.message}",)
    history = history_from_json(subject.body)
    waits = history.phase in ("Pending", NOT_CREATED)
    return Answer(
        explainer.explain(pod),
        history,
        dict(sorted(reading.unread.items())),
        notes,
        await missing_objects(cluster, subject.body) if waits else (),
        subject.held_back,
    )


class _Surroundings:
    """The nodes, pools and other pods. What the caller may not read is noted in `unread`."""

    def __init__(self, cluster: Cluster, advance: Advance) -> None:
        self._cluster, self._advance = cluster, advance
        self.nodes: list[SchedulerNode] = []
        self.pods: list[SchedulerPod] = []
        self.pools = PoolStates()
        self.unread: dict[str, str] = {}

    async def read_nodes(self) -> None:
        try:
            snapshot = await read_snapshot(
                self._cluster,
                on_node=lambda body: self.nodes.append(node_from_json(body)),
                may_lack=ALL_BUT_NODES,
                advance=self._advance,
            )
        except ApiError as error:
            self._note_forbidden(NODES, error)
            return
        self.unread |= snapshot.unread
        self.pools = pools_of(snapshot, decide_all(snapshot, advance=self._advance))
        if "reports" in snapshot.unread:  # every node would seem to have lost its agent
            self.pools = replace(self.pools, statuses={})

    async def read_pods(self, namespace: str) -> None:
        for path, what in (
            (PODS_PATH, "pods of other namespaces, so nodes may be fuller than shown"),
            (f"{NAMESPACES_PATH}/{namespace}/pods", f"other pods in {namespace}"),
        ):
            try:
                await visit_all(self._cluster, path, self._add_pod, self._advance)
            except ApiError as error:
                self._note_forbidden(what, error)
            else:
                return

    def _add_pod(self, body: Json) -> None:
        self.pods.append(pod_from_json(body))

    def _note_forbidden(self, what: str, error: ApiError) -> None:
        if error.status != 403:
            raise error
        self.unread[what] = str(error)
