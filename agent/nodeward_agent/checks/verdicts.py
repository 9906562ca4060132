"""Names GPUs in a verdict."""

from nodeward_agent.probes.gpu.survey import GpuState
from nodeward_api.checks import Device


def devices_of(*gpus: GpuState) -> tuple[Device, ...]:
    return tuple(Device(gpu.uuid, gpu.address) for gpu in gpus)
