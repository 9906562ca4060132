"""The ways in which a simulated host can be broken."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from nodeward_cli.sandbox.hosts.machine import HostState


@dataclass(frozen=True, slots=True)
class Fault:
    description: str
    apply: Callable[[HostState], HostState]
    needs_gpu: bool = True


def _on_a_gpu(**settings: int) -> Callable[[HostState], HostState]:
    return lambda c: replace(c, gpu_settings=(*c.gpu_settings, *settings.items()))


FAULTS: Mapping[str, Fault] = {
    "no-driver": Fault(
        "No NVIDIA driver is installed", lambda c: replace(c, library="", bound_to="")
    ),
    "driver-not-loaded": Fault(
        "The driver is installed, but its kernel module is not loaded",
        lambda c: replace(c, bound_to=""),
    ),
    "driver-mismatch": Fault(
        "The driver was upgraded, and the old kernel module is still loaded",
        lambda c: replace(c, library=c.library and "580.65.06"),
    ),
    "nouveau": Fault(
        "nouveau holds the GPUs", lambda c: replace(c, library="", bound_to="nouveau")
    ),
    "driver-hang": Fault(
        "Calls to the driver never return", lambda c: replace(c, driver_hangs=True)
    ),
    "gpu-lost": Fault("One GPU is on the bus, but does not answer", _on_a_gpu(error=15)),
    "gpu-removed": Fault("One GPU leaves the bus", lambda c: replace(c, gpu_on_bus=False)),
    "xid": Fault("The kernel logs a fatal XID", lambda c: replace(c, fatal_xid=True)),
    "ecc": Fault("One GPU has an uncorrectable memory error", _on_a_gpu(uncorrectable=1)),
    "row-remap": Fault("One GPU fails to remap a memory row", _on_a_gpu(remap_failed=1)),
    "reset-required": Fault("The driver demands a reset of one GPU", _on_a_gpu(recovery=1)),
    "fabric-down": Fault("The NVSwitch fabric is not started", _on_a_gpu(fabric_state=1)),
    "bad-compute": Fault("One GPU gives wrong answers; shows after a reboot", _on_a_gpu(wrong=1)),
    "no-runtime": Fault(
        "containerd has no NVIDIA handler",
        lambda c: replace(c, handler_in_file=False, handler_in_daemon=False),
    ),
    "runtime-binary-missing": Fault(
        "The NVIDIA handler's binary is gone", lambda c: replace(c, handler_binary=False)
    ),
    "runtime-not-restarted": Fault(
        "containerd's config has the NVIDIA handler, but the running daemon does not",
        lambda c: replace(c, handler_in_daemon=False),
    ),
    "runtime-down": Fault(
        "containerd does not answer", lambda c: replace(c, daemon_up=False), needs_gpu=False
    ),
}
