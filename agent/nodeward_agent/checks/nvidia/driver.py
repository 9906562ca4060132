"""`gpu.driver`. It fails only where the host's own state shows the fault, not the agent's view."""

from nodeward_agent.config import GpuConfig
from nodeward_agent.probes.gpu.bus import NVIDIA
from nodeward_agent.probes.gpu.nvidia.readings import (
    FAULTS,
    Answered,
    Code,
    Garbled,
    Late,
    NotFound,
    Refused,
    code_name,
)
from nodeward_agent.probes.gpu.nvidia.vendor import NvidiaSurvey
from nodeward_agent.probes.kernel_log.events import EventKind, LogSummary
from nodeward_api import reasons
from nodeward_api.checks import Check, Device

_NO_ACCESS = (Code.NO_PERMISSION, Code.OPERATING_SYSTEM, Code.LIBRARY_NOT_FOUND)


def check_driver(survey: NvidiaSurvey, log: LogSummary, config: GpuConfig) -> Check:
    reading = survey.reading
    if isinstance(reading, Answered):
        version = reading.driver_version or "of unknown version"
        return reasons.DRIVER_READY.verdict(f"NVIDIA driver {version} answers")
    if isinstance(reading, Late):
        if not reading.hung_after:
            return reasons.DRIVER_SLOW.verdict("the NVIDIA driver did not answer in time")
        return reasons.DRIVER_HUNG.verdict(
            f"the NVIDIA driver missed {reading.hung_after} deadlines in a row"
        )
    if held := [gpu.address for gpu in survey.bus.gpus if gpu.driver == "nouveau"]:
        return reasons.NOUVEAU_BOUND.verdict(
            f"nouveau is bound to {', '.join(held)}", devices=_devices(held)
        )
    if isinstance(reading, Refused) and reading.code == Code.LIB_RM_VERSION_MISMATCH:
        return _mismatch(survey, reading)
    if not survey.module.version and all(gpu.driver != NVIDIA for gpu in survey.bus.gpus):
        return _no_module(survey, reading)
    if isinstance(reading, NotFound):
        return reasons.LIBRARY_NOT_FOUND.verdict(
            f"the NVIDIA kernel module is loaded, but {reading.sought} was not found"
        )
    if isinstance(reading, Garbled):
        return reasons.DRIVER_UNREACHABLE.verdict(reading.cause)
    if reading.code == Code.RESET_REQUIRED:
        return _reset_required(survey, log, config)
    return _refusal(survey, reading)


def _no_module(survey: NvidiaSurvey, reading: Refused | NotFound | Garbled) -> Check:
    if isinstance(reading, NotFound):
        return reasons.DRIVER_NOT_INSTALLED.verdict(
            f"no NVIDIA driver is installed for the GPU at {survey.bus.gpus[0].address}"
        )
    return reasons.DRIVER_NOT_LOADED.verdict(
        "the NVIDIA driver is installed, but its kernel module is not loaded"
    )


def _mismatch(survey: NvidiaSurvey, reading: Refused) -> Check:
    module = survey.module.version or "of another version"
    if not reading.library.path:
        return reasons.LIBRARY_NOT_FOUND.verdict(
            f"the kernel module is {module}, and the only NVML library found is the agent's own, "
            "which is of another version"
        )
    return reasons.DRIVER_MISMATCH.verdict(
        f"the NVIDIA library is {reading.library.version or reading.library.path}, "
        f"but the loaded kernel module is {module}"
    )


def _reset_required(survey: NvidiaSurvey, log: LogSummary, config: GpuConfig) -> Check:
    """NVML does not say which GPU it means, and to name none would blame them all."""
    message = f"NVML answers {code_name(Code.RESET_REQUIRED)}"
    logged = {xid.device for xid in log.of(EventKind.XID) if xid.number in config.fatal_xids}
    gpus = [gpu.address for gpu in survey.gpus if gpu.address in logged or len(survey.gpus) == 1]
    if not gpus:
        return reasons.DRIVER_FAULT.verdict(f"{message}, and does not say for which GPU")
    return reasons.RESET_REQUIRED.verdict(message, check="gpu.driver", devices=_devices(gpus))


def _refusal(survey: NvidiaSurvey, reading: Refused) -> Check:
    message = f"NVML answers {code_name(reading.code)}"
    if reading.code in FAULTS:
        return reasons.DRIVER_FAULT.verdict(message)
    if reading.code in _NO_ACCESS:
        return reasons.DRIVER_UNREACHABLE.verdict(message)
    dropped = [gpu.address for gpu in survey.bus.gpus if gpu.address not in survey.module.addresses]
    if dropped and survey.module.version:
        return reasons.DRIVER_FAULT.verdict(
            f"{message}, and /proc/driver/nvidia/gpus lacks {', '.join(dropped)}",
            devices=_devices(dropped),
        )
    return reasons.DRIVER_UNREACHABLE.verdict(
        f"{message}, although the kernel module has every GPU"
    )


def _devices(addresses: list[str]) -> tuple[Device, ...]:
    return tuple(Device(address=address) for address in addresses)
