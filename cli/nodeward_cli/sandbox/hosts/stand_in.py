"""The stand-in for NVIDIA's libraries, and the state file that it reads."""

import subprocess
import sys
import uuid
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_cli.sandbox.hosts.machine import DRIVER_VERSION, HostState, Machine

NVML_SOURCE = Path(__file__).with_name("stand_in.c")
STATE_FILE = "stand-in.state"

_NOT_LOADED, _MISMATCH = 9, 18
# By a part of the product's name: MiB, NVML's architecture number, and compute capability.
_MODELS = {
    "T4": (15360, 6, 75),
    "V100": (32768, 5, 70),
    "A10G": (23028, 7, 86),
    "L40": (46068, 8, 89),
    "L4": (23034, 8, 89),
    "H100": (81559, 9, 90),
    "H200": (143771, 9, 90),
    "40GB": (40960, 7, 80),
    "": (81920, 7, 80),
}


def build_nvml(output: Path, *, compiler: str = "cc") -> None:
    command = [compiler, "-shared", "-fPIC", "-O1", "-o", str(output), str(NVML_SOURCE)]
    if sys.platform == "linux":
        command += ["-Wl,-soname,libnvidia-ml.so.1", "-ldl"]
    try:
        built = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise NodewardError(f"cannot run the C compiler {compiler}: {error.strerror}") from None
    if built.returncode:
        raise NodewardError(f"{compiler} could not build {NVML_SOURCE}: {built.stderr.strip()}")


def stand_in_state(machine: Machine, condition: HostState, addresses: list[str]) -> str:
    """Lines of `key value`. Of two with the same key, the later one counts."""
    memory, architecture, capability = next(
        v for k, v in _MODELS.items() if k in machine.gpu_product
    )
    refusal = _MISMATCH if condition.library != DRIVER_VERSION else 0
    state: dict[str, object] = {
        "init": refusal if condition.bound_to == "nvidia" else _NOT_LOADED,
        "hang": int(condition.driver_hangs),
        "driver": DRIVER_VERSION,
        "cuda": 12080,
        "count": len(addresses),
    }
    for index, address in enumerate(addresses):
        gpu = {
            "address": f"0000{address.upper()}",
            "uuid": f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, address)}",
            "name": machine.gpu_product,
            "memory": memory,
            "architecture": architecture,
            "capability": capability,
            "mig": -1 if machine.mig_devices is None else machine.mig_devices,
            **dict(condition.gpu_settings if index == len(addresses) - 1 else ()),
        }
        state |= {f"{index}.{key}": value for key, value in gpu.items()}
    return "".join(f"{key} {value}\n" for key, value in state.items())
