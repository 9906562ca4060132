"""Asks NVML once and prints its raw answers. It runs every few seconds: import little."""

import ctypes
import os
import time

import pynvml

# A GPU that gives one of these to any query has not answered. Other errors cost only that field.
_FAULTS = (
    pynvml.NVML_ERROR_INSUFFICIENT_POWER,
    pynvml.NVML_ERROR_IRQ_ISSUE,
    pynvml.NVML_ERROR_GPU_IS_LOST,
    pynvml.NVML_ERROR_RESET_REQUIRED,
)
_LACKING = (
    pynvml.NVML_ERROR_INVALID_ARGUMENT,
    pynvml.NVML_ERROR_NOT_SUPPORTED,
    pynvml.NVML_ERROR_FUNCTION_NOT_FOUND,
)
_IDLE_MEMORY = 48 << 20  # less than the smallest CUDA context takes


def main(*libraries: str) -> None:
    began = time.monotonic()
    answer = _ask(libraries)
    print(ascii({**answer, "seconds": time.monotonic() - began}), flush=True)
    os._exit(0)  # skips the interpreter's clean-up, a tenth of this process's cost


def _ask(libraries: tuple[str, ...]) -> dict[str, object]:
    errors = []
    for index, library in enumerate(libraries):
        try:
            pynvml.nvmlLib = ctypes.CDLL(library)  # pynvml has no way to be given a path
        except OSError as error:
            errors.append(str(error))
        else:
            return {"library": index, **_session()}
    return {"unloadable": errors[0]}


def _session() -> dict[str, object]:
    try:
        pynvml.nvmlInit()
        try:
            return {
                "driver": _optional(pynvml.nvmlSystemGetDriverVersion),
                "cuda": _optional(pynvml.nvmlSystemGetCudaDriverVersion),
                "devices": [_device(index) for index in range(pynvml.nvmlDeviceGetCount())],
            }
        finally:
            _optional(pynvml.nvmlShutdown)
    except pynvml.NVMLError as error:
        return {"error": error.value}


def _optional(query: object, *arguments: object) -> object:
    """Returns the query's answer, or None if this driver or card cannot give one."""
    assert callable(query)
    try:
        return query(*arguments)
    except pynvml.NVMLError as error:
        if error.value in _FAULTS:
            raise
        return None
    except Exception:  # pynvml raises a plain one for some calls that the library lacks
        return None


def _device(index: int) -> dict[str, object]:
    found: dict[str, object] = {}
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        found["address"] = pynvml.nvmlDeviceGetPciInfo(handle).busId
        for name, query in _QUERIES.items():
            found[name] = _optional(query, handle)
    except pynvml.NVMLError as error:
        found["error"] = error.value
    return found


