"""Finds what would make a drain treat a workload otherwise than it means."""

from collections.abc import Iterator

from nodeward_api.cluster import Json
from nodeward_api.names import DRAIN_ANNOTATION
from nodeward_cli.commands.lint.finding import Flaw, Level, Rule
from nodeward_cli.commands.lint.workloads import FileWorkload
from nodeward_operator.policy import GPU_RESOURCES

_POLICY = ("podFailurePolicy",)
_IGNORE = "{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"
_SIGNAL_EXIT_CODES = (137, 143)  # SIGKILL and SIGTERM


def unknown_drain(workload: FileWorkload) -> Iterator[Flaw]:
    if workload.drain is not None and workload.drain.strip().lower() not in ("finish", "move"):
        message = f"{DRAIN_ANNOTATION}: {workload.drain[:63]!r} is ignored; write Finish or Move"
        path = ("metadata", "annotations", DRAIN_ANNOTATION)
        yield Flaw(Level.WARNING, Rule.UNKNOWN_DRAIN, path, message)


def counted_disruptions(workload: FileWorkload) -> Iterator[Flaw]:
    """Finds a GPU Job that is charged for a removed pod. The path starts at the Job's spec."""
    if workload.job is None or not _wants_gpu(workload):
        return
    rules = _maps(workload.job.get("podFailurePolicy"), "rules")
    if not (fix := _fix(rules)):
        return
    if workload.spec.get("restartPolicy") != "Never":
        fix += ", and give the pod restartPolicy: Never, which podFailurePolicy needs"
    message = f"a pod that nodeward removes counts as a failure of the Job; {fix}"
    yield Flaw(Level.HINT, Rule.COUNTED_DISRUPTION, _POLICY, message)


def _wants_gpu(workload: FileWorkload) -> bool:
    """A file does not show what a claim is for, so any counts."""
    requested = (name for name, amount in workload.pod.requests.items() if amount)
    return bool(workload.spec.get("resourceClaims")) or any(
        name.startswith(GPU_RESOURCES) for name in requested
    )


def _fix(rules: list[Json]) -> str:
    """Empty if nothing needs fixing. The first rule that matches a pod decides."""
    if not rules:
        return f"add podFailurePolicy: {{rules: [{_IGNORE}]}} to the Job's spec"
    for rule in rules:
        ignores = rule.get("action") == "Ignore"
        if ignores and _matches_disruption(rule):
            return ""
        if not ignores and (_matches_disruption(rule) or _matches_a_signal(rule)):
            break
    return f"make {_IGNORE} the first of podFailurePolicy.rules"


def _matches_disruption(rule: Json) -> bool:
    return any(
        pattern.get("type") == "DisruptionTarget" and pattern.get("status") in (None, "True")
        for pattern in _maps(rule, "onPodConditions")
    )


def _matches_a_signal(rule: Json) -> bool:
    codes = rule.get("onExitCodes")
    if not isinstance(codes, dict) or not isinstance(values := codes.get("values"), list):
        return False
    return any((code in values) == (codes.get("operator") == "In") for code in _SIGNAL_EXIT_CODES)


def _maps(parent: object, key: str) -> list[Json]:
    """The maps in a list that no schema has checked."""
    items = parent.get(key) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
