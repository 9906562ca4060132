"""The kinds that make pods, and the pod inside each."""

from dataclasses import dataclass
from functools import cache, reduce
from operator import getitem

from nodeward_api.cluster import Json
from nodeward_api.names import DRAIN_ANNOTATION, POOL_LABEL
from nodeward_api.schema.parts import Schema
from nodeward_cli.files import Document, Path, path_text
from nodeward_cli.files.schema.metadata import METADATA, opened, top_level
from nodeward_cli.files.schema.pod import LABEL_SELECTOR, PLACEMENT, POD_SPEC
from nodeward_cli.files.schema.validation import MISPLACED, Violation, validate
from nodeward_cli.scheduling.model import SchedulerPod
from nodeward_cli.scheduling.offers import nearest
from nodeward_cli.scheduling.parse import pod_from_json

_TEMPLATE = ("spec", "template")
_KINDS: dict[str, tuple[str, Path]] = {  # each with its apiVersion and the path to its pod
    "Pod": ("v1", ()),
    "Deployment": ("apps/v1", _TEMPLATE),
    "ReplicaSet": ("apps/v1", _TEMPLATE),
    "StatefulSet": ("apps/v1", _TEMPLATE),
    "DaemonSet": ("apps/v1", _TEMPLATE),
    "Job": ("batch/v1", _TEMPLATE),
    "CronJob": ("batch/v1", ("spec", "jobTemplate", *_TEMPLATE)),
}


@dataclass(frozen=True, slots=True)
class FileWorkload:
    pod: SchedulerPod
    root: Path  # of the pod in its document
    spec: Json  # the pod's, for the paths of its parts
    namespace: str  # empty where the file leaves it to kubectl
    daemon: bool
    named_pool: str
    runtime_class: str
    drain: str | None  # its annotation nodeward.io/drain
    job: Json | None  # the spec of its Job, if it is a Job or a CronJob


def workload_kind(document: Document) -> str | None:
    """The document's kind of workload, also if misspelt. None for any other object."""
    version, kind = map(str, document.kind)
    if "." in version.rpartition("/")[0]:
        return None
    return kind if kind in _KINDS else nearest(kind[:100], _KINDS)


@cache
def _schema(kind: str) -> Schema:
    version, root = _KINDS[kind]
    misplaced = {MISPLACED: dict.fromkeys(PLACEMENT, path_text((*root, "spec")))}
    spec = POD_SPEC
    if root:
        spec = opened({"metadata": METADATA, "spec": POD_SPEC}, "spec") | misplaced
        for step in map(str, reversed(root[1:])):
            spec = opened({step: spec, "selector": LABEL_SELECTOR}, step) | misplaced
    return top_level(version, kind, METADATA, spec, "spec") | misplaced


def checked_workload(kind: str, document: Document) -> tuple[FileWorkload | None, list[Violation]]:
    """The workload and its violations. It is None unless only quotes are missing."""
    body, found = validate(_schema(kind), document)
    if any(each.meant is None for each in found):
        return None, found
    root = _KINDS[kind][1]
    template: Json = reduce(getitem, root, body)
    metadata, spec = template.get("metadata", {}), template["spec"]
    # The model gets only what has been checked.
    checked = {key: spec[key] for key in PLACEMENT if key in spec} | {
        key: [{"resources": each.get("resources", {})} for each in spec.get(key, ())]
        for key in ("containers", "initContainers")
    }
    marks = metadata.get("annotations", {}) | metadata.get("labels", {})
    workload = FileWorkload(
        pod=pod_from_json({"metadata": {"labels": metadata.get("labels", {})}, "spec": checked}),
        root=root,
        spec=spec,
        namespace=body["metadata"].get("namespace", ""),
        daemon=kind == "DaemonSet",
        named_pool=marks.get(POOL_LABEL, ""),
        runtime_class=spec.get("runtimeClassName", ""),
        drain=metadata.get("annotations", {}).get(DRAIN_ANNOTATION),
        job=reduce(getitem, root[:-1], body) if kind in ("Job", "CronJob") else None,
    )
    return workload, found
