"""Which node labels a kubelet's flag, and Karpenter's template, refuse."""

_KUBERNETES_DOMAINS = ("kubernetes.io", "k8s.io")
_WELL_KNOWN = frozenset(
    {
        "kubernetes.io/arch",
        "kubernetes.io/os",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
        "beta.kubernetes.io/arch",
        "beta.kubernetes.io/instance-type",
        "beta.kubernetes.io/os",
        "failure-domain.beta.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/zone",
    }
)


def kubelet_accepts(key: str) -> bool:
    """False for a label with which `--node-labels` makes the kubelet exit."""
    domain = "." + key.rpartition("/")[0]
    return (
        key in _WELL_KNOWN
        or key == "kubernetes.io/hostname"
        or domain.endswith((".node.kubernetes.io", ".kubelet.kubernetes.io"))
        or not domain.endswith(tuple(f".{each}" for each in _KUBERNETES_DOMAINS))
    )


def karpenter_accepts(key: str) -> bool:
    """False for a label that some release of Karpenter 1 refuses in a NodePool's template."""
    start = key.partition("/")[0]  # its rules look at this, with no regard for dots
    return (
        key in _WELL_KNOWN
        or key == "karpenter.sh/capacity-type"
        or start.endswith(("node.kubernetes.io", "node-restriction.kubernetes.io", "kops.k8s.io"))
        or not start.endswith((*_KUBERNETES_DOMAINS, "karpenter.sh"))
    )