def _mig_devices(handle: object) -> list[object] | None:
    """Returns each instance's UUID, or None unless the GPU is in MIG mode."""
    if pynvml.nvmlDeviceGetMigMode(handle)[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return None
    slots = _optional(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle)
    instances = [
        _optional(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot)
        for slot in range(slots if isinstance(slots, int) else 0)
    ]
    return [_optional(pynvml.nvmlDeviceGetUUID, each) for each in instances if each is not None]


def _busy(handle: object) -> bool | None:
    """Newer drivers hide the processes of other pods from the agent, but not their memory."""
    memory = _optional(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
    processes = _optional(pynvml.nvmlDeviceGetComputeRunningProcesses, handle)
    if processes is None:
        processes = _optional(pynvml.nvmlDeviceGetComputeRunningProcesses_v2, handle)
    if memory is None and processes is None:
        return None
    return getattr(memory, "used", 0) > _IDLE_MEMORY or bool(processes)


def _fields(handle: object, *fields: int | tuple[int, int]) -> list[int | None]:
    values = pynvml.nvmlDeviceGetFieldValues(handle, fields)
    return [None if field.nvmlReturn else int(field.value.uiVal) for field in values]


def _recovery_action(handle: object) -> int | None:
    """Returns None for a driver that has no such field, and -1 for one that fails to answer."""
    try:
        field_id = pynvml.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION
        [field] = pynvml.nvmlDeviceGetFieldValues(handle, [field_id])
        code = field.nvmlReturn
    except pynvml.NVMLError as error:
        if error.value in _FAULTS:
            raise
        code = error.value
    if code:
        return None if code in _LACKING else -1
    return int(field.value.uiVal)


def _nvlinks(handle: object) -> list[int] | None:
    """Returns the links that are up. One that sleeps to save power counts as up."""
    [count] = _fields(handle, pynvml.NVML_FI_DEV_NVLINK_LINK_COUNT)
    if not count:
        return None
    links = range(min(count, pynvml.NVML_NVLINK_MAX_LINKS))
    states: list[object] = [
        *_fields(handle, *((pynvml.NVML_FI_DEV_NVLINK_GET_STATE, link) for link in links))
    ]
    if all(state is None for state in states):  # older drivers lack that field
        states = [_optional(pynvml.nvmlDeviceGetNvLinkState, handle, link) for link in links]
    if all(state is None for state in states):
        return None
    return [link for link in links if states[link]]


def _unlicensed(handle: object) -> bool:
    if pynvml.nvmlDeviceGetVirtualizationMode(handle) != pynvml.NVML_GPU_VIRTUALIZATION_MODE_VGPU:
        return False
    found = pynvml.nvmlDeviceGetGridLicensableFeatures_v4(handle)
    features = found.gridLicensableFeatures[: found.licensableFeaturesCount]
    licensed = [feature.featureState for feature in features if feature.featureEnabled]
    return bool(found.isGridLicenseSupported and licensed) and not any(licensed)


def _fabric(handle: object) -> list[int] | None:
    """Returns state, status, health mask and summary, by the newest call that the driver has."""
    for info, query in (
        (pynvml.c_nvmlGpuFabricInfo_v3_t(), pynvml.nvmlDeviceGetGpuFabricInfoV),
        (pynvml.c_nvmlGpuFabricInfo_v2_t(), pynvml.nvmlDeviceGetGpuFabricInfoV),
        (pynvml.c_nvmlGpuFabricInfo_t(), pynvml.nvmlDeviceGetGpuFabricInfo),
    ):
        if _optional(query, handle, ctypes.byref(info)) is not None:
            fields = ("state", "status", "healthMask", "healthSummary")
            return [getattr(info, field, 0) for field in fields]
    return None


def _inforom_corrupt(handle: object) -> bool:
    try:
        pynvml.nvmlDeviceGetInforomConfigurationChecksum(handle)
    except pynvml.NVMLError as error:
        return bool(error.value == pynvml.NVML_ERROR_CORRUPTED_INFOROM)
    return False


_QUERIES = {
    "uuid": pynvml.nvmlDeviceGetUUID,
    "product": pynvml.nvmlDeviceGetName,
    "memory": lambda handle: pynvml.nvmlDeviceGetMemoryInfo(handle).total,
    "architecture": pynvml.nvmlDeviceGetArchitecture,
    "capability": pynvml.nvmlDeviceGetCudaComputeCapability,
    "mig": _mig_devices,
    "busy": _busy,
    "uncorrectable": lambda handle: pynvml.nvmlDeviceGetTotalEccErrors(
        handle, pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
    ),
    "rows": pynvml.nvmlDeviceGetRemappedRows,
    "retiring": pynvml.nvmlDeviceGetRetiredPagesPendingStatus,
    "recovery": _recovery_action,
    "fabric": _fabric,
    "inforom": _inforom_corrupt,
    "serial": pynvml.nvmlDeviceGetSerial,
    "vbios": pynvml.nvmlDeviceGetVbiosVersion,
    "persistent": pynvml.nvmlDeviceGetPersistenceMode,
    "nvlinks": _nvlinks,
    # Every driver has this older name of nvmlDeviceGetCurrentClocksEventReasons.
    "clocks": pynvml.nvmlDeviceGetCurrentClocksThrottleReasons,
    "unlicensed": _unlicensed,
}
