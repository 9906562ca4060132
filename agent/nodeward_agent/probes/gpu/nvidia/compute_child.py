"""Runs a small kernel on one GPU through the CUDA driver library, and prints how it went.

The kernel is PTX, which the driver compiles itself, so no CUDA toolkit is needed.
"""

import ctypes
import json
import os
from contextlib import suppress
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p

# out[i] = i * i + seed. PTX for an old target runs on every later GPU.
PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry square(.param .u64 out, .param .u32 seed)
{
    .reg .u32 %r<6>;
    .reg .u64 %rd<4>;
    ld.param.u64 %rd0, [out];
    ld.param.u32 %r0, [seed];
    cvta.to.global.u64 %rd1, %rd0;
    mov.u32 %r1, %ctaid.x;
    mov.u32 %r2, %ntid.x;
    mov.u32 %r3, %tid.x;
    mad.lo.u32 %r4, %r1, %r2, %r3;
    mad.lo.u32 %r5, %r4, %r4, %r0;
    mul.wide.u32 %rd2, %r4, 4;
    add.u64 %rd3, %rd1, %rd2;
    st.global.u32 [%rd3], %r5;
    ret;
}
"""
_BLOCKS, _THREADS, _SEED = 256, 128, 0x5EED
# libcuda opens these by name, and the host's folder is not on the loader's path.
_COMPANIONS = ("libnvidia-gpucomp", "libnvidia-ptxjitcompiler")


class _CudaError(Exception):
    pass


def main(library: str, address: str, uuid: str) -> None:
    if uuid:  # beside a GPU in MIG mode, CUDA would otherwise show one MIG instance and no more
        os.environ["CUDA_VISIBLE_DEVICES"] = uuid
    try:
        _preload(library)
        answer: dict[str, object] = {"wrong": _run(ctypes.CDLL(library), address)}
    except (OSError, AttributeError) as error:
        answer = {"unloadable": str(error)}
    except _CudaError as error:
        answer = {"call": error.args[0], "code": error.args[1]}
    print(json.dumps(answer))


def _preload(library: str) -> None:
    folder, _, version = library.rpartition("/libcuda.so.")
    for name in _COMPANIONS:
        with suppress(OSError):
            ctypes.CDLL(f"{folder}/{name}.so.{version}")


def _run(cuda: ctypes.CDLL, address: str) -> int:
    """Runs the kernel, and returns the number of wrong values."""

    def call(name: str, *arguments: object) -> None:
        if code := getattr(cuda, name)(*arguments):
            raise _CudaError(name, code)

    device, context, module, kernel = c_int(), c_void_p(), c_void_p(), c_void_p()
    memory, seed = c_uint64(), c_uint32(_SEED)
    values = (c_uint32 * (_BLOCKS * _THREADS))()
    size = c_size_t(ctypes.sizeof(values))
    call("cuInit", 0)
    call("cuDeviceGetByPCIBusId", byref(device), address.encode())
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", byref(module), PTX)
    call("cuModuleGetFunction", byref(kernel), module, b"square")
    call("cuMemAlloc_v2", byref(memory), size)
    call("cuMemsetD8_v2", memory, 0, size)  # or an earlier run's answer could still be there
    parameters = (c_void_p * 2)(ctypes.addressof(memory), ctypes.addressof(seed))
    call("cuLaunchKernel", kernel, _BLOCKS, 1, 1, _THREADS, 1, 1, 0, None, parameters, None)
    call("cuCtxSynchronize")
    call("cuMemcpyDtoH_v2", values, memory, size)
    return sum(value != index * index + _SEED for index, value in enumerate(values))
