"""Names the GPUs in a verdict, and the failures in several."""

from collections.abc import Iterable

from nodeward_agent.probes.gpu.survey import GpuState
from nodeward_api.checks import Check, Device, Status


def devices_of(*gpus: GpuState) -> tuple[Device, ...]:
    return tuple(Device(gpu.uuid, gpu.address) for gpu in gpus)


def failures_of(checks: Iterable[Check]) -> list[Check]:
    """One failure for each reason for which each check fails."""
    failing = (check for check in checks if check.status is Status.FAIL)
    return [failure for check in failing for failure in check.findings or (check,)]
