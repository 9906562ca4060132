"""The API server's JSON, cut down to the frozen values that the policy reads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from sys import intern
from typing import Any

import msgspec

from nodeward_api.cluster import Json
from nodeward_api.holds import held_until
from nodeward_api.migration import with_checks, with_own_ports
from nodeward_api.names import (
    ACCEPT_ANNOTATION,
    ACCEPT_LINKS_ANNOTATION,
    CORDON_ANNOTATION,
    DO_NOT_EVICT_ANNOTATION,
    DRAIN_ANNOTATION,
    FACT_ANNOTATION_PREFIX,
    HOLD_ANNOTATION,
    HOLD_REASON_ANNOTATION,
    NODE_CONDITION,
    RELEASE_ANNOTATION,
    REPAIR_ANNOTATION,
    REQUEST_ANNOTATION,
    RETIRE_ANNOTATION,
    STATE_ANNOTATION,
    TEST_ANNOTATION,
)
from nodeward_api.pool import Expression, Operator, Pool
from nodeward_api.record import NO_RECORD, Mark, Record, record_from_text
from nodeward_api.repair import MAX_REASON
from nodeward_api.report import report_from_json
from nodeward_api.sharing import shared
from nodeward_api.units import parse_quantity, parse_time
from nodeward_api.waivers import waivers_in
from nodeward_operator.cache.gangs import gang_of
from nodeward_operator.cache.slices import SliceIndex
from nodeward_operator.policy.vendors import GPU_RESOURCES
from nodeward_operator.policy.world import (
    NAME_FIELD,
    DaemonSet,
    FiledReport,
    Node,
    NodeTerms,
    Owner,
    Pod,
    Role,
    Taint,
    Toleration,
    World,
)


def node_from_json(body: Json, record: Record | None = None) -> Node:
    """`record` spares the parsing of the annotation, where the caller has just written it."""
    metadata, spec, status = body["metadata"], body.get("spec", {}), body.get("status", {})
    annotations = metadata.get("annotations", {})
    accepted = annotations.get(ACCEPT_ANNOTATION, "").strip()
    capacity = status.get("capacity", {})
    conditions = {c["type"]: c["status"] for c in status.get("conditions", ())}
    found = record or record_from_text(annotations.get(STATE_ANNOTATION))
    return Node(
        name=metadata["name"],
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        labels={intern(k): intern(v) for k, v in metadata.get("labels", {}).items()},
        taints=tuple(
            Taint(t["key"], t.get("value", ""), t["effect"], t.get("timeAdded") or "")
            for t in spec.get("taints", ())
        ),
        record=shared_record(found) if isinstance(found, Record) else found,
        boot_id=status.get("nodeInfo", {}).get("bootID", ""),
        cordoned=spec.get("unschedulable", False),
        held_until=held_until(annotations.get(HOLD_ANNOTATION)),
        hold_reason=annotations.get(HOLD_REASON_ANNOTATION, "")[:MAX_REASON],
        accepted_gpus=int(accepted) if accepted.isdecimal() and len(accepted) < 6 else None,
        stated_facts=tuple(
            (key.removeprefix(FACT_ANNOTATION_PREFIX), value[:256])
            for key, value in annotations.items()
            if key.startswith(FACT_ANNOTATION_PREFIX)
        ),
        created=parse_time(created) if (created := metadata.get("creationTimestamp")) else 0.0,
        accepts_links=ACCEPT_LINKS_ANNOTATION in annotations,
        repair_request=annotations.get(REPAIR_ANNOTATION),
        release=annotations.get(RELEASE_ANNOTATION),
        retirement=annotations.get(RETIRE_ANNOTATION),
        test_request=TEST_ANNOTATION in annotations,
        waivers=tuple(waivers_in(annotations)),
        provider_id=spec.get("providerID", ""),
        own_cordon=CORDON_ANNOTATION in annotations,
        annotations=shared(frozenset(annotations.keys() - {STATE_ANNOTATION})),
        finalizers=shared(tuple(metadata.get("finalizers", ()))),
        deleting=bool(metadata.get("deletionTimestamp")),
        machine=_machine(annotations),
        not_ready_since=_not_ready_since(body) if conditions.get("Ready", "True") != "True" else 0,
        shown_ready=conditions.pop(NODE_CONDITION, ""),
        conditions=shared(tuple(conditions.items())),
        gpu_resources=tuple(
            (name, _count(count), _count(capacity.get(name, count)))
            for name, count in status.get("allocatable", {}).items()
            if name.startswith(GPU_RESOURCES) and not _is_a_share(name)
        ),
    )


def _machine(annotations: Mapping[str, str]) -> str:
    name = annotations.get("cluster.x-k8s.io/machine")
    return f"{annotations.get('cluster.x-k8s.io/cluster-namespace')}/{name}" if name else ""


def _not_ready_since(body: Json) -> float:
    ready = next(each for each in body["status"]["conditions"] if each["type"] == "Ready")
    return parse_time(ready.get("lastTransitionTime") or body["metadata"]["creationTimestamp"])


def completed(node: Node, world: World, filed: FiledReport | None, slices: SliceIndex) -> Node:
    """The node, with what only other objects can tell: its DRA GPUs, and an old record's proof."""
    if isinstance(record := node.record, Record):
        specs = (pool.spec for pool in world.pools.values() if isinstance(pool, Pool))
        report = filed.report if filed else None
        if (whole := with_own_ports(with_checks(record, specs, report), report)) is not record:
            node = replace(node, record=whole)
    closes_gpus = world.closes_gpus or (isinstance(record, Record) and record.closed_gpus)
    if closes_gpus and (devices := slices.devices(node.name)):
        node = replace(node, devices=devices)
    return replace(node, sliced_gpus=count) if (count := slices.count(node.name)) else node


