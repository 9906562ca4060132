"""`gpu.devices`. A GPU that has left the bus altogether is the operator's to notice."""

from nodeward_agent.checks.verdicts import devices_of
from nodeward_agent.probes.gpu.nvidia.readings import FAULTS, Answered, Code, code_name
from nodeward_agent.probes.gpu.nvidia.vendor import NvidiaSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check

_NAME = "gpu.devices"
_FORBIDDEN = {Code.NO_PERMISSION, Code.OPERATING_SYSTEM}


def check_devices(survey: NvidiaSurvey) -> Check:
    if not isinstance(survey.reading, Answered):
        return reasons.NEEDS_DRIVER.verdict(
            "the GPUs cannot be asked without the driver", check=_NAME
        )
    silent = [gpu for gpu in survey.gpus if not gpu.answers]
    count = f"{len(survey.answering)} of {len(survey.gpus)} GPUs answer"
    if not silent:
        return reasons.DEVICES_ANSWER.verdict(count)
    addresses, devices = [gpu.address for gpu in silent], devices_of(*silent)
    errors = {gpu.error for gpu in survey.reading.gpus if gpu.error}
    found = f"{count}: {', '.join(addresses)}"
    if not errors:
        message = f"{found} is on the bus, but the driver does not list it"
        return reasons.GPU_MISSING.verdict(message, devices=devices)
    message = f"{found} gives {', '.join(map(code_name, sorted(errors)))}"
    if errors == {Code.RESET_REQUIRED}:
        return reasons.RESET_REQUIRED.verdict(message, check=_NAME, devices=devices)
    # A container that loses its devices loses them all. One silent GPU among several is lost.
    alone = survey.answering and errors & {Code.UNKNOWN, Code.GPU_NOT_FOUND}
    dropped = survey.module.addresses and set(addresses) - survey.module.addresses
    if errors & FAULTS or alone or (dropped and not errors & _FORBIDDEN):
        return reasons.GPU_LOST.verdict(message, devices=devices)
    return reasons.GPU_UNREACHABLE.verdict(message)
