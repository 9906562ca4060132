"""The API server's JSON as the model's values."""

from collections.abc import Iterator
from sys import intern

from nodeward_api.cluster import Json
from nodeward_api.pool import Expression, Operator
from nodeward_cli.scheduling.amounts import amounts_from_json, is_sidecar, pod_requests
from nodeward_cli.scheduling.model import (
    HostPort,
    Labels,
    PodTerm,
    SchedulerNode,
    SchedulerPod,
    Selector,
    Spread,
)
from nodeward_operator.cache.parse import tolerations_from_json
from nodeward_operator.policy import NAME_FIELD, Taint

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

# The others (claims, and disks named in the pod) are the volume plugins' business.
_NODE_FREE_VOLUMES = {
    *("name", "configMap", "secret", "projected", "downwardAPI"),
    *("emptyDir", "hostPath", "image", "nfs"),
}


def node_from_json(body: Json) -> SchedulerNode:
    metadata, spec = body["metadata"], body.get("spec", {})
    return SchedulerNode(
        name=metadata["name"],
        labels={intern(k): intern(v) for k, v in metadata.get("labels", {}).items()},
        taints=tuple(
            Taint(each["key"], each.get("value", ""), each["effect"])
            for each in spec.get("taints", ())
        ),
        cordoned=spec.get("unschedulable", False),
        allocatable=amounts_from_json(body.get("status", {}).get("allocatable", {})),
    )


def pod_from_json(body: Json) -> SchedulerPod:
    """Reads a pod, or a workload's pod template."""
    metadata, spec, status = body.get("metadata", {}), body["spec"], body.get("status", {})
    namespace = intern(metadata.get("namespace", "default"))
    labels = metadata.get("labels", {})
    affinity = spec.get("affinity", {})
    nodes, near, apart = (
        affinity.get(key, {}) for key in ("nodeAffinity", "podAffinity", "podAntiAffinity")
    )
    return SchedulerPod(
        namespace=namespace,
        name=metadata.get("name", ""),
        labels=labels,
        deployment=_deployment_of(metadata),
        node=spec.get("nodeName", ""),
        finished=status.get("phase") in ("Succeeded", "Failed"),
        terminating=bool(metadata.get("deletionTimestamp")),
        nominated_node=status.get("nominatedNodeName", ""),
        requests=pod_requests(spec, status),
        ports=tuple(_host_ports(spec)),
        tolerations=tolerations_from_json(spec),
        node_selector=equalities(spec.get("nodeSelector", {})),
        node_affinity=(
            tuple(map(_node_term, nodes[REQUIRED].get("nodeSelectorTerms", ())))
            if REQUIRED in nodes
            else None
        ),
        pod_affinity=tuple(_pod_term(each, namespace) for each in near.get(REQUIRED, ())),
        pod_anti_affinity=tuple(_pod_term(each, namespace) for each in apart.get(REQUIRED, ())),
        spread=tuple(
            _spread(each, labels)
            for each in spec.get("topologySpreadConstraints", ())
            if each["whenUnsatisfiable"] == "DoNotSchedule"
        ),
        preferred_nodes=tuple(
            (each["weight"], _node_term(each.get("preference", {})))
            for each in nodes.get(PREFERRED, ())
        ),
        preferred_pods=tuple(
            _pod_term(each["podAffinityTerm"], namespace, sign * each["weight"])
            for sign, terms in ((1, near), (-1, apart))
            for each in terms.get(PREFERRED, ())
        ),
        gates=tuple(each["name"] for each in spec.get("schedulingGates", ())),
        unmodelled=tuple(_unmodelled(spec)),
    )


def _deployment_of(metadata: Json) -> str:
    """The pod's Deployment, whose ReplicaSets have its name followed by the template's hash."""
    if revision := metadata.get("labels", {}).get("pod-template-hash"):
        for owner in metadata.get("ownerReferences", ()):
            if owner["kind"] == "ReplicaSet":
                return str(owner["name"]).removesuffix(f"-{revision}")
    return ""


def equalities(labels: Labels) -> tuple[Expression, ...]:
    """A map of labels as selector expressions."""
    return tuple(Expression(key=k, operator=Operator.IN, values=(v,)) for k, v in labels.items())


def _node_term(term: Json) -> tuple[Expression, ...]:
    fields = ({**each, "key": NAME_FIELD} for each in term.get("matchFields", ()))
    return tuple(map(Expression.model_validate, (*term.get("matchExpressions", ()), *fields)))


def selector_from_json(body: Json | None) -> Selector:
    if body is None:
        return None
    expressions = map(Expression.model_validate, body.get("matchExpressions", ()))
    return (*equalities(body.get("matchLabels", {})), *expressions)


def _pod_term(term: Json, namespace: str, weight: int = 0) -> PodTerm:
    """Reads a pod affinity term. The API server has merged `matchLabelKeys` into it."""
    by_label = selector_from_json(term.get("namespaceSelector"))
    named = tuple(term.get("namespaces", ())) or ((namespace,) if by_label is None else ())
    return PodTerm(
        term["topologyKey"], selector_from_json(term.get("labelSelector")), named, by_label, weight
    )


def _spread(body: Json, labels: Json) -> Spread:
    selector = selector_from_json(body.get("labelSelector"))
    if selector is not None:
        own = {key: labels[key] for key in body.get("matchLabelKeys", ()) if key in labels}
        selector = tuple(dict.fromkeys((*selector, *equalities(own))))
    return Spread(
        topology_key=body["topologyKey"],
        selector=selector,
        max_skew=body["maxSkew"],
        min_domains=body.get("minDomains", 1),
        honours_affinity=body.get("nodeAffinityPolicy") != "Ignore",
        honours_taints=body.get("nodeTaintsPolicy") == "Honor",
    )


def _host_ports(spec: Json) -> Iterator[HostPort]:
    sidecars = filter(is_sidecar, spec.get("initContainers", ()))
    for container in (*sidecars, *spec.get("containers", ())):
        for port in container.get("ports", ()):
            if number := port.get("hostPort"):
                address = port.get("hostIP", "")
                yield HostPort(
                    number, port.get("protocol", "TCP"), "" if address == "0.0.0.0" else address
                )


def _unmodelled(spec: Json) -> Iterator[str]:
    """Yields what the pod depends on that the model leaves out."""
    if volumes := [v["name"] for v in spec.get("volumes", ()) if v.keys() - _NODE_FREE_VOLUMES]:
        yield f"the binding, zone and attach limits of its volumes ({', '.join(volumes)})"
    if claims := [each["name"] for each in spec.get("resourceClaims", ())]:
        yield f"its resource claims ({', '.join(claims)})"
    if (scheduler := spec.get("schedulerName", "default-scheduler")) != "default-scheduler":
        yield f"the rules of its own scheduler, {scheduler}"
    if spec.get("priority", 0) > 0 and spec.get("preemptionPolicy") != "Never":
        yield f"the room that its priority of {spec['priority']} could make by preemption"