def shared_record(record: Record) -> Record:
    """The same record, made of parts that like nodes have in common. That halves its memory."""
    if record is NO_RECORD:
        return record
    return replace(
        record,
        pools={name: shared(entry) for name, entry in record.pools.items()},
        labels=_shared_marks(tuple(record.labels.items())),
        taints=_shared_marks(tuple(record.taints.items())),
    )


@lru_cache(maxsize=256)
def _shared_marks(marks: tuple[tuple[str, Mark], ...]) -> dict[str, Mark]:
    return {key: shared(mark) for key, mark in marks}


def _is_on(annotation: str | None) -> bool:
    return annotation is not None and annotation.strip().lower() != "false"


def held_since(body: Json) -> float | None:
    """When the writer of the hold last changed the Node. It takes managedFields undecoded."""
    for entry in msgspec.json.decode(body["metadata"].get("managedFields", b"[]")):
        owned = entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:annotations", {})
        if f"f:{HOLD_ANNOTATION}" in owned and entry.get("time"):
            return parse_time(entry["time"])
    return None


@lru_cache(maxsize=256)
def _count(quantity: str) -> int:
    return int(parse_quantity(quantity) or 0)


def filed_report_from_json(body: Json) -> FiledReport | None:
    """None until the agent has written the status. The node's clock is only a last resort."""
    metadata, status = body["metadata"], body.get("status")
    written = status and (server_stamp(body) or status.get("time"))
    if not status or not written:
        return None
    owners = [each["uid"] for each in metadata.get("ownerReferences", ()) if each["kind"] == "Node"]
    notice = metadata.get("annotations", {}).get(REQUEST_ANNOTATION, "")
    owner = owners[0] if owners else ""
    return FiledReport(report_from_json(status), parse_time(written), owner, notice)


def server_stamp(body: Json) -> str:
    """When the API server last stored the status. Empty if managedFields have been cleared."""
    stamps = (
        entry.get("time", "")
        for entry in body["metadata"].get("managedFields", ())
        if entry.get("subresource") == "status"
    )
    return max(stamps, default="")


