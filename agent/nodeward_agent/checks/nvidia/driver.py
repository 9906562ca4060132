"""`gpu.driver`. It fails only where the host's own state shows the fault, not the agent's view."""

from nodeward_agent.probes.gpu.bus import NVIDIA, Bus
from nodeward_agent.probes.gpu.nvidia.readings import (
    FAULTS,
    HUNG_AFTER,
    Answered,
    Code,
    Garbled,
    Late,
    NotFound,
    Refused,
    code_name,
)
from nodeward_agent.probes.gpu.survey import GpuSurvey
from nodeward_api import reasons
from nodeward_api.checks import Check

_KERNEL_DRIVERS = {"amd": ("amdgpu",), "intel": ("i915", "xe", "habanalabs")}
_BLIND = (Code.NO_PERMISSION, Code.OPERATING_SYSTEM, Code.LIBRARY_NOT_FOUND)


def check_driver(survey: GpuSurvey) -> Check:
    reading = survey.reading
    if reading is None:
        return _check_bound(survey.bus)
    if isinstance(reading, Answered):
        version = reading.driver_version or "of unknown version"
        return reasons.DRIVER_READY.verdict(f"NVIDIA driver {version} answers")
    if isinstance(reading, Late):
        if reading.deadlines < HUNG_AFTER:
            return reasons.DRIVER_SLOW.verdict("the NVIDIA driver did not answer in time")
        return reasons.DRIVER_HUNG.verdict(
            f"the NVIDIA driver missed {HUNG_AFTER} deadlines in a row"
        )
    if held := [gpu.address for gpu in survey.bus.gpus if gpu.driver == "nouveau"]:
        return reasons.NOUVEAU_BOUND.verdict(f"nouveau is bound to {', '.join(held)}")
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
    return _refusal(survey, reading)


def _check_bound(bus: Bus) -> Check:
    wanted = _KERNEL_DRIVERS[bus.vendor]
    if unbound := [gpu.address for gpu in bus.gpus if gpu.driver not in wanted]:
        return reasons.DRIVER_NOT_BOUND.verdict(
            f"{' or '.join(wanted)} is not bound to {', '.join(unbound)}"
        )
    return reasons.DRIVER_BOUND.verdict(f"{bus.gpus[0].driver} is bound to every GPU")


def _no_module(survey: GpuSurvey, reading: Refused | NotFound | Garbled) -> Check:
    if isinstance(reading, NotFound):
        return reasons.DRIVER_NOT_INSTALLED.verdict(
            f"no NVIDIA driver is installed for the GPU at {survey.bus.gpus[0].address}"
        )
    return reasons.DRIVER_NOT_LOADED.verdict(
        "the NVIDIA driver is installed, but its kernel module is not loaded"
    )


def _mismatch(survey: GpuSurvey, reading: Refused) -> Check:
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


def _refusal(survey: GpuSurvey, reading: Refused) -> Check:
    said = f"NVML answers {code_name(reading.code)}"
    if reading.code in FAULTS:
        return reasons.DRIVER_FAULT.verdict(said)
    if reading.code in _BLIND:
        return reasons.DRIVER_UNREACHABLE.verdict(said)
    dropped = [gpu.address for gpu in survey.bus.gpus if gpu.address not in survey.module.addresses]
    if dropped and survey.module.version:
        return reasons.DRIVER_FAULT.verdict(
            f"{said}, and /proc/driver/nvidia/gpus lacks {', '.join(dropped)}"
        )
    return reasons.DRIVER_UNREACHABLE.verdict(f"{said}, although the kernel module has every GPU")
