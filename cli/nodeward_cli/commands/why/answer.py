"""The model's explanation, with what the pod's history adds to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nodeward_cli.cluster.pod_history import PodHistory
from nodeward_cli.commands.why.missing import CLAIM
from nodeward_cli.commands.why.subject import NOT_CREATED
from nodeward_cli.scheduling.explanation import Explanation
from nodeward_cli.scheduling.obstacle import BY_LABEL

_RUNS_WITHOUT_ITS_LABEL = ". It keeps running, but a restart of the kubelet would kill it"
_NEEDED_ON_THE_NODE = ("ConfigMap", "Secret")  # the scheduler does not look at them
NODES = "nodes"  # in `unread`, when the caller may not list them
NEVER_MODELLED = (
    "volumes",
    "resource claims",
    "preemption",
    "scheduler profiles and extenders",
    "scores for free room, images and ScheduleAnyway spread",
)


@dataclass(frozen=True, slots=True)
class Answer:
    explanation: Explanation
    history: PodHistory
    unread: Mapping[str, str]  # what the caller could not read, and why
    subject_notes: tuple[str, ...] = ()  # how the pod was chosen from a workload
    missing: tuple[tuple[str, str], ...] = ()  # the kind and name of each object that it waits for
    held_back: str = ""  # why its workload makes no pod

    @property
    def missing_claims(self) -> tuple[str, ...]:
        return tuple(name for kind, name in self.missing if kind == CLAIM)

    @property
    def fits(self) -> bool | None:
        """None if the nodes could not be read."""
        if any(kind not in _NEEDED_ON_THE_NODE for kind, _ in self.missing):
            return False
        return None if NODES in self.unread else bool(self.explanation.fitting)

    @property
    def stuck(self) -> bool:
        return self.history.phase not in ("Running", "Succeeded")

    @property
    def headline(self) -> str:
        pod, phase = self.explanation.pod, self.history.phase
        if self.held_back:
            return self.held_back
        if self.missing:
            objects = " and ".join(f"{kind} {name}" for kind, name in self.missing)
            verb = "be scheduled" if self.fits is False else "start"
            return (
                f"Pod {pod} is {phase}. It cannot {verb} until its {objects} exists; "
                "create it, or correct the name."
            )
        if NODES in self.unread:
            where = f" on {pod.node}" if pod.node else ""
            return f"Pod {pod} is {phase}{where}. You may not list nodes, so none was checked."
        if not pod.node:
            return f"Pod {pod} is {phase}. {self.explanation.headline}."
        share = self.explanation.share
        return f"Pod {pod} is {phase} on {pod.node}. If created again, it fits {share}."

    @property
    def notes(self) -> tuple[str, ...]:
        pod = self.explanation.pod
        placement = self._placed() if pod.node else self._waiting()
        return (*self.subject_notes, *placement, *self._injection(), *self._not_read())

    def _waiting(self) -> Iterator[str]:
        explanation, pod = self.explanation, self.explanation.pod
        if pod.terminating or pod.finished:
            yield "It is being deleted or has ended, so the scheduler passes it over"
        elif pod.nominated_node:
            yield f"It has preempted pods on {pod.nominated_node}, and waits for them to end"
        elif NODES in self.unread or self.missing or self.history.phase == NOT_CREATED:
            return
        elif not explanation.obstacles:
            yield "The cluster has no nodes"
        elif explanation.fitting and not pod.gates:
            if self.history.scheduler_message:
                yield (
                    "The scheduler refused it, so the cause is one that is not modelled, "
                    "or it has gone since the last attempt"
                )
            else:
                yield "No scheduler has tried it yet; if this lasts, check that its scheduler runs"

    def _placed(self) -> Iterator[str]:
        node = self.explanation.pod.node
        if self.history.bypassed:
            yield (
                f"It bypassed the scheduler through nodeName: {node}. NoSchedule taints and "
                "cordons did not apply; the kubelet can still reject it, and NoExecute evicts it"
            )
        if self.history.kubelet_message:
            yield f"The kubelet says: {self.history.kubelet_message}"
        if NODES in self.unread:
            return
        if node not in self.explanation.obstacles:
            yield f"There is no node {node}, so the pod will be deleted"
        elif found := self.explanation.obstacles[node]:
            labels = any(each.kind in BY_LABEL for each in found)
            stays = _RUNS_WITHOUT_ITS_LABEL if labels and not self.stuck else ""
            obstacles = "; ".join(map(str, found))
            yield f"The scheduler would not put it on {node} now: {obstacles}{stays}"

    def _injection(self) -> Iterator[str]:
        if self.history.ignored_pool and not self.history.bypassed and self.stuck:
            yield (
                f"It names the pool {self.history.ignored_pool}, but got no toleration from it; "
                "check that the pool's inject selects this namespace, then create the pod again"
            )

    def _not_read(self) -> Iterator[str]:
        for why in dict.fromkeys(self.unread.values()):
            what = " and ".join(name for name, text in self.unread.items() if text == why)
            yield f"This answer goes without the {what}: {why}"