def pod_from_json(body: Json) -> Pod | None:
    """None for a pod that has finished."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    if status.get("phase") in ("Succeeded", "Failed"):
        return None
    annotations = metadata.get("annotations", {})
    deadline = metadata.get("deletionTimestamp")
    states = [each.get("state", {}) for each in status.get("containerStatuses", ())]
    conditions = {each["type"]: each["status"] for each in status.get("conditions", ())}
    claims = (each.get("persistentVolumeClaim") for each in spec.get("volumes", ()))
    return Pod(
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        created=parse_time(metadata["creationTimestamp"]),
        started=parse_time(status.get("startTime") or metadata["creationTimestamp"]),
        deadline=parse_time(deadline) if deadline else None,
        running=any("running" in state for state in states)
        if states
        else status.get("phase") == "Running",
        daemon=any(each["kind"] == "DaemonSet" for each in metadata.get("ownerReferences", ())),
        static="kubernetes.io/config.mirror" in annotations,
        protected=not deadline and _is_on(annotations.get(DO_NOT_EVICT_ANNOTATION)),
        drain=annotations.get(DRAIN_ANNOTATION, "").strip().lower(),
        runs_to_completion=spec.get("restartPolicy") in ("Never", "OnFailure"),
        asks_to_stay=annotations.get("karpenter.sh/do-not-disrupt") == "true"
        or annotations.get("cluster-autoscaler.kubernetes.io/safe-to-evict") == "false",
        gpus=max(
            sum(map(_gpus_of, spec["containers"])),
            *map(_gpus_of, spec.get("initContainers") or [{}]),
        ),
        needs=_node_terms(spec),
        tolerations=tolerations_from_json(spec),
        owner=controller_of(metadata),
        gang=gang_of(metadata),
        labels=metadata.get("labels", {}),
        ready=conditions.get("Ready") == "True",
        pending=status.get("phase") == "Pending",
        claims=tuple(_claim_names(spec, status)),
        volumes=tuple(each["claimName"] for each in claims if each),
    )


def _gpus_of(container: Json) -> int:
    limits = container.get("resources", {}).get("limits", {})
    counts = {name: _count(n) for name, n in limits.items() if name.startswith(GPU_RESOURCES)}
    shares = (min(n, 1) if _is_a_share(name) else n for name, n in counts.items())
    return max(shares, default=0)


def _is_a_share(resource: str) -> bool:
    """True for a resource that counts a GPU's memory or cores, and not GPUs."""
    return "mem" in resource or "core" in resource


def _claim_names(spec: Json, status: Json) -> Iterator[str]:
    made = {each["name"]: each for each in status.get("resourceClaimStatuses", ())}
    for claim in spec.get("resourceClaims", ()):
        yield made.get(claim["name"], claim).get("resourceClaimName", "")
    if extended := status.get("extendedResourceClaimStatus"):
        yield extended["resourceClaimName"]


def controller_of(metadata: Json) -> Owner | None:
    for each in metadata.get("ownerReferences", ()):
        if each.get("controller"):
            return shared(Owner(each["apiVersion"], each["kind"], each["name"], each["uid"]))
    return None


def daemon_set_from_json(body: Json) -> DaemonSet:
    metadata, spec = body["metadata"], body["spec"]["template"]["spec"]
    status = body.get("status", {})
    containers = (*spec["containers"], *spec.get("initContainers", ()))
    host_paths = [
        each["hostPath"]["path"] for each in spec.get("volumes", ()) if "hostPath" in each
    ]
    return DaemonSet(
        metadata["namespace"],
        metadata["name"],
        _node_terms(spec),
        tolerations_from_json(spec),
        privileged=bool(host_paths)
        or any(each.get("securityContext", {}).get("privileged") for each in containers),
        has_pods=bool(status.get("updatedNumberScheduled"))
        and status.get("observedGeneration") == metadata.get("generation"),
        csi_plugin="csi" in metadata["name"].split("-")
        or any("registrar" in each["name"] for each in containers),
    )


def module_from_json(body: Json) -> DaemonSet | None:
    """A KMM Module. None for one that loads no kernel module."""
    metadata, spec = body["metadata"], body["spec"]
    if not spec.get("moduleLoader"):
        return None
    needs = _node_terms({"nodeSelector": spec.get("selector") or {}})
    tolerations = tolerations_from_json(spec)
    return DaemonSet(metadata["namespace"], metadata["name"], needs, tolerations, role=Role.MODULE)


def _node_terms(spec: Json) -> NodeTerms:
    selector = tuple(
        Expression(key=key, operator=Operator.IN, values=(value,))
        for key, value in spec.get("nodeSelector", {}).items()
    )
    affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution")
    if not required:
        return (selector,)
    terms = (
        (
            *_expressions(term.get("matchExpressions", ())),
            *_expressions({**each, "key": NAME_FIELD} for each in term.get("matchFields", ())),
        )
        for term in required["nodeSelectorTerms"]
    )
    return tuple(selector + term for term in terms if term)  # an empty term matches no node


def _expressions(items: Iterable[Mapping[str, Any]]) -> Iterable[Expression]:
    return map(Expression.model_validate, items)


def tolerations_from_json(spec: Json) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(
            key=each.get("key", ""),
            exists=each.get("operator") == "Exists",
            value=each.get("value", ""),
            effect=each.get("effect", ""),
            seconds=each.get("tolerationSeconds"),
        )
        for each in spec.get("tolerations", ())
    )
