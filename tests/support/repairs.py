"""What tests of the repair loop start from."""

from nodeward_api.names import BURN_IN_NAMESPACE
from nodeward_cli.sandbox.kubelets import GPU_ANNOTATION
from tests.support.builders import gpu_pod, gpu_pool, installer, pod
from tests.support.lab import wait

BURN_IN_PODS = f"/api/v1/namespaces/{BURN_IN_NAMESPACE}/pods"
OPERAND = {"nvidia.com/gpu.deploy.dcgm": "true"}
_SYSTEM_DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"


def repairing_pool(*, burn_in=True, **repair):
    """Its timers are short, and all of a test's few nodes may fail at once."""
    timers = {"after": "0s", "afterRestart": "20s", "recoverAfter": "0s"}
    return gpu_pool(
        onDrift={**timers, "haltAbove": "100%"},
        repair={"remedies": ["ResetGPU", "Reboot"], **repair},
        **{"burnIn": {"template": "stress"}} if burn_in else {},
    )


def add_spare_node(lab):
    """A home for the operator's own pods, whose disruption budget would block a reboot's drain."""
    lab.add_silent_node("spare")


def add_burn_in_template(lab):
    path = f"/api/v1/namespaces/{BURN_IN_NAMESPACE}/podtemplates"
    lab.api.create(path, {"metadata": {"name": "stress"}, "template": pod("stress")})
    lab.cleanups.callback(lab.api.delete, path)
    lab.cleanups.callback(lab.api.delete, BURN_IN_PODS, {"gracePeriodSeconds": 0})


def add_operand(lab):
    """One of GPU Operator's pods that holds the GPUs, on each node with the OPERAND label."""
    body = installer("nvidia-dcgm", nodeSelector=OPERAND, tolerations=[{"operator": "Exists"}])
    lab.api.create(_SYSTEM_DAEMON_SETS, body)
    pods = "/api/v1/namespaces/kube-system/pods"
    lab.cleanups.callback(lab.api.delete, pods, {"gracePeriodSeconds": 0})
    lab.cleanups.callback(lab.api.delete, f"{_SYSTEM_DAEMON_SETS}/nvidia-dcgm")
    return lambda: {
        each["metadata"]["uid"] for each in lab.list(pods, labelSelector="app=nvidia-dcgm")
    }


def run_on_gpu(lab, name, node, gpu):
    selector = {"hardware": "gpu", "kubernetes.io/hostname": node}
    lab.run_pod(
        gpu_pod(name, gpus=1, nodeSelector=selector, annotations={GPU_ANNOTATION: str(gpu)})
    )


def wait_until_mended(lab, node, seconds=90):
    """Returns the node's record once it is Ready or retired, with nothing left under way."""

    def record():
        found = lab.node(node).record
        ended = found.retired or (found.pools["gpu"].state == "Ready" and not found.repair)
        return found if ended and not found.task else None

    return wait(record, f"{node} is Ready or retired", seconds)
