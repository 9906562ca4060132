"""`gpu.devices`. A GPU that has left the bus altogether is the operator's to notice."""

from nodeward_agent.probes.gpu.nvidia.readings import FAULTS, Answered, Code, code_name
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check

NAME = "gpu.devices"

_FORBIDDEN = {Code.NO_PERMISSION, Code.OPERATING_SYSTEM}


def check_devices(survey: GpuSurvey) -> Check:
    reading, total = survey.reading, len(survey.bus.gpus)
    if not isinstance(reading, Answered):
        return reasons.NEEDS_DRIVER.verdict(
            "the GPUs cannot be asked without the driver", check=NAME
        )
    answering = {device.address for device in survey.answering}
    silent = [gpu.address for gpu in survey.bus.gpus if gpu.address not in answering]
    count = f"{len(answering)} of {total} GPUs answer"
    if not silent:
        return reasons.DEVICES_ANSWER.verdict(count)
    errors = {device.error for device in reading.devices if device.error}
    where = f"{count}: {', '.join(silent)}"
    if not errors:
        return reasons.GPU_MISSING.verdict(
            f"{where} is on the bus, but the driver does not list it"
        )
    said = f"{where} gives {', '.join(map(code_name, sorted(errors)))}"
    # A container that loses its devices loses them all. One silent GPU among several is lost.
    if errors & FAULTS or (answering and errors & {Code.UNKNOWN, Code.GPU_NOT_FOUND}):
        return reasons.GPU_LOST.verdict(said)
    if (
        not errors & _FORBIDDEN
        and survey.module.addresses
        and set(silent) - survey.module.addresses
    ):
        return reasons.GPU_LOST.verdict(said)
    return reasons.GPU_UNREACHABLE.verdict(said)
