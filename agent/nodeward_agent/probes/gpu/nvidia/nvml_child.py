"""Asks NVML once and prints its raw answers. It runs every few seconds: import little."""

import ctypes
import os
import time

import pynvml

# A GPU that gives one of these to any query has not answered.
_FAULTS = (
    pynvml.NVML_ERROR_INSUFFICIENT_POWER,
    pynvml.NVML_ERROR_IRQ_ISSUE,
    pynvml.NVML_ERROR_GPU_IS_LOST,
    pynvml.NVML_ERROR_RESET_REQUIRED,
)
# This driver or card has no such thing. With any other error, the query has failed.
_LACKING = (
    pynvml.NVML_ERROR_INVALID_ARGUMENT,
    pynvml.NVML_ERROR_NOT_SUPPORTED,
    pynvml.NVML_ERROR_NOT_FOUND,
    pynvml.NVML_ERROR_FUNCTION_NOT_FOUND,
    pynvml.NVML_ERROR_ARGUMENT_VERSION_MISMATCH,
    pynvml.NVML_ERROR_DEPRECATED,
)
_USABLE_LINK = (pynvml.NVML_NVLINK_STATE_ACTIVE, pynvml.NVML_NVLINK_STATE_SLEEP)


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
                "driver": _attempt(pynvml.nvmlSystemGetDriverVersion),
                "cuda": _attempt(pynvml.nvmlSystemGetCudaDriverVersion),
                "devices": [_device(index) for index in range(pynvml.nvmlDeviceGetCount())],
            }
        finally:
            _attempt(pynvml.nvmlShutdown)
    except pynvml.NVMLError as error:
        return {"error": error.value}


def _optional(query: object, *arguments: object) -> object:
    """Returns the query's answer, or None if this driver or card has no such thing."""
    assert callable(query)
    try:
        return query(*arguments)
    except pynvml.NVMLError as error:
        if error.value not in _LACKING:
            raise
    except Exception:  # pynvml raises a plain one for some calls that the library lacks
        pass
    return None


def _attempt(query: object, *arguments: object) -> object:
    """Like `_optional`, for an answer on which no verdict rests: a failure also gives None."""
    try:
        return _optional(query, *arguments)
    except pynvml.NVMLError as error:
        if error.value in _FAULTS:
            raise
        return None


def _device(index: int) -> dict[str, object]:
    failed: dict[str, int] = {}
    found: dict[str, object] = {"failed": failed}
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        found["address"] = pynvml.nvmlDeviceGetPciInfo(handle).busId
        for name, query in _QUERIES.items():
            try:
                found[name] = _optional(query, handle)
            except pynvml.NVMLError as error:
                if error.value in _FAULTS:
                    raise
                found[name], failed[name] = None, error.value
    except pynvml.NVMLError as error:
        found["error"] = error.value
    return found


def _mig_devices(handle: object) -> list[object] | None:
    """Returns each instance's UUID, or None unless the GPU is in MIG mode."""
    if pynvml.nvmlDeviceGetMigMode(handle)[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return None
    slots = _attempt(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle)
    instances = [
        _attempt(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot)
        for slot in range(slots if isinstance(slots, int) else 0)
    ]
    return [_attempt(pynvml.nvmlDeviceGetUUID, each) for each in instances if each is not None]


def _has_processes(handle: object) -> bool | None:
    processes = _attempt(pynvml.nvmlDeviceGetComputeRunningProcesses, handle)
    if processes is None:
        processes = _attempt(pynvml.nvmlDeviceGetComputeRunningProcesses_v2, handle)
    return None if processes is None else bool(processes)


def _fields(handle: object, *fields: int | tuple[int, int]) -> list[int | None]:
    """Each field has its own return code."""
    values = pynvml.nvmlDeviceGetFieldValues(handle, fields)
    for value in values:
        if value.nvmlReturn and value.nvmlReturn not in _LACKING:
            raise pynvml.NVMLError(value.nvmlReturn)
    return [None if field.nvmlReturn else int(field.value.uiVal) for field in values]


def _nvlinks(handle: object) -> list[int] | None:
    """Returns the links that carry traffic, or would: one may sleep to save power."""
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
    return [link for link in links if states[link] in _USABLE_LINK]


def _c2c_links(handle: object) -> list[int | None] | None:
    """Returns the state of each link to a Grace CPU: 1 if it is active."""
    [count] = _fields(handle, pynvml.NVML_FI_DEV_C2C_LINK_COUNT)
    mode = _optional(pynvml.nvmlDeviceGetC2cModeInfoV, handle) if count else None
    if not count or not getattr(mode, "isC2cEnabled", True):
        return None
    status = pynvml.NVML_FI_DEV_C2C_LINK_GET_STATUS
    return _fields(handle, *((status, link) for link in range(count)))


def _sram_worn_out(handle: object) -> bool:
    status = pynvml.c_nvmlEccSramErrorStatus_v1_t()
    pynvml.nvmlDeviceGetSramEccErrorStatus(handle, ctypes.byref(status))
    return bool(status.bThresholdExceeded)


def _other_errors(handle: object) -> list[object]:
    """Corrected errors since the last reset, then corrected and uncorrected in the card's life."""
    kinds = (
        (pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED, pynvml.NVML_VOLATILE_ECC),
        (pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED, pynvml.NVML_AGGREGATE_ECC),
        (pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_AGGREGATE_ECC),
    )
    return [_attempt(pynvml.nvmlDeviceGetTotalEccErrors, handle, *kind) for kind in kinds]


def _unrepairable(handle: object) -> bool:
    """In nvml.h the flag is the first word. pynvml's own call returns a second one."""
    words = (ctypes.c_uint * 2)()
    if code := pynvml.nvmlLib.nvmlDeviceGetUnrepairableMemoryFlag_v1(handle, words):
        raise pynvml.NVMLError(code)
    return any(words)


def _is_vgpu(handle: object) -> bool:
    mode = _attempt(pynvml.nvmlDeviceGetVirtualizationMode, handle)
    return bool(mode == pynvml.NVML_GPU_VIRTUALIZATION_MODE_VGPU)


def _unlicensed(handle: object) -> bool:
    if not _is_vgpu(handle):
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
    "processes": _has_processes,
    "used": lambda handle: pynvml.nvmlDeviceGetMemoryInfo(handle, pynvml.nvmlMemory_v2).used,
    "numa": pynvml.nvmlDeviceGetNumaNodeId,
    "uncorrectable": lambda handle: pynvml.nvmlDeviceGetTotalEccErrors(
        handle, pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
    ),
    "other_errors": _other_errors,
    "rows": pynvml.nvmlDeviceGetRemappedRows,
    "retiring": pynvml.nvmlDeviceGetRetiredPagesPendingStatus,
    "sram": _sram_worn_out,
    "unrepairable": _unrepairable,
    "recovery": lambda handle: _fields(handle, pynvml.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION)[0],
    "fabric": _fabric,
    "inforom": _inforom_corrupt,
    "serial": pynvml.nvmlDeviceGetSerial,
    "vbios": pynvml.nvmlDeviceGetVbiosVersion,
    "persistent": pynvml.nvmlDeviceGetPersistenceMode,
    "nvlinks": _nvlinks,
    "c2c": _c2c_links,
    # Every driver has this older name of nvmlDeviceGetCurrentClocksEventReasons.
    "clocks": pynvml.nvmlDeviceGetCurrentClocksThrottleReasons,
    "vgpu": _is_vgpu,
    "unlicensed": _unlicensed,
}
