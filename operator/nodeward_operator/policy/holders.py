"""Finds the pods that hold a failing GPU."""

from collections.abc import Collection, Iterable

from nodeward_api.checks import Check, Device
from nodeward_api.report import Report
from nodeward_operator.policy.world import Pod


def failing_gpus(failures: Iterable[Check]) -> tuple[Device, ...]:
    """The GPUs at fault. None at all if any of the failures is the whole node's."""
    blamed = [check.devices for check in failures]
    return tuple(dict.fromkeys(each for group in blamed for each in group)) if all(blamed) else ()


def holders(
    devices: Iterable[Device], report: Report | None, pods: Collection[Pod]
) -> set[Pod] | None:
    """The pods that hold any of these GPUs, or None where that cannot be told.

    A pod that asks for a GPU and is not known to hold any may hold these, so it is included.
    """
    names = {name for device in devices for name in (device.uuid, device.address) if name}
    gpus = report.gpus if report else ()
    failing = [gpu for gpu in gpus if gpu.uuid in names or gpu.address in names]
    if not failing:
        return None
    names.update(name for gpu in failing for name in (gpu.uuid, gpu.address) if name)
    asking = [pod for pod in pods if pod.requests_gpu]
    if any(gpu.pods is None for gpu in failing) and not all(pod.devices for pod in asking):
        return None
    holding = {pod for gpu in failing for pod in gpu.pods or ()}
    placed = {pod for gpu in gpus for pod in gpu.pods or ()}
    return {
        pod
        for pod in pods
        if str(pod) in holding
        or not names.isdisjoint(pod.devices or ())
        or (pod.requests_gpu and not pod.devices and str(pod) not in placed)
    }
