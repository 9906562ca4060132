"""Small builders for the objects that tests start from, in the API server's JSON."""

from nodeward_api.checks import GPU_CHECKS

BOOT = "boot-1"
HAS_A_GPU = [{"fact": "gpu.count", "operator": "Gt", "values": ["0"]}]
DEDICATED = {"key": "dedicated", "value": "gpu", "effect": "NoSchedule"}
VENDORS_TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}  # the README's
STARTUP = {"key": "example.com/unverified", "effect": "NoSchedule"}
GPU_OPERATOR = [
    {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
]  # its tolerations
NEW_DRIVER = [{"fact": "gpu.driverVersion", "operator": "Gte", "values": ["550"]}]
UNREADY = "nodeward.io/unready:NoSchedule"
DRIFT = "nodeward.io/drift:NoExecute"
MOVE = {"nodeward.io/drain": "Move"}  # the annotations of a bare pod that need not finish first


def pool(name, **spec):
    return {
        "apiVersion": "nodeward.io/v1alpha1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": spec,
    }


def gpu_pool(name="gpu", **spec):
    usual = {"match": HAS_A_GPU, "labels": {"hardware": "gpu"}, "taints": [DEDICATED]}
    return pool(name, **usual | spec)


def karpenters_crd():
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"kind": "NodePool", "plural": "nodepools"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return {"metadata": {"name": "nodepools.karpenter.sh"}, "spec": spec}


def report(
    *,
    gpus=4,
    failing=(),
    unknown=(),
    boot=BOOT,
    facts=None,
    first_gpu=None,
    checks=None,
    holders=None,
    without=(),
    serials=(),
    **fields,
):
    """A NodeReport's status. `checks` adds results, or fields of results, by name.

    `holders` are the pods that hold each GPU, by its number.
    """

    def check(name):
        if name in failing:
            return {"status": "Fail", "reason": "Broken", "message": f"{name} broke", "hint": "fix"}
        if name in unknown:
            return {"status": "Unknown", "reason": "Blind", "message": f"cannot see {name}"}
        return {"status": "Pass" if gpus else "Skipped"}

    checks = checks or {}
    gpu_facts = {"gpu.product": "Tesla T4", "gpu.driverVersion": "535.104.05"} if gpus else {}
    every = {"arch": "amd64", "disk.type": "ssd", "gpu.count": gpus} | gpu_facts | (facts or {})
    cards = [{"address": f"0000:0{n}:00.0", "vendor": "nvidia"} for n in range(gpus or 0)]
    for number, card in enumerate(cards if holders is not None else ()):
        card |= {"uuid": f"GPU-{number}", "pods": holders.get(number, [])}
    for card, serial in zip(cards, serials, strict=False):
        card["serial"] = serial
    if first_gpu:
        cards[0] |= first_gpu
    return {
        "bootID": boot,
        "facts": {name: value for name, value in every.items() if value is not None},
        "gpus": cards,
        "checks": [
            {"name": name, **check(name), **checks.get(name, {})}
            for name in dict.fromkeys((*GPU_CHECKS, *checks))
            if name not in without
        ],
        **fields,
    }


def pod(name, *, labels=None, annotations=None, gpus=0, **spec):
    resources = {"limits": {"nvidia.com/gpu": str(gpus)}} if gpus else {}
    container = {"name": "main", "image": "example.com/main", "resources": resources}
    return {
        "metadata": {"name": name, "labels": labels or {}, "annotations": annotations or {}},
        "spec": {"containers": [container], **spec},
    }


def gpu_pod(name, **more):
    usual = {"nodeSelector": {"hardware": "gpu"}, "tolerations": [DEDICATED]}
    return pod(name, **usual | more)


def owned_by(kind, name="owner"):
    """A pod's metadata that names its controller."""
    version = {"Job": "batch/v1", "PyTorchJob": "kubeflow.org/v1"}.get(kind, "apps/v1")
    owner = {"apiVersion": version, "kind": kind, "name": name, "uid": f"uid-{name}"}
    return {"ownerReferences": [owner | {"controller": True}]}


def deployment(name, *, replicas=1, **spec):
    """A service on the GPU pool. Its pods have the label `app`, as those of `job` do."""
    template = gpu_pod(name, labels={"app": name}, **spec)
    selector = {"matchLabels": {"app": name}}
    return {
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": selector, "template": template},
    }


def job(name, **spec):
    """It fails with its first pod, unless that pod has the condition DisruptionTarget."""
    template = gpu_pod(name, labels={"app": name}, restartPolicy="Never", **spec)
    rules = [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]
    return {
        "metadata": {"name": name},
        "spec": {"backoffLimit": 0, "podFailurePolicy": {"rules": rules}, "template": template},
    }


def disruption_budget(app, *, keeps):
    selector = {"matchLabels": {"app": app}}
    return {"metadata": {"name": app}, "spec": {"selector": selector, "minAvailable": keeps}}


def installer(name, **spec):
    """A DaemonSet that needs the host, as every driver installer does."""
    return daemon_set(name, volumes=[{"name": "host", "hostPath": {"path": "/"}}], **spec)


def daemon_set(name, **spec):
    template = pod(name, labels={"app": name}, **spec)
    return {
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }
